"""Named columns of numbers, and how users refer to them."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from string.templatelib import Template
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bellwork_hdl.errors import InputError, ToolError

Floats = NDArray[np.float64]
Column = NDArray[Any]
"""Of float64, of datetime64 for time stamps, or of int64 for integers too long for a float."""


MAX_ROWS = 50_000_000
MAX_COLUMNS = 4096
MAX_BYTES = 2 << 30
"""Of arrays that have to be unpacked whole."""
_PLACE = re.compile(r"@(\d{1,9})")


class ReadOptions(NamedTuple):
    """How to read a file. What is left out is worked out from the file.

    rows: the data rows wanted, from 0.
    separator: between cells; a space stands for any run of white space.
    decimal: the decimal mark.
    header_line: the line that holds the names, from 1; 0 if there is none.
    data_line: the line of the first data row, from 1.
    encoding: of text without a byte-order mark.
    keep_empty: whether an empty cell among numbers is NaN, and not an error.
    sheet: a workbook's sheet, by name.
    samples: what a sample is in an array of several dimensions.
    """

    rows: slice = slice(None)
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_line: int | None = None
    data_line: int | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    samples: Literal["rows", "columns", "elements"] | None = None
    keep_empty: bool = False


class Message(NamedTuple):
    """A line among the rows that is none, such as a program's word on its state."""

    line: int
    text: str

    def __str__(self) -> str:
        return f"line {self.line} ({self.text[:60]!r})"


class Chunk(NamedTuple):
    """Some rows as a file has them. An empty cell is NaN, and no bad one is finite.

    fault: says where such a cell is and what is wrong, from its row here and its column's index.
    """

    columns: list[Column]
    fault: Callable[[int, int], Template]
    messages: Sequence[Message] = ()


class Source(Protocol):
    """An open file of any format. `notes` tell the user how it was understood."""

    header: list[str]
    notes: dict[str, Any]

    def chunks(self, indices: Sequence[int]) -> Iterator[Chunk]: ...

    def extent(self, index: int) -> int | None:
        """A column's length, if that is known without reading it."""


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Each is found by its name, or by `@3` for the file's third.

    header: the names of all the columns of the file.
    columns: those that were read, by their index in `header`.
    first_row: the data row of the file at which they start.
    messages: the lines among them that were skipped.
    units: those of all the columns, if the file has a line of them.
    """

    header: Sequence[str]
    columns: dict[int, Column]
    first_row: int = 0
    messages: Sequence[Message] = ()
    units: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [self.name(f"@{index + 1}") for index in self.columns]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __contains__(self, column: str) -> bool:
        with suppress(InputError):
            return self._index(column) in self.columns
        return False

    def __getitem__(self, column: str) -> Floats:
        """A column's values. Time stamps are seconds since 1970, so that all files agree."""
        return seconds(self.columns[self._index(column)])

    def matrix(self, columns: Sequence[str]) -> Floats:
        """These columns side by side, a row for each sample."""
        values = np.empty((len(self), len(columns)))
        for place, column in enumerate(columns):
            values[:, place] = self[column]
        return values

    def elapsed(self, column: str, since: Table | None = None) -> Floats:
        """From the first stamp, or from that of an earlier piece. It keeps nanoseconds."""
        index, since = self._index(column), since or self
        return seconds(self.columns[index] - since.columns[index][np.isnan(since[column]).argmin()])

    def unit(self, column: str) -> str:
        """As the file gives it apart from the name. Time stamps are read in seconds."""
        if self.columns[index := self._index(column)].dtype.kind == "M":
            return "s"
        return self.units[index] if self.units else ""

    def name(self, column: str) -> str:
        """A column's name as the file spells it, or its place if that name would not find it."""
        index = self._index(column)
        name = self.header[index]
        return (
            name if self.header.count(name) == 1 and not _PLACE.fullmatch(name) else f"@{index + 1}"
        )

    def _index(self, column: str) -> int:
        if (index := find_column(self.header, column)) not in self.columns:
            raise InputError(f"column {column!r} is not among those used: {listing(self.names)}")
        return index


def seconds(values: Column) -> Floats:
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return (
        values / np.timedelta64(1, "s")
        if values.dtype.kind == "m"
        else values.astype(float, copy=False)
    )


def find_column(header: Sequence[str], column: str) -> int:
    """The index of a column, by place or by the closest spelling of its name."""
    if place := _PLACE.fullmatch(column):
        if not 1 <= int(place[1]) <= len(header):
            raise InputError(f"there is no column {column}: they run from @1 to @{len(header)}")
        return int(place[1]) - 1
    wanted = _folded(column)
    spellings: list[Callable[[str], bool]] = [
        lambda name: name == column,
        lambda name: _folded(name) == wanted,
        lambda name: re.sub(r" ?(\([^(]*\)|\[[^[]*\])$", "", _folded(name)) == wanted,  # Unit.
        lambda name: _folded(name).endswith(f".{wanted}") and not wanted.isdigit(),  # Field.
    ]
    for matches in spellings:
        found = [index for index, name in enumerate(header) if matches(name)]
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


@contextmanager
def library_errors() -> Iterator[None]:
    """Given a damaged file, these libraries raise exceptions of nearly every class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, ToolError:
        raise
    except Exception as error:
        raise InputError(f"it is damaged, or not plain data ({str(error)[:200]})") from None


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}")


def require_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
