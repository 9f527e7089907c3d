"""Descent after each pattern, on a value or on a derivative (Bishop, section III).

A sample of order 2 with a target of zero is the curvature term: its error is -∂²y/∂x², and its
corrections are equations (31) to (33). Numbers in brackets are his equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from amaranth.hdl import Value
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from ...bases.basis import Basis, Sample
from ...bases.hidden_layer import HIDDEN_SHIFT, Response, direct_features, hidden_formats, respond
from ...bases.layer import Derivative
from ...bases.logistic import UnitFormats
from ...bases.network import Network
from ...errors import InputError
from ...fixed import Format
from ...guards import screen, tamed, unless_resting
from ...pipeline import (
    Delay,
    Pipeline,
    Timed,
    fold,
    gated,
    rounded,
    saturate,
    subtract,
    total,
)
from ...pipeline.bursts import counting, kept
from ...registers import Access, Register, Settings
from ...specification import Specification
from ..plan import Plan, Replan
from ..rule import Outcome, Rule, smoothing_step
from ..weights import Weights
from .rate import RATE, Rate, asked_rate, energy, stabilised

_CHANGE_BITS = 6
"""The limit on the rate keeps every change of a weight within ±2**_CHANGE_BITS."""


@dataclass(frozen=True)
class Lane:
    """Columns of the weight matrix that take turns, and their weights to each output."""

    response: Response
    to_outputs: Sequence[Timed]


class Backpropagation(Rule):
    name = "backpropagation"
    scope = "networks"

    def suits(self, basis: Basis) -> bool:
        return isinstance(basis, Network)

    def check(self, design: Specification[Network]) -> None:
        if design.lookahead:
            raise InputError("a network has no lookahead: each update lands before the next sample")

    def registers(self, design: Specification[Network]) -> Sequence[Register]:
        shift, doc = Format(3, 0, signed=False), "μ is the step over 2 to this power"
        step_shift = Register("step_shift", Access.SETTING, shift, doc, _shift(design.basis.units))
        return [*smoothing_step(design, RATE, 0), *[step_shift] * design.learns]

    def settings_for(self, design: Specification[Network], size: int) -> Settings:
        return {"step_shift": (_shift(size),)} if design.learns else {}

    def first_plan(self, design: Specification[Network]) -> Plan:
        return Plan(design.fold, 0)

    def build(
        self,
        pipe: Pipeline,
        design: Specification[Network],
        sample: Sample,
        port: wiring.PureInterface,
        plan: Plan,
    ) -> Outcome:
        """A column's update lands just in time for the next sample to read it."""
        formats, [columns] = hidden_formats(design.formats), design.basis.banks
        core = formats.core
        change = Format(_CHANGE_BITS + core.weight.fraction + 2, core.weight.fraction + 1)
        weights = Weights(pipe, design, change.width, min(pipe.fold, columns))
        # Waiting for a multiplier lengthens the loop, so only a fold past the columns allows it.
        pipe.patience = max(0, pipe.fold - columns)

        derivative = Derivative.of(pipe, sample)
        read_time = max(1, *(x.ready(weights.tiling.beats) for x in sample.x))
        lanes = _forward(pipe, design, sample, derivative, weights, read_time)
        outputs = [
            rounded(pipe, _output(pipe, design, weights, lanes, n), core.error.fraction)
            for n in range(design.outputs)
        ]
        if not design.learns:
            weights.serve(port)
            return Outcome.saturating(pipe, design, outputs, [], Timed.steady(0))

        sample = replace(sample, learn=unless_resting(pipe, sample))
        energies = [energy(pipe, formats, lane.response, lane.to_outputs) for lane in lanes]
        [gradient_energy] = weights.tiling.row_sums(pipe, energies)
        rate = stabilised(pipe, asked_rate(pipe, sample, derivative), gradient_energy)
        errors, clipped, verdicts = [], [], []
        for output, (target, y) in enumerate(zip(sample.target, outputs, strict=True)):
            error, flag = saturate(pipe, subtract(pipe, target, y), core.error, "error")
            if design.guarded:
                verdicts.append(screen(pipe, sample, output, target, y, sample.learn))
                error = tamed(pipe, error, verdicts[-1])
            scaled = rounded(pipe, pipe.multiply(error, rate.mantissa), core.error.fraction)
            errors.append(scaled.narrowed(core.error))
            clipped.append(gated(pipe, flag, sample.learn))

        by_lane = [_backward(pipe, design, lane, errors, rate) for lane in lanes]
        changes = [x.narrowed(change) for row in zip(*by_lane, strict=True) for x in row]
        due = max(pipe.registered(x).time for x in changes)
        if (loop := due + weights.latency - read_time) > plan.interval:
            raise Replan(replace(plan, interval=loop))
        weight_clipped = weights.update((), [pipe.at(x, due) for x in changes], port)
        return Outcome.saturating(pipe, design, outputs, clipped, weight_clipped, verdicts)


