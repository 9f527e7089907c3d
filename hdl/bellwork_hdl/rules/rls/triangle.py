"""The words that recursive least squares learns, and the weights that they stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from amaranth.utils import ceil_log2

from ...bases.static import Static
from ...fixed import Codes, Reals
from ...specification import Specification

_FILL_BANDS = 3
"""Past its band a sample's residuals fill in, and shrink. They are followed for this many more."""


@dataclass(frozen=True)
class Triangle:
    """Row i has a coefficient k for each output, then one for each of the next terms.

    band: the most terms after its own that a row has coefficients for.
    tail_rows: how many of a sample's rows, from its first, may meet the tail of a bell alone.
        Their coefficients would grow to 1 / pivot, so they rest while the pivot is small.

    On the bus the rows come first, each at a multiple of a power of two, and then their energies.
    """

    terms: int
    band: int
    outputs: int
    tail_rows: int

    @classmethod
    def of(cls, design: Specification) -> Self:
        assert design.basis.band_width
        terms, width = design.term_count, design.basis.band_width
        tail_rows = 0 if not isinstance(design.basis, Static) else 1 if width < terms else terms
        return cls(terms, width - 1, design.outputs, tail_rows)

    @property
    def banded(self) -> bool:
        return self.band < self.terms - 1

    @property
    def fill(self) -> int:
        return _FILL_BANDS * (self.band + 1) * self.banded

    @property
    def rows(self) -> int:
        return self.terms

    @property
    def rows_a_sample(self) -> int:
        return self.band + 1 + self.fill

    @property
    def columns(self) -> int:
        """Of the longest row."""
        return self.outputs + self.band

    @property
    def column_width(self) -> int:
        return ceil_log2(self.columns)

    @property
    def energy_base(self) -> int:
        """Where the energies start: past the rows of zeros that the last band's fill runs into."""
        return 1 << ceil_log2(self.rows + self.fill) + self.column_width

    def length(self, row: int) -> int:
        return self.outputs + min(self.band, self.terms - 1 - row)

    @cached_property
    def cells(self) -> tuple[Codes, Codes]:
        """The row and the column of each coefficient."""
        lengths = np.array([self.length(row) for row in range(self.rows)])
        rows, columns = np.nonzero(np.arange(self.columns) < lengths[:, None])
        return rows, columns

    @property
    def offsets(self) -> Codes:
        """Of each word from the first: the coefficients, and then the energies."""
        rows, columns = self.cells
        energies = self.energy_base + np.arange(self.rows)
        return np.append((rows << self.column_width) + columns, energies)

    def weights(self, coefficients: Reals) -> Reals:
        """[..., output, term], by back-substitution from `coefficients[..., cell]`."""
        k = np.zeros((*coefficients.shape[:-1], self.rows, self.columns))
        k[..., *self.cells] = coefficients
        w = np.zeros((*k.shape[:-2], self.outputs, self.rows + self.band))
        for row in reversed(range(self.rows)):
            later = w[..., row + 1 : row + 1 + self.band]
            own, others = np.split(k[..., row, :], [self.outputs], axis=-1)
            w[..., row] = own - np.matvec(later, others)
        return w[..., : self.terms]

    def coefficients(self, weights: Reals, mixing: Reals | None = None) -> Reals:
        """For `weights[output, term]`. `mixing` is the unit triangle of the terms' coefficients."""
        k = np.zeros((self.rows, self.columns))
        k[: self.terms, : self.outputs] = weights.T if mixing is None else mixing @ weights.T
        if mixing is not None:
            rows, later = np.triu_indices(self.terms, 1)
            k[rows, self.outputs + later - rows - 1] = mixing[rows, later]
        return k[self.cells]
