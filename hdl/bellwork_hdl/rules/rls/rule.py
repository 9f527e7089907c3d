# amaranth: UnusedElaboratable=no
"""Recursive least squares: a sample passes the rows of a triangle, one after another.

A `fold` of less than a row's length gives every row hardware of its own, and the samples follow
each other through them. Otherwise, and in a band, the rows take turns on the hardware of one. No
update is ever pending, so every folding gives the same bits.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from amaranth.hdl import Const, Module, Mux, Signal
from amaranth.lib import wiring

from ...bases.basis import Band, Basis, Sample
from ...bases.dense import MAX_TERMS
from ...errors import InputError, require_between
from ...fixed import Codes, Format, Reals
from ...guards import Verdict, screen, unless_resting
from ...pipeline import Delay, Pipeline, Timed, any_of, subtract, unless
from ...pipeline.clocks import delay_line
from ...registers import WEIGHT_BASE, WORD, Access, Register
from ...specification import Specification
from ..plan import Plan, Replan
from ..rule import Outcome, Rule, sample_step, smoothing_step
from ..weights import serve_banks
from .correction import Correction
from .formats import FORGETTING, NUDGE_SHIFT, RlsFormats
from .row import SOONEST_READ, Residuals, Row
from .store import Store
from .triangle import Triangle

_HEADROOM, _HEADROOM_FOR_TAILS = 5, 7
"""For the coefficients of correlated terms, and for those that reach 1 / `_LEAST_RESIDUAL`."""
_FRACTION = 22
_LEAST_RESIDUAL = 2**-7
_LOADED_ENERGY = 1.0
"""Of weights that are loaded. At the floor, the first noisy samples would overrule them."""


class Errors(NamedTuple):
    """What is left of each target, whether a residual clipped, and whether a coefficient did."""

    values: Sequence[Timed]
    clipped: Timed
    weight_clipped: Timed
    verdicts: Sequence[Verdict] = ()


class Rls(Rule):
    name = "rls"
    scope = f"up to {MAX_TERMS} fixed features, or any Gaussian array of one input"

    def suits(self, basis: Basis) -> bool:
        return not basis.hidden_sets and 0 < (basis.band_width or 0) <= MAX_TERMS

    def check(self, design: Specification) -> None:
        unsupported = {
            "lookahead": design.lookahead,
            "channels": design.channels > 1,
            "freezing": design.basis.has_masks,
            "learns = false": not design.learns,
        }
        if settings := [name for name, given in unsupported.items() if given]:
            raise InputError(f"the rule rls cannot have {settings[0]}; use nlms")
        reason = "an energy takes a weight's word"
        require_between("with rls, weight_width", design.weight_width, 28, WORD.width, reason)

    def registers(self, design: Specification) -> Sequence[Register]:
        residual = Format(design.data_width - 1, design.data_width - 1, signed=False)
        least, setting = int(residual.encode(_LEAST_RESIDUAL)), Access.SETTING
        doc = "a row with this much energy keeps its covariance; 0 for no limit"
        ceiling = Register("ceiling", setting, RlsFormats(design.formats).ceiling, doc)
        return [
            *smoothing_step(design, design.formats.step, 0.5),
            Register("forgetting", setting, FORGETTING, "n in λ = 1 - 2**-n, or 0 for λ = 1"),
            Register(
                "least_residual", setting, residual, "a row with a smaller pivot may rest", least
            ),
            *[ceiling] * self.screens(design),
        ]

    def screens(self, design: Specification) -> bool:
        """In unrolled rows, later samples have learned from a target before its error is known."""
        return design.guarded and not _is_unrolled(design)

    def weight_addresses(self, design: Specification) -> Codes:
        return WEIGHT_BASE + Triangle.of(design).offsets

    def weights(self, design: Specification, words: Codes) -> Reals:
        """Of the coefficients as the multipliers see them."""
        triangle, tap = Triangle.of(design), design.formats.tap
        coefficients = words[..., : -triangle.rows] >> design.weight_width - tap.width
        weights = triangle.weights(tap.decode(coefficients))
        return weights.reshape(*words.shape[:-1], *design.bank_addresses.shape)

    def words(
        self, design: Specification, weights: Reals, energies: Reals | float = _LOADED_ENERGY
    ) -> Codes:
        """For terms that are uncorrelated, and whose weighted squares have summed to `energies`."""
        triangle, formats = Triangle.of(design), design.formats
        coefficients = triangle.coefficients(weights.reshape(design.outputs, -1))
        codes = RlsFormats(formats).energy.encode(np.broadcast_to(energies, triangle.rows))
        return np.append(formats.weight.encode(coefficients + formats.tap.lsb / 2), codes)

    def energies(self, design: Specification, words: Codes) -> Codes:
        """A view of the words that say how much each row has learned."""
        return words[-Triangle.of(design).rows :]

    def usual_settings(self, design: Specification) -> dict[str, Any]:
        """The rows take turns, which is the smallest form that loses no time."""
        triangle = Triangle.of(design)
        headroom = _HEADROOM_FOR_TAILS if triangle.tail_rows else _HEADROOM
        width = 1 + headroom + _FRACTION
        return {"weight_width": width, "weight_headroom": headroom, "fold": triangle.columns}

    def foldings(self, design: Specification) -> Iterator[tuple[int, int | None]]:
        columns = Triangle.of(design).columns
        unrolled = (fold for fold in (8, 12, 16, 24, 32, 48) if fold < columns)
        # A row outlasts its columns anyway. In 1.6 times as long, two multipliers will do.
        in_turns = (math.ceil(columns * times) for times in (1.6, 2, 3, 4, 8, 16, 32))
        return ((fold, 0) for fold in (*unrolled, *in_turns) if fold > design.fold)

    def first_plan(self, design: Specification) -> Plan:
        triangle = Triangle.of(design)
        if _is_unrolled(design):
            return Plan(max(design.fold, 2), 0)
        rows = max(design.fold, triangle.columns, 2)
        return Plan(rows * triangle.rows_a_sample, 0, row_interval=rows)

    def build(
        self,
        pipe: Pipeline,
        design: Specification,
        sample: Sample,
        port: wiring.PureInterface,
        plan: Plan,
    ) -> Outcome:
        # A basis that is told that nothing learns spends no multipliers on φ·φ.
        predicting = design.predicting()
        band = design.basis.band(pipe, predicting, sample)
        sample = replace(sample, learn=unless_resting(pipe, sample))
        arrange = _unrolled if _is_unrolled(design) else _in_turns
        errors = arrange(pipe, design, sample, band, port, plan)
        wide = [subtract(pipe, *pair) for pair in zip(sample.target, errors.values, strict=True)]
        return Outcome.saturating(
            pipe, design, wide, [errors.clipped], errors.weight_clipped, errors.verdicts
        )


def _is_unrolled(design: Specification) -> bool:
    triangle = Triangle.of(design)
    return not triangle.banded and design.fold < triangle.columns


def _first_alpha(pipe: Pipeline, sample: Sample) -> Timed:
    """The step, up to 1, so that α times a residual is no larger than a residual."""
    step = sample_step(pipe, sample)
    return pipe.logic(
        lambda code: Mux(code[-1], 1 << step.fraction, code), step, cost=Delay.LUT, name="alpha"
    )


def _unrolled(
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


def _in_turns(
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
