"""Piecewise-linear tables of smooth functions, shared by the gateware and its models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .fixed import Codes, Format, Reals

_GUARD_BITS = 2
_DIRECT_ENTRIES = 1024
"""A table this small fits one block RAM, so nothing is gained by interpolating it."""


@dataclass(frozen=True, eq=False)
class Interpolation:
    """f(code) = start[segment] + rise[segment] * offset, rounded down to `result`.

    The low `offset_width` bits of the code are the offset, as a fraction of a segment.
    """

    start: Codes
    rise: Codes
    offset_width: int
    fraction: int
    result: Format

    @classmethod
    def of(cls, function: Callable[[Reals], Reals], codes: int, result: Format) -> Self:
        """The smallest table within 1.5 LSB of `function` on every code below `codes`."""
        return cls.through(function(np.arange(codes, dtype=np.float64)), result)

    @classmethod
    def through(cls, exact: Reals, result: Format, tolerance: Reals | float = 1.5) -> Self:
        """The smallest table within `tolerance` LSB of the value that `exact` gives each code."""
        codes = len(exact)
        widest = 0 if codes <= _DIRECT_ENTRIES else (codes & -codes).bit_length() - 1
        scale = 2.0 ** (result.fraction + _GUARD_BITS)
        for width in range(widest, 0, -1):
            segments = exact.reshape(-1, 1 << width) * scale
            offsets = np.arange(1 << width) / (1 << width)
            rise = np.rint((segments[:, -1] - segments[:, 0]) / offsets[-1])
            gaps = segments - np.outer(rise, offsets)
            # Half an LSB in the start turns the final cut into rounding.
            start = np.rint((gaps.min(axis=1) + gaps.max(axis=1) + (1 << _GUARD_BITS)) / 2)
            lines = np.floor((start[:, None] + np.outer(rise, offsets)) / (1 << _GUARD_BITS))
            if (np.abs(lines.ravel() - exact / result.lsb) <= tolerance).all():
                fraction = result.fraction + _GUARD_BITS
                return cls(start.astype(np.int64), rise.astype(np.int64), width, fraction, result)
        return cls(result.encode(exact), np.zeros(codes, np.int64), 0, result.fraction, result)
