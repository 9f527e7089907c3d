"""The affine map between the user's units and codes."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Codes, Format, Reals

type Range = tuple[float, float]

_LARGEST, _NARROWEST = 1e100, 1e-100
"""Squares of values, and second derivatives, stay finite."""


class Scale(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`low` in the user's units is the code `low_code`, and `high` is `high_code`."""

    low: float
    high: float
    low_code: int
    high_code: int

    def __post_init__(self) -> None:
        if not (self.low >= -_LARGEST and self.high <= _LARGEST):
            raise InputError(f"the range {self.low:g}:{self.high:g} is past ±{_LARGEST:g}")
        if not self.high - self.low >= _NARROWEST:
            raise InputError(f"the range {self.low:g}:{self.high:g} is empty, or too narrow")
        if not -(2**31) <= self.low_code < self.high_code <= 2**31:
            raise InputError(f"the codes {self.low_code} to {self.high_code} are no range")

    @classmethod
    def centred(cls, limits: Range, data: Format, fill: float = 0.5) -> Self:
        """`limits` take the middle `fill` of the codes. The rest is room for drift."""
        reach = min(round(-data.min * fill), data.max)
        return cls(float(limits[0]), float(limits[1]), -reach, reach)

    @property
    def per_code(self) -> float:
        return (self.high - self.low) / (self.high_code - self.low_code)

    @property
    def at_zero(self) -> float:
        """The value of the code 0."""
        return float(self.decode(0))

    def exact(self, values: ArrayLike) -> Reals:
        """Codes, neither rounded nor limited. An empty cell lies outside every range."""
        with np.errstate(over="ignore"):
            codes = (np.asarray(values, np.float64) - self.low) / self.per_code + self.low_code
        return np.fmin(codes, np.inf)

    def encode(self, values: ArrayLike, data: Format) -> Codes:
        """The nearest codes. Values past the format's ends saturate."""
        return np.rint(self.exact(values)).clip(data.min, data.max).astype(np.int64)

    def decode(self, codes: ArrayLike) -> Reals:
        return (np.asarray(codes, np.float64) - self.low_code) * self.per_code + self.low


class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What one port of a core carries."""

    name: str
    scale: Scale


def value_range(
    name: str,
    values: Reals,
    given: Mapping[str, Range] | None = None,
    *,
    target: bool = False,
) -> Range:
    """The range of a column: the one `given` for its name, or else that of its values.

    A constant is refused, unless it is a `target`.
    """
    if given and name in given:
        return float(given[name][0]), float(given[name][1])
    low, high = float(values.min()), float(values.max())
    if low == high:
        if not target:
            raise InputError(
                f"column {name!r} is {low:g} in every row, so nothing can be learned from it"
            )
        reach = abs(low) / 2 or 1
        return low - reach, high + reach
    return low, high
