# amaranth: UnusedElaboratable=no
"""The two ways to lay out the rows of a triangle.

A `fold` of less than a row's length gives every row hardware of its own, and the samples follow
each other through them. Otherwise, and in a band, the rows take turns on the hardware of one. No
update is ever pending, so every folding gives the same bits.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from amaranth.hdl import Const, Module, Mux, Signal
from amaranth.lib import wiring

from ...bases.basis import Band, Sample
from ...fixed import Format
from ...guards import Verdict, screen
from ...pipeline import Delay, Pipeline, Timed, any_of, unless
from ...pipeline.clocks import delay_line
from ...specification import Specification
from ..plan import Plan, Replan
from ..rule import sample_step
from ..weights import serve_banks
from .correction import Correction
from .formats import NUDGE_SHIFT, RlsFormats
from .row import SOONEST_READ, Residuals, Row
from .store import Store
from .triangle import Triangle


class Errors(NamedTuple):
    """What is left of each target, whether a residual clipped, and whether a coefficient did."""

    values: Sequence[Timed]
    clipped: Timed
    weight_clipped: Timed
    verdicts: Sequence[Verdict] = ()


def is_unrolled(design: Specification) -> bool:
    triangle = Triangle.of(design)
    return not triangle.banded and design.fold < triangle.columns


def _first_alpha(pipe: Pipeline, sample: Sample) -> Timed:
    """The step, up to 1, so that α times a residual is no larger than a residual."""
    step = sample_step(pipe, sample)
    return pipe.logic(
        lambda code: Mux(code[-1], 1 << step.fraction, code), step, cost=Delay.LUT, name="alpha"
    )


def unrolled(
    pipe: Pipeline,
    design: Specification,
    sample: Sample,
    band: Band,
    port: wiring.PureInterface,
    plan: Plan,
) -> Errors:
    triangle, pipe.patience = Triangle.of(design), plan.interval - 1
    rows, settings = [], {name: sample.settings[name] for name in ("forgetting", "least_residual")}
    for index in range(triangle.rows):
        length = triangle.length(index)
        # Counted from the end, a lane has the same terms in every row, so bursts pass on whole.
        lanes = [range(max(end - pipe.fold, 0), end) for end in range(length, 0, -pipe.fold)][::-1]
        # The settings pass from row to row too, or one wire would have to cross the chip.
        settings = {
            name: [x.rewired(delay_line(pipe.m, x.value, 1)[-1], x.fraction)]
            for name, [x] in settings.items()
        }
        rows.append(_row(pipe, design, settings, range(index, index + 1), lanes))
    _serve(pipe.m, port, rows)

    targets, terms, alpha = sample.target, band.features, _first_alpha(pipe, sample)
    clipped = weight_clipped = Timed.steady(0)
    for index, row in enumerate(rows):
        pivot, *terms = (x.floor(design.formats.error.fraction) for x in terms)
        v = Residuals(pivot, [*targets, *terms], alpha)
        tail = Timed.steady(Const(index < triangle.tail_rows, 1))
        with pipe.apart():
            done = row.eliminate(Timed.steady(0), v, sample.learn, tail)
        if done.loop > plan.interval:
            raise Replan(replace(plan, interval=done.loop))
        targets, terms, alpha = (
            done.later[: design.outputs],
            done.later[design.outputs :],
            done.alpha,
        )
        clipped = any_of(pipe, [clipped, done.clipped], "clipped")
        weight_clipped = any_of(pipe, [weight_clipped, done.weight_clipped], "clipped")
    return Errors(targets, clipped, weight_clipped)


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
    inner.patience = max(0, design.fold - triangle.columns)
    row = _row(inner, design, sample.settings, range(triangle.rows), [range(triangle.columns)])
    _serve(m, port, [row])

    def register(number_format: Format, name: str) -> Timed:
        signal = Signal(number_format.shape, name=name, reset_less=True)
        return Timed(signal, number_format.fraction, name=name)

    index = register(Format(max(1, (triangle.rows - 1).bit_length()), 0, False), "row")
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
    given = [*sample.target, *band.features, _first_alpha(pipe, sample), sample.learn, first]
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
        verdicts = [
            screen(pipe, sample, n, e, zero, screened, NUDGE_SHIFT) for n, e in enumerate(errors)
        ]
        correction = Correction(row, done, left, triangle.rows_a_sample)
        end = correction.apply(pipe, errors, verdicts, screened, index.value)
    inner.finish()
    if (busy := end - min(times)) > plan.interval:
        raise Replan(replace(plan, interval=busy))
    return Errors(errors, clipped, weight_clipped, verdicts)


def _row(
    pipe: Pipeline,
    design: Specification,
    settings: Mapping[str, Sequence[Timed]],
    rows: range,
    lanes: Sequence[range],
) -> Row:
    """The hardware of some `rows` of the triangle, with a store for each range of columns."""
    triangle, formats, width = Triangle.of(design), RlsFormats(design.formats), design.weight_width
    widths = width, formats.change.width, formats.core.tap.width
    base = rows.start << triangle.column_width
    energy_base = triangle.energy_base + rows.start
    return Row(
        pipe,
        formats,
        settings,
        Store(pipe, energy_base, 1, (width, width + 2, width), len(rows)),
        [Store(pipe, base + lane.start, len(lane), widths, len(rows)) for lane in lanes],
        in_turns=len(rows) > 1,
    )


def _serve(m: Module, port: wiring.PureInterface, rows: Sequence[Row]) -> None:
    stores = [store for row in rows for store in (row.energy, *row.lanes)]
    decoded = (store.decode(m, port.address) for store in stores)
    serve_banks(m, port, [store.bank for store in stores], decoded)
