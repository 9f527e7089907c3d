"""Every number format of a core, derived from a few word lengths."""

import math
from dataclasses import dataclass

from .errors import InputError, require_between
from .fixed import Format

MAX_STEP = 1.9
"""The rule is stable below 2; the rest is margin for the rounding of the normaliser."""

ROUNDING_MARGIN = 1.02

EXPONENTS = 3
EXPONENT_SHIFT = 5
"""A gain is a mantissa and one of `EXPONENTS` exponents, each worth `EXPONENT_SHIFT` bits."""


@dataclass(frozen=True)
class Formats:
    """`energy_range` bounds φ·φ: below its low end, the normaliser uses that end instead."""

    data_width: int
    weight_width: int
    weight_headroom: int
    energy_range: tuple[float, float]

    @property
    def data(self) -> Format:
        """Inputs and targets, in [-1, 1)."""
        return Format(self.data_width, self.data_width - 1)

    @property
    def feature(self) -> Format:
        """Features, in [-1, 1]."""
        return Format(self.data_width + 1, self.data_width - 1)

    @property
    def error(self) -> Format:
        """Errors and predictions: data with two bits of headroom."""
        return Format(self.data_width + 2, self.data_width - 1)

    @property
    def operand_width(self) -> int:
        """The width of a multiplier's signed ports."""
        return max(self.error.width, 16)

    @property
    def sum_fraction(self) -> int:
        """Products are cut to this many fraction bits before they are summed."""
        return self.data.fraction + 6

    @property
    def weight(self) -> Format:
        return Format(self.weight_width, self.weight_width - 1 - self.weight_headroom)

    @property
    def tap(self) -> Format:
        """The top bits of a weight, which are all that a multiplier sees of it."""
        width = min(self.operand_width, self.weight_width)
        return Format(width, width - 1 - self.weight_headroom)

    @property
    def step(self) -> Format:
        """The normalised step, in [0, 2)."""
        return Format(self.operand_width - 1, self.operand_width - 2, signed=False)

    def step_code(self, step: float) -> int:
        require_between("step", step, 0, MAX_STEP, "learning is unstable from 2 up")
        if (code := int(self.step.encode(step))) == 0 and step:
            raise InputError(f"step {step:g} would round to 0; the least is {self.step.lsb:.2g}")
        return code

    @property
    def overlap(self) -> Format:
        """The inner product of two feature vectors."""
        return self.inner_product(self.energy_range[1])

    def inner_product(self, bound: float) -> Format:
        """For values that would not pass `bound` but for rounding."""
        return Format.covering(bound * ROUNDING_MARGIN, self.operand_width)

    @property
    def reciprocal(self) -> Format:
        """1 / φ·φ."""
        return Format.covering(1 / self.energy_range[0], self.operand_width - 1, signed=False)

    @property
    def gain(self) -> Format:
        """μ = step / φ·φ, and its mantissa at any exponent."""
        return Format(self.operand_width - 1, self.reciprocal.fraction - 1, signed=False)

    @property
    def direction(self) -> Format:
        """The mantissa of μ times a feature."""
        return Format(self.operand_width, self.gain.fraction)

    @property
    def coupling(self) -> Format:
        """μ φ(u)·φ(v), which the Cauchy-Schwarz inequality bounds."""
        low, high = self.energy_range
        return Format.covering(2.05 * math.sqrt(high / low), self.operand_width)

    def all(self) -> dict[str, object]:
        """Every derived format and width, by name."""
        derived = (name for name, value in vars(Formats).items() if isinstance(value, property))
        return {name: getattr(self, name) for name in derived}
