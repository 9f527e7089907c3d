"""The normalised LMS rule, e = d - w·φ and then w += μ e φ, with no update arriving late.

w·φ is Baldi's sum (1), and the rule descends his error (15) along its gradient (16).
"""

from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Cat, Mux, Signal
from amaranth.lib import wiring

from ...bases.basis import Basis, Features, Sample
from ...guards import screen_all, tamed, unless_resting
from ...pipeline import (
    Pipeline,
    Timed,
    dots,
    each,
    earlier,
    rounded,
    saturate,
    subtract,
    unless,
)
from ...registers import Register
from ...specification import Specification
from ..plan import Plan, Replan, TimingViolation
from ..rule import Outcome, Rule, sample_step, smoothing_step
from ..weights import Weights
from .gain import Gain, gain
from .recurrence import Equation, exact_error
from .timing import first_plan
from .update import change_width, update


class Nlms(Rule):
    name = "nlms"
    scope = "fixed features"

    def suits(self, basis: Basis) -> bool:
        return not basis.hidden_sets

    def registers(self, design: Specification) -> Sequence[Register]:
        return smoothing_step(design, design.formats.step, 0.5)

    def first_plan(self, design: Specification) -> Plan:
        return first_plan(design)

    def build(
        self,
        pipe: Pipeline,
        design: Specification,
        sample: Sample,
        port: wiring.PureInterface,
        plan: Plan,
    ) -> Outcome:
        """A sample reads the weights, and then applies the update from `plan.lookahead` back.

        That update lands just in time for the next sample, however soon it may come.
        """
        formats = design.formats
        step = sample_step(pipe, sample)
        features = design.basis.features(pipe, design, sample, plan.max_lag)
        if design.channels > 1:
            features = replace(features, rows=_rows_of_channel(pipe, design, sample, features.rows))
        weights = Weights(pipe, design, change_width(design), interleaved=plan.interleaved)
        if not design.learns:
            read_time = _ready(pipe, features, weights)
            stale, clipped = _predict(pipe, design, features, weights, read_time)
            wide = [rounded(pipe, y, formats.error.fraction) for y in stale]
            weights.serve(port)
            return Outcome.saturating(pipe, design, wide, clipped, Timed.steady(0))

        mu = gain(pipe, formats, step, sample.learn, features.energy)
        couplings = _couplings(pipe, design, plan, features, mu)

        # Reading the weights any sooner would only leave more updates pending.
        read_time = max(
            _ready(pipe, features, weights),
            plan.update_latency - plan.interval + 1,
            *(c.time for c in couplings[-1].values()),
        )
        stale, clipped = _predict(pipe, design, features, weights, read_time)

        # The guards go by the stale prediction, so they work beside the error's loop. A sample
        # that they stop has an error of zero in it, which keeps it stable at every step.
        learn, verdicts = unless_resting(pipe, sample), []
        if design.guarded:
            verdicts = screen_all(pipe, sample, zip(sample.target, stale, strict=True), learn)
        learns = [unless(pipe, learn, wild) for wild, _ in verdicts] or [learn] * design.outputs

        due = read_time + plan.error_latency
        try:
            errors = [
                exact_error(
                    pipe, formats, Equation(*terms, read_time, due, design.guarded), plan.loop
                )
                for terms in zip(sample.target, stale, couplings, learns, strict=True)
            ]
        except TimingViolation as late:
            raise Replan(replace(plan, error_latency=plan.error_latency + late.clocks)) from None

        landing = read_time + plan.interval
        values = [error.value for error in errors]
        if verdicts:
            values = [tamed(pipe, *pair) for pair in zip(values, verdicts, strict=True)]
        rows, changes = update(pipe, design, plan, features, mu, values, weights, landing)
        weight_clipped = weights.update(rows, changes, port)

        wide = [
            subtract(pipe, d, error.wide) for d, error in zip(sample.target, errors, strict=True)
        ]
        clipped += [error.clipped for error in errors]
        return Outcome.saturating(pipe, design, wide, clipped, weight_clipped, verdicts)


def _rows_of_channel(
    pipe: Pipeline, design: Specification, sample: Sample, rows: Sequence[Timed]
) -> list[Timed]:
    turn, passing = Signal(design.channel_width), pipe.valid(sample.real.time) & sample.real.value
    with pipe.m.If(passing):
        pipe.m.d.sync += turn.eq(Mux(turn == design.channels - 1, 0, turn + 1))
    channel = Timed(turn, time=sample.real.time, name="channel")
    joined = [pipe.logic(Cat, channel, row, cost=0, name="row") for row in rows]
    return joined or [channel] * design.bank_count


def _ready(pipe: Pipeline, features: Features, weights: Weights) -> int:
    """The first time at which weights can meet their features."""
    rows = [pipe.registered(row).time + weights.read_latency for row in features.rows]
    return max(weights.read_latency, *rows, *(x.time for x in features.factors[-1]))


def _couplings(
    pipe: Pipeline, design: Specification, plan: Plan, features: Features, mu: Gain
) -> list[dict[int, Timed]]:
    """μ[t-j] φ[t-j]·φ[t], for each output and by lag j."""
    own = slice(plan.channels - 1, None, plan.channels)
    gains = earlier(pipe, mu.value, plan.max_lag)[own]

    def by_lag(overlaps: Sequence[Timed]) -> dict[int, Timed]:
        products = each(pipe, pipe.multiply, gains, overlaps[own])
        narrowed = [product.narrowed(design.formats.coupling) for product in products]
        return dict(zip(plan.lags, narrowed, strict=True))

    separate = [by_lag(mask.overlaps) for mask in features.masks]
    return separate or [by_lag(features.overlaps)] * design.outputs


def _predict(
    pipe: Pipeline, design: Specification, features: Features, weights: Weights, time: int
) -> tuple[list[Timed], list[Timed]]:
    """w·φ for each output, one factor of φ at a time, and a flag for each partial sum clipped."""
    formats = design.formats
    *outer, inner = features.factors
    stored = weights.read(features.rows, time)
    bursts = weights.tiling.bursts(pipe, lambda _, column: inner[column], time)
    products = [pipe.multiply(*pair) for pair in zip(stored, bursts, strict=True)]
    sums = weights.tiling.row_sums(pipe, [x.floor(formats.sum_fraction) for x in products])
    clipped: list[Timed] = []
    for factor in reversed(outer):
        partials = [saturate(pipe, x, formats.tap, "partial") for x in sums]
        values = [value for value, _ in partials]
        matrix = [values[i : i + len(factor)] for i in range(0, len(values), len(factor))]
        sums = dots(pipe, matrix, factor, formats.sum_fraction)
        clipped += [flag for _, flag in partials]
    return sums, clipped
