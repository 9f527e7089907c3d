"""Descent after each pattern, on a value or on a derivative (Bishop, section III).

A sample of order 2 with a target of zero is the curvature term: its error is -∂²y/∂x², and its
corrections are equations (31) to (33). Numbers in brackets are his equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from amaranth.hdl import Value
from amaranth.lib import wiring

from ..bases.basis import Sample
from ..bases.network import HIDDEN_SHIFT, Network, NetworkFormats
from ..bases.units import Derivative
from ..design import Design
from ..fixed import Format
from ..learner import Outcome, Plan, Replan
from ..learner.weights import Weights
from ..pipeline import (
    Delay,
    Pipeline,
    Timed,
    any_of,
    fold,
    gated,
    rounded,
    saturate,
    subtract,
    total,
)
from .bursts import counting, kept
from .hidden import Response, respond
from .rate import Rate, asked_rate, energy, limited

_CHANGE_BITS = 6
"""The limit on the rate keeps every change of a weight within ±2**_CHANGE_BITS."""


@dataclass(frozen=True)
class Lane:
    """Columns of the weight matrix that take turns, and their weights to each output."""

    response: Response
    to_outputs: Sequence[Timed]


def backpropagate(
    pipe: Pipeline, design: Design, sample: Sample, port: wiring.PureInterface, plan: Plan
) -> Outcome:
    """A column's update lands just in time for the next sample to read it."""
    formats, [columns] = NetworkFormats.of(design), design.basis.banks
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
    results = [saturate(pipe, y, core.error, "prediction") for y in outputs]
    predictions, clipped = [y for y, _ in results], [flag for _, flag in results]
    if not design.learns:
        weights.serve(port)
        return Outcome(predictions, any_of(pipe, clipped, "clipped"), Timed.steady(0))

    energies = [energy(pipe, formats, lane.response, lane.to_outputs) for lane in lanes]
    [gradient_energy] = weights.tiling.row_sums(pipe, energies)
    rate = limited(pipe, formats, asked_rate(pipe, sample, derivative), gradient_energy)
    errors = []
    for target, y in zip(sample.target, outputs, strict=True):
        error, flag = saturate(pipe, subtract(pipe, target, y), core.error, "error")
        scaled = rounded(pipe, pipe.multiply(error, rate.mantissa), core.error.fraction)
        errors.append(scaled.narrowed(core.error))
        clipped.append(gated(pipe, flag, sample.learn))

    by_lane = [_backward(pipe, design, lane, errors, rate) for lane in lanes]
    changes = [x.narrowed(change) for row in zip(*by_lane, strict=True) for x in row]
    due = max(pipe.registered(x).time for x in changes)
    if (loop := due + weights.latency - read_time) > plan.interval:
        raise Replan(replace(plan, interval=loop))
    weight_clipped = weights.update((), [pipe.at(x, due) for x in changes], port)
    return Outcome(predictions, any_of(pipe, clipped, "clipped"), weight_clipped)


def _forward(
    pipe: Pipeline,
    design: Design,
    sample: Sample,
    derivative: Derivative | None,
    weights: Weights,
    time: int,
) -> list[Lane]:
    assert isinstance(design.basis, Network)
    formats, units, beats = NetworkFormats.of(design), design.basis.units, weights.tiling.beats
    direct = dict(enumerate(_direct_features(pipe, formats, sample, derivative), start=units))
    taps = weights.read((), time)
    lane_count = len(taps) // design.weight_sets

    def is_in_use(column: Value, in_use: Value) -> Value:
        return (column < in_use) & (column < units)

    lanes = []
    for lane in range(lane_count):
        columns = range(lane * beats, (lane + 1) * beats)
        rows = taps[lane::lane_count]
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


def _direct_features(
    pipe: Pipeline, formats: NetworkFormats, sample: Sample, derivative: Derivative | None
) -> list[Timed]:
    """The inputs and the constant, or their derivatives. They have no curvature (33)."""
    to, zero = formats.response, Timed.steady(0)
    values = [*sample.x, Timed.steady(1)]
    if derivative is None:
        return [value.floor(to.fraction) for value in values]
    slopes = [*(along.rewired(along.value, HIDDEN_SHIFT) for along in derivative.along), zero]
    return [
        derivative.by_order(pipe, [value, slope, zero], to, "direct")
        for value, slope in zip(values, slopes, strict=True)
    ]


def _output(
    pipe: Pipeline, design: Design, weights: Weights, lanes: Sequence[Lane], output: int
) -> Timed:
    """(7), or for a second derivative (29)."""
    products = [pipe.multiply(lane.to_outputs[output], lane.response.feature) for lane in lanes]
    [y] = weights.tiling.row_sums(pipe, [x.floor(design.formats.sum_fraction) for x in products])
    return y


def _backward(
    pipe: Pipeline, design: Design, lane: Lane, errors: Sequence[Timed], rate: Rate
) -> list[Timed]:
    """The change to each row of the weight matrix."""
    formats, fraction = NetworkFormats.of(design), design.formats.weight.fraction + 1
    # Products wait for the rate, since they are wider than their operands.
    time = max(rate.halvings.time - 1, *(pipe.registered(error).time for error in errors))

    def change(factor: Timed, gradient: Timed) -> Timed:
        product = pipe.multiply(factor, kept(pipe, gradient, max(time, factor.time)), "change")
        return rate.scaled(pipe, product, fraction)

    feature = kept(pipe, lane.response.feature, time)
    to_outputs = [change(error, feature) for error in errors]  # (31)
    if not lane.response.gradient:
        return [*to_outputs, *[Timed.steady(0, fraction)] * design.basis.shared_sets]

    shares = [
        pipe.multiply(kept(pipe, w, pipe.registered(error).time), error).floor(fraction)
        for w, error in zip(lane.to_outputs, errors, strict=True)
    ]
    wide = rounded(pipe, total(pipe, shares), formats.blame.fraction)  # (30)
    blame, _ = saturate(pipe, wide, formats.blame, "blame")
    stored = blame.rewired(blame.value, blame.fraction - HIDDEN_SHIFT)
    return [*to_outputs, *(change(stored, gradient) for gradient in lane.response.gradient)]  # (32)
