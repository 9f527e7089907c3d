# amaranth: UnusedElaboratable=no
"""The small layout: the rows that a sample needs take turns on the hardware of one."""

import math
from dataclasses import replace

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring

from ...bases.basis import Band, Sample
from ...fixed import Format
from ...guards import screen_all
from ...pipeline import Delay, Pipeline, Timed, unless
from ...specification import Specification
from ..plan import Plan, Replan
from .correction import Correction
from .formats import NUDGE_SHIFT
from .layout import Errors, first_alpha, row_hardware, serve
from .row import SOONEST_READ, Residuals
from .triangle import Triangle


def row_clocks(design: Specification) -> int:
    """A clock for each column, and more in step with a `fold` past the rows of a sample."""
    triangle = Triangle.of(design)
    return math.ceil(triangle.columns * design.fold / triangle.rows_a_sample)


def in_turns(
    pipe: Pipeline,
    design: Specification,
    sample: Sample,
    band: Band,
    port: wiring.PureInterface,
    plan: Plan,
) -> Errors:
    """The rows enter a pipeline of their own, and pass the residuals on in registers."""
    triangle, core, outputs = Triangle.of(design), design.formats, design.outputs
    pipe.m.submodules.rows = m = Module()
    enter, left = Signal(), Signal(range(triangle.rows_a_sample))
    inner = pipe.nested(m, enter, interval=plan.row_interval)
    inner.fold = row_clocks(design)
    inner.patience = inner.fold - triangle.columns
    rows = range(triangle.rows + triangle.fill)
    row = row_hardware(inner, design, sample.settings, rows, [range(triangle.columns)])
    serve(m, port, [row])

    def register(number_format: Format, name: str) -> Timed:
        signal = Signal(number_format.shape, name=name, reset_less=True)
        return Timed(signal, number_format.fraction, name=name)

    index = register(Format(max(1, rows[-1].bit_length()), 0, False), "row")
    alpha, learn = register(core.step, "alpha"), register(Format(1, 0, False), "learn")
    v = [register(core.error, f"residual_{n}") for n in range(1 + triangle.columns)]
    targets, (pivot, *terms) = v[:outputs], v[outputs:]
    # A target is written just after it was read. The terms shift out, and their residuals in.
    later = [replace(x, life=math.inf) for x in targets]
    later += [replace(terms[0], time=SOONEST_READ + outputs + n) for n in range(len(terms))]
    tail = Timed(left >= triangle.rows_a_sample - triangle.tail_rows, delay=Delay.LUT, name="tail")
    done = row.eliminate(index, Residuals(pivot, later, alpha), learn, tail)

    passed_on = [
        *zip([*targets, pivot], done.later, strict=False),
        (alpha, inner.registered(done.alpha)),
    ]
    last = done.later[-1]
    shifting = range(SOONEST_READ + outputs, last.time + 2)
    ready = 1 + max(x.time for _, x in passed_on[outputs:])
    if (needed := max(ready, len(shifting), done.loop - triangle.columns)) > plan.row_interval:
        raise Replan(replace(plan, row_interval=needed))
    for target, x in passed_on:
        with m.If(inner.valid(x.time)):
            m.d.sync += target.value.eq(x.value)
    entering = [*(x.value for x in terms[1:]), Mux(inner.valid(shifting[-1]), 0, last.value)]
    with m.If(inner.during(shifting)):
        m.d.sync += [x.value.eq(next_x) for x, next_x in zip(terms, entering, strict=False)]
    clipped, weight_clipped = (register(Format(1, 0, False), "clipped") for _ in range(2))
    for sticky, flag in (clipped, done.clipped), (weight_clipped, done.weight_clipped):
        flag = inner.registered(flag)
        with m.If(inner.valid(flag.time) & flag.value):
            m.d.sync += sticky.value.eq(1)

    row_ends = inner.valid(plan.row_interval - 1) & left.any()
    m.d.sync += enter.eq(row_ends)
    with m.If(row_ends):
        m.d.sync += [left.eq(left - 1), index.value.eq(index.value + 1)]

    first = band.first or Timed.steady(0)
    given = [*sample.target, *band.features, first_alpha(pipe, sample), sample.learn, first]
    loads = [pipe.align([x], Delay.LUT)[0] for x in given]
    start = max(x.time for x in loads)
    # Each is loaded as late as it is still there, so that nothing has to hold it.
    times = [int(min(start, x.time + x.life - 1)) for x in loads]
    for target, x, time in zip([*v, alpha, learn, index], loads, times, strict=True):
        with m.If(pipe.valid(time)):
            m.d.sync += target.value.eq(x.floor(target.fraction).value)
    with m.If(pipe.valid(start)):
        m.d.sync += [clipped.value.eq(0), weight_clipped.value.eq(0)]
        m.d.sync += [enter.eq(1), left.eq(triangle.rows_a_sample - 1)]

    length = (triangle.rows_a_sample - 1) * plan.row_interval + inner.length + 1
    end = start + length
    *errors, clipped, weight_clipped = (
        replace(x, time=end) for x in (*targets, clipped, weight_clipped)
    )
    verdicts = []
    if design.guarded:
        screened, zero = unless(pipe, sample.learn, clipped), Timed.steady(0, core.error.fraction)
        verdicts = screen_all(pipe, sample, ((e, zero) for e in errors), screened, NUDGE_SHIFT)
        correction = Correction(row, done, left, triangle.rows_a_sample)
        end = correction.apply(pipe, errors, verdicts, screened, index.value)
    inner.finish()
    if (busy := end - min(times)) > plan.interval:
        raise Replan(replace(plan, interval=busy))
    return Errors(errors, clipped, weight_clipped, verdicts)
