"""The number formats and the table of the recursion, shared by the gateware and its model."""

from dataclasses import dataclass

import numpy as np

from ...fixed import Codes, Format
from ...formats import Formats

FLOOR_OCTAVE = -11
FLOOR = 2.0**FLOOR_OCTAVE
"""The least energy. It bounds the gain, and is the ridge of a fit from zero."""

MANTISSA_WIDTH = 9
"""The bits of an energy after its leading one that address the table of reciprocals."""

RECIPROCAL = Format(15, 15, signed=False)
"""With a sign, it fits the narrowest multiplier."""

FORGETTING = Format(4, 0, signed=False)
FORGETTING_FACTORS = (1.0, *(1 - 2.0**-code for code in range(1, FORGETTING.max + 1)))
"""λ for each code."""

EXPONENTS, EXPONENT_SHIFT = 3, 7
"""A gain is a mantissa and one of `EXPONENTS` exponents, each worth `EXPONENT_SHIFT` bits."""

NUDGE_SHIFT = 1
"""The nudge of a wild target is larger than a gradient rule's, as one sample counts for less."""

_ENERGY_BITS = 13
"""An energy stops growing at 2 to this power. The row then forgets as fast as it learns."""


@dataclass(frozen=True)
class RlsFormats:
    """Residuals are `core.error`, coefficients `core.weight`, and α is `core.step`."""

    core: Formats

    @property
    def energy(self) -> Format:
        """r less its floor, in a word like a weight's."""
        return Format(self.core.weight_width, self.core.weight_width - 1 - _ENERGY_BITS)

    @property
    def ceiling(self) -> Format:
        return Format(self.energy.width - 1, self.energy.fraction, signed=False)

    @property
    def floor(self) -> int:
        """As a code of `energy`."""
        return 1 << self.energy.fraction + FLOOR_OCTAVE

    @property
    def mantissa(self) -> Format:
        """Of a gain, at the exponent 0. A gain is at most √(α / floor) / 2."""
        return Format.covering(31, self.core.operand_width)

    @property
    def gain(self) -> Format:
        spare = (EXPONENTS - 1) * EXPONENT_SHIFT
        return Format(self.mantissa.width + spare, self.mantissa.fraction + spare)

    @property
    def change(self) -> Format:
        """Of a coefficient, with a bit to round by. It is at most the coefficient, plus g v."""
        weight = self.core.weight
        integer_bits = max(self.core.weight_headroom + 1, 7)
        return Format(integer_bits + weight.fraction + 2, weight.fraction + 1)


def reciprocals() -> Codes:
    """Of mantissas in [1, 2). None is too large, which could take α below zero."""
    ends = (1 << MANTISSA_WIDTH) + 1 + np.arange(1 << MANTISSA_WIDTH)
    return (1 << MANTISSA_WIDTH + RECIPROCAL.fraction) // ends
