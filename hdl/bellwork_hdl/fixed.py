"""Fixed-point number formats."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from amaranth.hdl import Shape
from numpy.typing import ArrayLike, NDArray

Codes = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Format:
    """Integers of `width` bits, called codes, that stand for `code / 2**fraction`."""

    width: int
    fraction: int
    signed: bool = True

    @classmethod
    def covering(cls, bound: float, width: int, *, signed: bool = True) -> Self:
        """The finest format of `width` bits that holds every magnitude up to `bound`."""
        integer_bits = math.floor(math.log2(bound)) + 1
        return cls(width, width - signed - integer_bits, signed)

    @property
    def shape(self) -> Shape:
        return Shape(self.width, self.signed)

    @property
    def min(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << self.width - self.signed) - 1

    @property
    def lsb(self) -> float:
        return 2.0**-self.fraction

    def encode(self, values: ArrayLike) -> Codes:
        """The nearest codes. Values past either end saturate."""
        scaled = np.asarray(values, dtype=np.float64) / self.lsb
        return np.clip(np.rint(scaled), self.min, self.max).astype(np.int64)

    def decode(self, codes: ArrayLike) -> Reals:
        return np.asarray(codes, dtype=np.float64) * self.lsb

    def from_bits(self, words: ArrayLike) -> Codes:
        """The codes whose bit patterns are the low `width` bits of `words`."""
        return (np.asarray(words, dtype=np.int64) - self.min) % (1 << self.width) + self.min

    def __str__(self) -> str:
        integer_bits = self.width - self.signed - self.fraction
        return f"{'Q' if self.signed else 'UQ'}{integer_bits}.{self.fraction}"
