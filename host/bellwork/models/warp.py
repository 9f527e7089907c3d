"""The warp of an input that spans decades: its shape, its registers, and its value in float."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import Preset
from bellwork_hdl.warp import gain_format, octaves_format

from .scale import Scale

LEAST_RATIO = 8
"""Of the longest distance from the origin to the knee. A milder warp is not worth having."""

_ROUNDING = 1.5
"""The most that the core's logarithm is off, in its last place."""


class Warp(NamedTuple):
    """An input is spread as sign(d) log₂(1 + |d| / knee), with d its distance from the origin.

    Both are in the user's units.
    """

    origin: float
    knee: float

    def __call__(self, x: ArrayLike) -> Reals:
        """In octaves."""
        d = np.asarray(x, np.float64) - self.origin
        return np.sign(d) * np.log2(1 + abs(d) / self.knee)


@dataclass(frozen=True)
class WarpCurve:
    """From the codes of an input to positions on the grid. `gain` is in positions an octave."""

    origin: int
    knee: int
    gain: float
    centre: int

    @classmethod
    def spanning(cls, design: Design, warp: Warp, scale: Scale, ends: tuple[int, int]) -> Self:
        """The steepest that keeps the range of `scale` within the positions `ends`."""
        origin = round(float(scale.exact(warp.origin)))
        knee = max(round(warp.knee / scale.per_code), 1)
        low, high = cls(origin, knee, 1, 0).positions([scale.low_code, scale.high_code])
        # The two logarithms, and then the position, are rounded.
        slack, lsb = 2 * _ROUNDING * octaves_format(design.formats).lsb, _gain_lsb(design)
        gain = (ends[1] - ends[0] - 4) / (high - low + 2 * slack) // lsb * lsb
        return cls(origin, knee, gain, round((sum(ends) - gain * (low + high)) / 2))

    @classmethod
    def loaded(cls, design: Design, preset: Preset, place: int) -> Self | None:
        """That of one input, if it is warped."""
        if design.warp_width is None:
            return None
        origin, knee, gain, centre = (
            int(design.codes(preset, f"warp_{name}")[place])
            for name in ("origin", "knee", "gain", "centre")
        )
        return cls(origin, max(knee, 1), gain * _gain_lsb(design), centre) if gain else None

    def settings(self, design: Design) -> dict[str, int]:
        """Its word of each register."""
        return {
            "warp_origin": self.origin,
            "warp_knee": self.knee,
            "warp_floor": int(octaves_format(design.formats).encode(math.log2(self.knee))),
            "warp_gain": round(self.gain / _gain_lsb(design)),
            "warp_centre": self.centre,
        }

    def positions(self, codes: ArrayLike) -> Reals:
        return self.centre + self.gain * Warp(self.origin, self.knee)(codes)

    def codes(self, positions: ArrayLike) -> Reals:
        octaves = (np.asarray(positions) - self.centre) / self.gain
        return self.origin + self.knee * np.sign(octaves) * (2 ** abs(octaves) - 1)

    def derivatives(self, codes: ArrayLike) -> tuple[Reals, Reals]:
        """The first and the second of the position, by the code."""
        d = np.asarray(codes, np.float64) - self.origin
        slope = self.gain / math.log(2) / (abs(d) + self.knee)
        # A range that starts at the origin lies on one side of it.
        side = np.where(d, np.sign(d), -np.sign(self.origin))
        return slope, -side * slope / (abs(d) + self.knee)


def _gain_lsb(design: Design) -> float:
    return gain_format(design.formats).lsb / design.formats.data.lsb
