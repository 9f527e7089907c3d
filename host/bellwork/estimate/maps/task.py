"""What is to be fitted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bellwork_hdl.fixed import Codes

from ...models import Rows
from ...models.rows import part, row_count
from .form import MapForm

GENTLE_STEP = 0.2
"""The largest step of a fit that stops early, whose weights may be taken at any moment."""


@dataclass(frozen=True)
class Task:
    """What is `None` is left to choose.

    rows: those to learn. They are in random order, and within the ranges.
    groups: a number for each row. Rows that may share their noise have the same.
    smooth: Bishop's λ.
    at_data: whether the curvature is penalised at the rows, and not evenly over the range.
    solved: whether the weights are solved for, with the ridge `tikhonov`, and nothing descends.
    """

    rows: Rows
    groups: Codes
    form: MapForm
    smooth: float | None = None
    at_data: bool = False
    passes: int | None = None
    stops_early: bool = False
    solved: bool = False
    tikhonov: float | None = None

    @property
    def row_count(self) -> int:
        return row_count(self.rows)

    @property
    def group_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.groups)))

    def part(self, which: slice | np.ndarray) -> Self:
        return replace(self, rows=part(self.rows, which), groups=self.groups[which])
