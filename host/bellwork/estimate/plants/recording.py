"""A record of a plant, and whether it can determine a model at all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Codes, Flags, Format, Reals

from ...models.left_out import LeftOut
from ...models.resampling import resampled
from ...models.rows import Rows, concatenated, matrix, part, row_count
from ...models.scale import Range, Scale, value_range
from ...models.timing import SHORTEST_STEP, timeline
from ...tables.table import listing
from ..screening import Screened

MAX_ROWS = 1_000_000
MAX_CONDITION = 3000
"""The bias from rounding to 16 bits grows as its square, and is up to about 0.5% here."""


class Clock(NamedTuple):
    """column: the name of the column of time stamps, if there is one.

    dt: the mean time between rows in seconds, if it is known.
    unit, rounding: in seconds, a unit of the stamps, and what they were rounded to.
    longest_step: in seconds, or 0 unless the rate varies.
    """

    column: str | None
    dt: float | None
    unit: float = 1.0
    rounding: float = 0.0
    longest_step: float = 0.0

    def check(self) -> None:
        if self.column is not None and self.dt is not None:
            raise InputError(t"give {Option('time')} or {Option('dt')}, not both")
        if self.dt is not None and not SHORTEST_STEP < self.dt < 1 / SHORTEST_STEP:
            raise InputError(
                t"{Option('dt')} must be a positive number of seconds, not {self.dt:g}"
            )

    @property
    def stamps(self) -> dict[str, Any]:
        """As a `Plant` takes them."""
        return {
            "time_unit": self.unit,
            "time_rounding": self.rounding,
            "longest_step": self.longest_step,
        }


@dataclass(frozen=True)
class Recording:
    """`rows` holds every column in use, with a straight line in place of bad cells.

    breaks: the rows that do not follow on from the last: an experiment's first, or one after a gap.
    inside: the rows that are not `left_out`, and are within the `ranges` that the user gave.
    drifts: by how much each output that drifted did so. That is taken out of `rows`.
    sources: if the rows were resampled, the row given that each lies at or after.
    """

    rows: Rows
    clock: Clock
    breaks: Flags
    inside: Flags
    ranges: Mapping[str, Range]
    first_row: int
    experiments: int
    left_out: LeftOut
    warnings: list[str]
    drifts: Mapping[str, float] = field(default_factory=dict)
    sources: Codes | None = None

    @classmethod
    def of(
        cls,
        screened: Screened,
        clock: Clock,
        starts: Sequence[int],
        ranges: Mapping[str, Range],
        first_row: int = 0,
    ) -> Self:
        """`starts` has the first row of each further experiment."""
        rows = {name: _bridged(values) for name, values in screened.rows.items()}
        breaks, warnings = np.isin(np.arange(row_count(rows)), [0, *starts]), []
        if name := clock.column:
            line = timeline(screened.rows[name] * clock.unit, name, first_row, breaks[1:])
            rows[name], breaks[1:] = line.time / clock.unit, line.gaps | line.restarts
            clock = clock._replace(
                dt=line.dt, rounding=line.rounding, longest_step=line.longest_step
            )
            if len(gaps := np.flatnonzero(line.gaps)):
                first = np.diff(line.time)[gaps[0]]
                warnings.append(
                    f"time has {len(gaps):,} gap(s), the first of {first:.6g} "
                    f"s before row {first_row + gaps[0] + 1}; nothing is learned or run across one"
                )
            starts = (np.flatnonzero(line.restarts) + 1).tolist()
        inside = screened.good.copy()
        for name, (low, high) in ranges.items():
            inside &= (low <= rows[name]) & (rows[name] <= high)
        return cls(
            rows,
            clock,
            breaks,
            inside,
            ranges,
            first_row,
            1 + len(starts),
            screened.left_out,
            warnings,
        )

    @property
    def time(self) -> str | None:
        return self.clock.column

    @property
    def dt(self) -> float | None:
        return self.clock.dt

    @property
    def steps(self) -> Reals:
        """In seconds, from each row to the next."""
        return np.diff(self.rows[str(self.time)]) * self.clock.unit

    def with_warning(self, warning: str) -> Self:
        return replace(self, warnings=[*self.warnings, warning])

    def less_drift(self, name: str, drift: Reals) -> Self:
        size = float(np.ptp(drift))
        rows, drifts = {**self.rows, name: self.rows[name] - drift}, {**self.drifts, name: size}
        return replace(self, rows=rows, drifts=drifts).with_warning(
            f"{name!r} drifts by {size:.3g}, apart from the inputs. The model and its errors leave "
            "that out, and have the level of the last row"
        )

    def resampled(self, inputs: Collection[str]) -> Self:
        """At even times, as many as there were rows. Rows that are even already are kept."""
        if not (self.clock.longest_step and self.dt) or self.sources is not None:
            return self
        name, dt = str(self.time), self.dt / self.clock.unit
        parts, sources = [], []
        for run in np.split(np.arange(len(self)), np.flatnonzero(self.breaks)[1:]):
            time = self.rows[name][run] - self.rows[name][run[0]]
            grid = dt * np.arange(int(time[-1] / dt + 1e-6) + 1)
            parts.append(resampled(part(self.rows, run), time, grid, dt, inputs))
            sources.append(run[np.searchsorted(time, grid, "right") - 1])
        before, starts = np.concatenate(sources), np.cumsum([0, *map(len, sources)])
        inside = self.inside[before] & self.inside[np.minimum(before + 1, len(self) - 1)]
        breaks = np.isin(np.arange(len(before)), starts)
        even = replace(self, rows=concatenated(parts), breaks=breaks, inside=inside, sources=before)
        return even.with_warning(
            f"the time steps vary, so the record was resampled every {self.dt:.6g} s"
        )

    def row_in_file(self, row: int) -> int:
        return self.first_row + (row if self.sources is None else int(self.sources[row]))

    def first(self, count: int) -> Self:
        rows = slice(count)
        return replace(
            self, rows=part(self.rows, rows), breaks=self.breaks[rows], inside=self.inside[rows]
        )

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
        low, high = value_range(name, self.rows[name], self.ranges, target=target)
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

    def require_independent(self, names: Sequence[str], *, centred: bool) -> None:
        """Goes by the condition number of the columns, each scaled to unit RMS."""
        condition, weakest = condition_number(self.matrix(names), centred=centred)
        if condition > MAX_CONDITION:
            guilty = [name for name, part in zip(names, weakest, strict=True) if abs(part) > 0.1]
            raise undetermined(
                f"the columns {listing(guilty)} are duplicates or combinations of one another "
                f"(condition number {condition:.2g}; the limit is {MAX_CONDITION:,}). "
                "Leave one out, or excite the plant more richly than its own feedback does"
            )


def condition_number(columns: Reals, *, centred: bool) -> tuple[float, Reals]:
    """The condition number with each column at unit RMS, and the weakest combination."""
    columns = columns - centred * columns.mean(axis=0)
    norms = np.hypot.reduce(abs(columns))
    _, sizes, directions = np.linalg.svd(columns / (norms + (norms == 0)), full_matrices=False)
    return sizes[0] / max(sizes[-1], 1e-17), directions[-1]


def _bridged(values: Reals) -> Reals:
    rows, known = np.arange(len(values)), ~np.isnan(values)
    return values if known.all() else np.interp(rows, rows[known], values[known])


def undetermined(cause: str) -> InputError:
    return InputError(f"the model is undetermined by this record: {cause}")
