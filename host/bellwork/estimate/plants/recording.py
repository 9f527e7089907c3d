"""A record of a plant, and whether it can determine a model at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bellwork_hdl.errors import InputError, Option, require_between
from bellwork_hdl.fixed import Flags, Format, Reals

from ...models.rows import Rows, matrix, row_count
from ...models.scale import Range, Scale, value_range
from ...models.timing import GAP, SHORTEST_STEP, time_steps
from ...tables.table import listing

MAX_ROWS = 1_000_000
MAX_CONDITION = 3000
"""The bias from rounding to 16 bits grows as its square, and is up to about 0.5% here."""


@dataclass(frozen=True)
class Recording:
    """`rows` holds every column in use.

    time: the name of the column of time stamps, if there is one.
    dt: the mean time between rows, if it is known.
    breaks: the rows that do not follow on from the last: the first, and any after a gap.
    inside: the rows within the `ranges` that the user gave.
    """

    rows: Rows
    time: str | None
    dt: float | None
    breaks: Flags
    inside: Flags
    ranges: Mapping[str, Range]
    first_row: int
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        rows: Rows,
        time: str | None,
        dt: float | None,
        ranges: Mapping[str, Range],
        first_row: int = 0,
    ) -> Self:
        remedy = t"choose some {Option('rows')}"
        require_between("the number of rows", row_count(rows), 2, MAX_ROWS, remedy)
        if time is not None and dt is not None:
            raise InputError(t"give {Option('time')} or {Option('dt')}, not both")
        if dt is not None and not SHORTEST_STEP < dt < 1 / SHORTEST_STEP:
            raise InputError(t"{Option('dt')} must be a positive number of seconds, not {dt:g}")
        if stray := ranges.keys() - (rows.keys() - {time}):
            raise InputError(f"a range is given for {min(stray)!r}, which is not a signal")
        breaks, warnings = np.arange(row_count(rows)) == 0, []
        if time is not None:
            steps = time_steps(rows[time], time, first_row)
            breaks[1:] = gaps = steps > GAP * np.median(steps)
            dt = float(steps[~gaps].mean())
            if gaps.any():
                warnings.append(
                    f"time has {gaps.sum():,} gap(s), the first of {steps[gaps][0]:.6g} s before "
                    f"row {first_row + gaps.argmax() + 1}; nothing is learned or run across one"
                )
        inside = np.ones(len(breaks), bool)
        for name, (low, high) in ranges.items():
            inside &= (low <= rows[name]) & (rows[name] <= high)
        return cls(rows, time, dt, breaks, inside, ranges, first_row, warnings)

    def __len__(self) -> int:
        return len(self.breaks)

    @property
    def runs(self) -> list[slice]:
        """The stretches without a gap or a row out of range."""
        starts = np.flatnonzero(self.breaks | np.diff(self.inside, prepend=False)).tolist()
        bounds = zip(starts, [*starts[1:], len(self)], strict=True)
        return [slice(start, stop) for start, stop in bounds if self.inside[start]]

    @property
    def longest_run(self) -> int:
        return max(run.stop - run.start for run in self.runs)

    def follows(self, reach: int) -> Flags:
        """The rows that have `reach` earlier ones in their run."""
        flags = np.zeros(len(self), bool)
        for run in self.runs:
            flags[run.start + reach : run.stop] = True
        return flags

    def matrix(self, names: Sequence[str]) -> Reals:
        """The rows in range."""
        return matrix(self.rows, names)[self.inside]

    def scale(
        self, name: str, data: Format, centre: float | None = None, *, target: bool = False
    ) -> Scale:
        """A range that was given is full scale, as an ADC's is. Any other leaves room for drift.

        `centre` is a value that must have a code. It has the code zero, unless the range was given
        and the column is no `target`: those have no offset in the core.
        """
        low, high = value_range(
            name, self.rows[name], self.ranges, target=target, first_row=self.first_row
        )
        if name in self.ranges and not target and (centre is None or low <= centre <= high):
            return Scale(low, high, data.min, data.max)
        if centre is not None:
            reach = max(high - centre, centre - low)
            low, high = centre - reach, centre + reach
        return Scale.centred((low, high), data)

    def require_rows(self, fewest: int, reach: int) -> None:
        if (count := self.follows(reach).sum()) < fewest:
            which = "rows" if self.runs == [slice(0, len(self))] else "usable, consecutive rows"
            raise undetermined(
                f"it has too few {which}: {count + reach}, where {fewest + reach} are needed"
            )

    def require_varying(self, names: Sequence[str]) -> None:
        for name, values in zip(names, self.matrix(names).T, strict=True):
            # An input in the last row acts on nothing.
            if not np.ptp(values[:-1]):
                raise undetermined(f"column {name!r} is constant, at {values[0]:g}")
            value_range(name, self.rows[name], self.ranges, first_row=self.first_row)

    def require_independent(self, names: Sequence[str], *, centred: bool) -> None:
        """Goes by the condition number of the columns, each scaled to unit RMS."""
        condition, weakest = condition_number(self.matrix(names), centred=centred)
        if condition > MAX_CONDITION:
            guilty = [name for name, part in zip(names, weakest, strict=True) if abs(part) > 0.1]
            raise undetermined(
                f"the columns {listing(guilty)} are duplicates or combinations of one another "
                f"(condition number {condition:.2g}; the limit is {MAX_CONDITION:,}). "
                "Leave one out, or excite the plant more richly"
            )


def condition_number(columns: Reals, *, centred: bool) -> tuple[float, Reals]:
    """The condition number with each column at unit RMS, and the weakest combination."""
    columns = columns - centred * columns.mean(axis=0)
    norms = np.hypot.reduce(abs(columns))
    _, sizes, directions = np.linalg.svd(columns / (norms + (norms == 0)), full_matrices=False)
    return sizes[0] / max(sizes[-1], 1e-17), directions[-1]


def undetermined(cause: str) -> InputError:
    return InputError(f"the model is undetermined by this record: {cause}")