def delta_format(formats: UnitFormats) -> Format:
    """Of Δ, the errors as they reach a hidden unit (30)."""
    return formats.covering(1)


def _shift(units: int) -> int:
    """The squared gradient of an output is near half the number of units, which normalises μ."""
    return max(1, ceil_log2(units) - 1)


def _forward(
    pipe: Pipeline,
    design: Specification[Network],
    sample: Sample,
    derivative: Derivative | None,
    weights: Weights,
    time: int,
) -> list[Lane]:
    formats, units, beats = hidden_formats(design.formats), design.basis.units, weights.tiling.beats
    direct = dict(enumerate(direct_features(pipe, formats, sample, derivative), start=units))
    stored = weights.read((), time)
    lane_count = len(stored) // design.weight_sets

    def is_in_use(column: Value, in_use: Value) -> Value:
        return (column < in_use) & (column < units)

    lanes = []
    for lane in range(lane_count):
        columns = range(lane * beats, (lane + 1) * beats)
        rows = stored[lane::lane_count]
        response = Response(Timed.steady(0, formats.response.fraction))
        if columns.start < units:
            column = counting(pipe, columns, time)
            in_use = pipe.logic(
                is_in_use, column, *sample.settings["units"], cost=Delay.ADD, name="in_use"
            )
            hidden = rows[design.outputs :]
            response = respond(
                pipe, formats, sample.x, derivative, hidden, in_use, learns=design.learns
            )
        feature = response.feature
        if columns.stop > units:
            others = fold(pipe, [direct.get(column) for column in columns], feature.time)
            feature = pipe.logic(Value.__or__, feature, others, cost=Delay.LUT, name="feature")
        to_outputs = [kept(pipe, w, feature.time) for w in rows[: design.outputs]]
        lanes.append(Lane(replace(response, feature=feature), to_outputs))
    return lanes


def _output(
    pipe: Pipeline,
    design: Specification[Network],
    weights: Weights,
    lanes: Sequence[Lane],
    output: int,
) -> Timed:
    """(7), or for a second derivative (29)."""
    products = [pipe.multiply(lane.to_outputs[output], lane.response.feature) for lane in lanes]
    [y] = weights.tiling.row_sums(pipe, [x.floor(design.formats.sum_fraction) for x in products])
    return y


def _backward(
    pipe: Pipeline, design: Specification[Network], lane: Lane, errors: Sequence[Timed], rate: Rate
) -> list[Timed]:
    """The change to each row of the weight matrix."""
    formats, fraction = hidden_formats(design.formats), design.formats.weight.fraction + 1
    # Products wait for the rate, since they are wider than their operands.
    time = max(rate.halvings.time - 1, *(pipe.registered(error).time for error in errors))

    def change(factor: Timed, gradient: Timed) -> Timed:
        product = pipe.multiply(factor, kept(pipe, gradient, max(time, factor.time)), "change")
        return rate.scaled(pipe, product, fraction)

    feature = kept(pipe, lane.response.feature, time)
    to_outputs = [change(error, feature) for error in errors]  # (31)
    if not lane.response.gradient:
        return [*to_outputs, *[Timed.steady(0, fraction)] * design.basis.hidden_sets]

    shares = [
        pipe.multiply(kept(pipe, w, pipe.registered(error).time), error).floor(fraction)
        for w, error in zip(lane.to_outputs, errors, strict=True)
    ]
    wide = rounded(pipe, total(pipe, shares), delta_format(formats).fraction)  # (30)
    delta, _ = saturate(pipe, wide, delta_format(formats), "delta")
    stored = delta.rewired(delta.value, delta.fraction - HIDDEN_SHIFT)
    return [*to_outputs, *(change(stored, gradient) for gradient in lane.response.gradient)]  # (32)
