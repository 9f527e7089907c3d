"""Which search suits which column, and how many bad rows are too many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Flags, Reals

from ...models import LeftOut, Range, Rows
from ...models.rows import matrix, part, row_count
from .columns import far_values, spikes, stuck_values
from .outliers import outliers

MOST_LEFT_OUT = 0.25
"""The share of the rows that may be wild or stuck. Twice as many may be bad in all."""

_FAR_TARGET, _FAR_INPUT, _FAR_DRIVE = 50, 10, 100
"""Gaps over the span of the other values. A map's input spreads its centres thin, and not only its
codes. A plant's may be an impulse."""


@dataclass(frozen=True)
class Screened:
    """`rows` has NaN for each bad cell, and `good` flags the rows that have none."""

    rows: Rows
    good: Flags
    left_out: LeftOut

    @classmethod
    def unseen(cls, rows: Rows) -> Self:
        """Whoever learns them finds the empty ones."""
        return cls(rows, np.ones(row_count(rows), bool), LeftOut())

    @property
    def good_rows(self) -> Rows:
        return part(self.rows, self.good) if self.left_out.count else self.rows


def screen_map(
    rows: Rows,
    inputs: Sequence[str],
    targets: Sequence[str],
    ranges: Mapping[str, Range] | None,
    *,
    keep_all: bool = False,
    local: bool = True,
    first_row: int = 0,
) -> Screened:
    """`local` says whether to hold each target against those of the nearest inputs."""

    def is_outlier(kept: Rows, name: str) -> Flags:
        return outliers(matrix(kept, inputs), kept[name])

    factors = dict.fromkeys(inputs, _FAR_INPUT) | dict.fromkeys(targets, _FAR_TARGET)
    search = _Search(rows, ranges or {}, first_row)
    if not keep_all:
        search.run(factors, targets, is_outlier if local and inputs else None)
    return search.result()


def screen_plant(
    rows: Rows,
    inputs: Sequence[str],
    outputs: Sequence[str],
    ranges: Mapping[str, Range] | None,
    *,
    keep_all: bool = False,
    first_row: int = 0,
) -> Screened:
    def is_glitch(kept: Rows, name: str) -> Flags:
        return spikes(kept[name], [kept[drive] for drive in inputs])

    factors = dict.fromkeys(inputs, _FAR_DRIVE) | dict.fromkeys(outputs, _FAR_TARGET)
    search = _Search(rows, ranges or {}, first_row)
    if not keep_all:
        search.run(factors, outputs, is_glitch)
    return search.result()


class _Search:
    """Each test sees the rows that passed the earlier ones, and lie within the given ranges."""

    def __init__(self, rows: Rows, ranges: Mapping[str, Range], first_row: int) -> None:
        self._rows, self._ranges, self._first_row = dict(rows), ranges, first_row
        self._bad = {cause: np.zeros(row_count(rows), bool) for cause in vars(LeftOut())}
        self._judged = np.ones(row_count(rows), bool)
        for name, values in rows.items():
            low, high = ranges.get(name, (-np.inf, np.inf))
            self._bad["empty"] |= np.isnan(values)
            self._judged &= (low <= values) & (values <= high)

    def run(
        self,
        far: Mapping[str, float],
        measured: Sequence[str],
        is_wild: Callable[[Rows, str], Flags] | None,
    ) -> None:
        for name, factor in far.items():
            if name not in self._ranges:
                self._mark("wild", name, far_values(self._kept(name), factor))
        for name in measured:
            self._mark("stuck", name, stuck_values(self._kept(name)))
            if is_wild:
                self._mark("wild", name, is_wild({n: self._kept(n) for n in self._rows}, name))

    def result(self) -> Screened:
        numbers = {cause: self._first_row + np.flatnonzero(bad) for cause, bad in self._bad.items()}
        left_out, count = LeftOut(**numbers), len(self._judged)
        doubtful = left_out.count - len(left_out.empty) > MOST_LEFT_OUT * count
        if doubtful or left_out.count > 2 * MOST_LEFT_OUT * count:
            remedy = (
                t"give {Option('keep_all', True)} if they are real" if doubtful else "mend them"
            )
            raise InputError(
                t"too many of the {count:,} rows are bad for the rest to be trusted, as it would "
                t"have {'; '.join(left_out.notes())}. Choose other {Option('rows')}, or {remedy}"
            )
        return Screened(self._rows, ~np.logical_or.reduce([*self._bad.values()]), left_out)

    def _kept(self, name: str) -> Reals:
        return self._rows[name] if self._judged.all() else self._rows[name][self._judged]

    def _mark(self, cause: str, name: str, flags: Flags) -> None:
        if len(rows := np.flatnonzero(self._judged)[flags]):
            self._rows[name] = self._rows[name].copy()
            self._rows[name][rows], self._bad[cause][rows], self._judged[rows] = np.nan, True, False
