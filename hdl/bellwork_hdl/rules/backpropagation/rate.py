"""The rate of one sample: μ or μλ, halved until it cannot overshoot.

A correction changes the sample's own error by the rate times the squared gradient of the outputs,
its energy. Keeping that product below one makes descent stable for any step, λ and steepness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Mux, Value

from ...bases.basis import Sample
from ...bases.hidden_layer import HIDDEN_SHIFT, Response
from ...bases.layer import Derivative
from ...bases.logistic import UnitFormats
from ...fixed import Format
from ...pipeline import Delay, Pipeline, Timed, by_leading_one, gated, saturate, shifted, total

RATE = Format(28, 24, signed=False)
"""μ, or μλ."""

MANTISSA = Format(10, 10, signed=False)
"""The leading bits of a rate."""

ENERGY = Format(32, 12, signed=False)
"""The squared gradient of the outputs."""

_RATE_BITS = RATE.width - RATE.fraction


def unit_gradient_format(formats: UnitFormats) -> Format:
    """Of a bound on the gradient of the outputs by one unit's stored weights."""
    return formats.covering(64)


@dataclass(frozen=True)
class Rate:
    """`mantissa * 2**(4 - halvings)`. The mantissa is zero unless the sample is learned."""

    mantissa: Timed
    halvings: Timed

    def scaled(self, pipe: Pipeline, x: Timed, fraction: int) -> Timed:
        """`x` times the rate's power of two, rounded down."""
        x = x.rewired(x.value, x.fraction - _RATE_BITS).floor(fraction)
        return shifted(pipe, x, self.halvings, Value.shift_right)


def asked_rate(pipe: Pipeline, sample: Sample, derivative: Derivative | None) -> Rate:
    rate = pipe.logic(
        Value.__rshift__,
        sample.settings["step"][0].floor(RATE.fraction),
        *sample.settings["step_shift"],
        cost=Delay.mux(8),
        name="rate",
        shape=RATE.shape,
    )
    if derivative is not None:
        [smoothing] = sample.settings["smoothing_step"]
        rate = derivative.by_order(pipe, [rate, smoothing, smoothing], RATE, "rate")
    rate = gated(pipe, rate, sample.learn)

    zeros = by_leading_one(pipe, rate, range(RATE.width, -1, -1))
    full = shifted(pipe, rate, zeros, lambda code, by: code.shift_left(by)[: RATE.width])
    return Rate(full.rewired(full.value[-MANTISSA.width :], MANTISSA.fraction), zeros)


def energy(
    pipe: Pipeline, formats: UnitFormats, response: Response, to_outputs: Sequence[Timed]
) -> Timed:
    """A bound on each unit's part of the squared gradient. Sums of sizes save multipliers."""
    roots = [response.feature]
    if response.gradient:
        fan_out, _ = saturate(pipe, _total_size(pipe, to_outputs), formats.core.tap, "fan_out")
        fan_in, _ = saturate(pipe, _total_size(pipe, response.gradient), formats.gradient, "fan_in")
        both = pipe.multiply(fan_out, fan_in)
        stored = both.rewired(both.value, both.fraction - HIDDEN_SHIFT)
        roots += [saturate(pipe, stored, unit_gradient_format(formats), "unit_gradient")[0]]
    squares = [pipe.multiply(root, root).floor(ENERGY.fraction) for root in roots]
    return total(pipe, squares, "energy")


def stabilised(pipe: Pipeline, rate: Rate, energy: Timed) -> Rate:
    by_length = [
        max(0, length - ENERGY.fraction + _RATE_BITS) for length in range(ENERGY.width + 1)
    ]
    least = by_leading_one(pipe, energy.narrowed(ENERGY), by_length)
    halvings = pipe.logic(
        lambda a, b: Mux(a > b, a, b),
        rate.halvings,
        least,
        cost=Delay.ADD + Delay.LUT,
        name="halvings",
    )
    return Rate(rate.mantissa, halvings)


def _total_size(pipe: Pipeline, values: Sequence[Timed]) -> Timed:
    """Σ |value|, short by a last bit for each negative one."""

    def size(code: Value) -> Value:
        return Mux(code[-1], ~code, code)[:-1]

    sizes = [pipe.logic(size, value, cost=Delay.LUT, name="size") for value in values]
    sum_ = total(pipe, sizes, "size")
    return sum_.rewired(Cat(sum_.value, 0).as_signed(), sum_.fraction)
