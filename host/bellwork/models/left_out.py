"""The rows that were not learned because they were bad, as every workflow reports them."""

from dataclasses import dataclass, field

import numpy as np

from bellwork_hdl.fixed import Codes

from .rows import Rows

_MOST_NAMED = 12


def _no_rows() -> Codes:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class LeftOut:
    """The numbers of the rows with an empty cell, with a wild value, and of a stuck sensor."""

    empty: Codes = field(default_factory=_no_rows)
    wild: Codes = field(default_factory=_no_rows)
    stuck: Codes = field(default_factory=_no_rows)

    @property
    def count(self) -> int:
        return sum(map(len, vars(self).values()))

    def dropped_from(self, rows: Rows, first_row: int = 0) -> Rows:
        numbers = np.concatenate([*vars(self).values()]) - first_row
        return {name: np.delete(values, numbers) for name, values in rows.items()}

    def notes(self) -> list[str]:
        return [
            f"left out {len(rows):,} {cause} row{'s' * (len(rows) > 1)}: {_listing(rows)}"
            for cause, rows in vars(self).items()
            if len(rows)
        ]


def _listing(rows: Codes) -> str:
    """With runs of consecutive rows as their two ends."""
    starts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)[: _MOST_NAMED + 1]
    runs = np.split(rows, starts[1:])
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")
