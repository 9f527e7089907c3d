"""Named columns of numbers, and how users refer to them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellwork_hdl.errors import InputError

Floats = NDArray[np.float64]
Column = NDArray[Any]
"""Of float64, or of datetime64 for time stamps."""


class ReadOptions(NamedTuple):
    rows: slice = slice(None)


@dataclass(frozen=True)
class Table:
    """Finite columns of equal length. Each is found by its name, or by `@3` for the file's third.

    header: the names of all the columns of the file.
    columns: those that were read, by their index in `header`.
    first_row: the data row of the file at which they start.
    """

    header: Sequence[str]
    columns: dict[int, Column]
    first_row: int = 0

    @property
    def names(self) -> list[str]:
        return [self.header[index] for index in self.columns]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, column: str) -> Floats:
        """A column's values. Time stamps are seconds since 1970, so that all files agree."""
        return seconds(self.columns[self._index(column)])

    def matrix(self, columns: Sequence[str]) -> Floats:
        """These columns side by side, a row for each sample."""
        values = np.empty((len(self), len(columns)))
        for place, column in enumerate(columns):
            values[:, place] = self[column]
        return values

    def elapsed(self, column: str) -> Floats:
        """Seconds since the first row, which keeps the nanoseconds of time stamps."""
        values = self.columns[self._index(column)]
        return seconds(values - values[0])

    def name(self, column: str) -> str:
        """A column's name as the file spells it."""
        return self.header[self._index(column)]

    def _index(self, column: str) -> int:
        if (index := find_column(self.header, column)) not in self.columns:
            raise InputError(f"column {column!r} is not among those used: {listing(self.names)}")
        return index


def seconds(values: Column) -> Floats:
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


def find_column(header: Sequence[str], column: str) -> int:
    """The index of a column, by place or by the closest spelling of its name."""
    if place := re.fullmatch(r"@(\d{1,9})", column):
        if not 1 <= int(place[1]) <= len(header):
            raise InputError(f"there is no column {column}: they run from @1 to @{len(header)}")
        return int(place[1]) - 1
    spellings: list[Callable[[str], str]] = [str, _folded, _without_unit]
    for spell in spellings:
        wanted = column if spell is str else _folded(column)
        found = [index for index, name in enumerate(header) if spell(name) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            places = " or ".join(f"@{index + 1} ({header[index]})" for index in found[:8])
            raise InputError(f"more than one column is called {column!r}: choose {places}")
    raise InputError(f"there is no column {column!r}; the columns are {listing(header)}")


def listing(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _without_unit(name: str) -> str:
    return re.sub(r" ?(\([^(]*\)|\[[^[]*\])$", "", _folded(name))
