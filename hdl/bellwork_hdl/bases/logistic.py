"""A sigmoid unit and its derivatives. Numbers in brackets are Bishop's equations."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from amaranth.hdl import Cat

from ..fixed import Format
from ..formats import Formats
from ..pipeline import Pipeline, Timed, gated, interpolate, saturate, subtract
from ..tables import Interpolation

_ACTIVATION_BITS = 4
"""Past ±16 a sigmoid is flat to well within one code."""


@dataclass(frozen=True)
class UnitFormats:
    """Of a unit whose input weights w lie within ±`reach`.

    The bounds are a little above the peaks of f' (1/4), f'' (0.0963) and f''' (1/8).
    """

    core: Formats
    reach: float

    @property
    def activation(self) -> Format:
        width = self.core.data_width + 2
        return Format(width, width - 1 - _ACTIVATION_BITS)

    @property
    def rise(self) -> Format:
        """f' = z(1 - z)."""
        return self.covering(0.26)

    @property
    def slope(self) -> Format:
        """z'."""
        return self.covering(0.26 * self.reach)

    @property
    def skew(self) -> Format:
        """(1 - 2z) w."""
        return self.covering(1.1 * self.reach)

    @property
    def response(self) -> Format:
        """z', z'' or any other feature."""
        return self.covering(max(1, 0.26 * self.reach, 0.11 * self.reach**2))

    @property
    def gradient(self) -> Format:
        """Of a response, by one of the unit's own weights."""
        return self.covering(max(1, 0.2 * self.reach**2))

    @property
    def curve(self) -> Interpolation:
        """z - 1/2, from the lowest activation up. Without the half, units would be much alike."""
        return _curve(self.activation, self.core.feature)

    def covering(self, bound: float) -> Format:
        return Format.covering(bound, self.core.operand_width)


@cache
def _curve(activation: Format, feature: Format) -> Interpolation:
    return Interpolation.of(
        lambda code: 1 / (1 + np.exp(-activation.decode(code + activation.min + 0.5))) - 0.5,  # (5)
        1 << activation.width,
        feature,
    )


def unit_level(pipe: Pipeline, formats: UnitFormats, activation: Timed, in_use: Timed) -> Timed:
    """z - 1/2, or zero for a unit that is not in use."""
    a, _ = saturate(pipe, activation, formats.activation, "activation")
    position = a.rewired(Cat(a.value[:-1], ~a.value[-1]))
    return gated(pipe, interpolate(pipe, formats.curve, position, "level"), in_use)


def unit_rise(pipe: Pipeline, formats: UnitFormats, level: Timed, in_use: Timed) -> Timed:
    """f' = z(1 - z) (6), or zero for a unit that is not in use."""
    square = pipe.multiply(level, level).floor(formats.rise.fraction)
    quarter = in_use.rewired(in_use.value, 2)
    return subtract(pipe, quarter, square, "rise").narrowed(formats.rise)


def skewed(pipe: Pipeline, level: Timed, x: Timed) -> Timed:
    """(1 - 2z) x. Inverting a code negates it, to within its last bit."""
    return pipe.multiply(level.rewired(~level.value, level.fraction - 1), x)


@dataclass(frozen=True)
class Slopes:
    """A unit's derivatives along one input, whose weight is w. `skew` is (1 - 2z) w."""

    first: Timed
    second: Timed
    skew: Timed


def unit_slopes(
    pipe: Pipeline, formats: UnitFormats, level: Timed, rise: Timed, w: Timed
) -> Slopes:
    skew = skewed(pipe, level, w).narrowed(formats.skew)
    first = pipe.multiply(rise, w, "slope").narrowed(formats.slope)  # (27)
    second = pipe.multiply(first, skew, "curvature").narrowed(formats.response)  # (28)
    return Slopes(first, second, skew)
