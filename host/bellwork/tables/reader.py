"""The one reader of data files. The path `-` is standard input."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bellwork_hdl.errors import InputError, Option

from .binary import find_opener
from .parser import MAX_LINE, decode_lines
from .table import (
    MAX_BYTES,
    MAX_ROWS,
    Message,
    ReadOptions,
    Source,
    Table,
    find_column,
    library_errors,
)
from .text import TextSource

DEFAULTS = ReadOptions()
_BLOCK = MAX_LINE


def read_table(path: str | Path, columns: Sequence[str], options: ReadOptions = DEFAULTS) -> Table:
    """These columns of a file. A cell in them that is not a finite number is an `InputError`."""
    with open_source(path, options, columns) as source:
        extent = source.extent(find_column(source.header, columns[0]))
        _require_length(len(range(extent or _count_lines(path, options.rows))[options.rows]))
        pieces: list[Table] = []
        for piece in _select(source, columns, options):
            pieces.append(piece)
            _require_length(piece.first_row + len(piece) - pieces[0].first_row)
    joined = {
        index: np.concatenate([piece.columns.pop(index) for piece in pieces])
        for index in list(pieces[0].columns)
    }
    messages = [message for piece in pieces for message in piece.messages]
    return Table(source.header, joined, pieces[0].first_row, messages, pieces[0].units)


def read_chunks(
    path: str | Path,
    columns: Sequence[str],
    options: ReadOptions = DEFAULTS,
    optional: Sequence[str] = (),
) -> Iterator[Table]:
    """The same rows in pieces, none empty, and with no limit on their number.

    From a pipe, each row is given as soon as it has come. So are the rows before a bad cell.

    optional: further columns, which are read if they are there. Their bad cells are not finite.
    """
    with open_source(path, options, columns, live=is_live(path)) as source:
        yield from _select(source, columns, options, _beside(source, columns[0], optional))


def is_live(path: str | Path) -> bool:
    """Whether rows can be read only once, as they come, so that no range is known beforehand."""
    path = Path(path)
    return str(path) == "-" or path.is_fifo() or path.is_char_device()


@contextmanager
def open_source(
    path: str | Path, options: ReadOptions, wanted: Sequence[str] = (), live: bool = False
) -> Iterator[Source]:
    """Errors within the block are given the file's name."""
    piped = str(path) == "-"
    name = "standard input" if piped else path
    try:
        with nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb") as file:
            yield _open(file, options, wanted, live)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except (InputError, UnicodeError) as error:
        raise InputError(t"{name}: {error}") from None


def _open(file: Any, options: ReadOptions, wanted: Sequence[str], live: bool) -> Source:
    blocks = iter(partial(file.read1, _BLOCK), b"")
    start = next(blocks, b"")
    if opener := find_opener(start):
        if not file.seekable():
            file = io.BytesIO(start + file.read(MAX_BYTES))
        file.seek(0)
        with library_errors():
            return opener(file, options, wanted)
    marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = decode_lines(chain([start], blocks), "utf-16" if marked else options.encoding)
    return TextSource(lines, options, wanted, live)


def scan(
    source: Source, indices: Sequence[int], options: ReadOptions
) -> Iterator[tuple[Table, list[tuple[int, int, InputError]]]]:
    """These rows in pieces that may be empty or hold bad cells.

    The first bad cell of each column comes with its piece, as its row there, its index and why.
    """
    start, stop, _ = options.rows.indices(sys.maxsize)
    seen, spoilt = 0, set()
    for chunk in source.chunks(indices):
        first = min(max(start - seen, 0), len(chunk.columns[0]))
        parts = {i: c[first : stop - seen] for i, c in zip(indices, chunk.columns, strict=True)}
        faults = []
        for index, part in parts.items():
            may_be_empty = options.keep_empty and part.dtype.kind == "f"
            usable = ~np.isinf(part) if may_be_empty else np.isfinite(part)
            if index not in spoilt and not usable.all():
                row = int(usable.argmin())
                cause = t"row {seen + first + row} {chunk.fault(first + row, index)}"
                faults.append((row, index, InputError(cause)))
                spoilt.add(index)
        yield (
            Table(
                source.header, parts, seen + first, chunk.messages, source.notes.get("units", ())
            ),
            faults,
        )
        if (seen := seen + len(chunk.columns[0])) >= stop:
            return


def _beside(source: Source, first: str, columns: Sequence[str]) -> list[int]:
    """The indices of those that the source has, and that are as long as its column `first`."""
    extent, found = source.extent(find_column(source.header, first)), []
    for column in columns:
        with suppress(InputError):
            found.append(find_column(source.header, column))
    return [index for index in found if source.extent(index) == extent]


def _select(
    source: Source, columns: Sequence[str], options: ReadOptions, optional: Sequence[int] = ()
) -> Iterator[Table]:
    rows = options.rows
    indices = list(dict.fromkeys(find_column(source.header, column) for column in columns))
    start, stop, _ = rows.indices(sys.maxsize)
    if rows.step not in (None, 1) or min(rows.start or 0, rows.stop or 0) < 0:
        raise InputError("rows are counted from 0 and taken in order, without a step")
    if start >= stop:
        raise InputError(t"{Option('rows', (start, stop))} selects no rows")
    seen, messages = 0, list[Message]()
    for piece, faults in scan(source, [*dict.fromkeys([*indices, *optional])], options):
        messages += piece.messages
        if faults := [fault for fault in faults if fault[1] in indices]:
            row, _, error = min(faults, key=lambda fault: fault[0])
            if row:
                yield replace(piece, columns={i: part[:row] for i, part in piece.columns.items()})
            raise error
        if len(piece):
            yield replace(piece, messages=messages)
            messages = []
        seen = piece.first_row + len(piece)
    if seen <= start:
        raise InputError(t"it has {seen} data rows, and {Option('rows')} starts at {start}")


def _count_lines(path: str | Path, rows: slice) -> int:
    """Far faster than parsing. Where the limit cannot be passed, or there is no file, it is 0."""
    if is_live(path) or len(range(Path(path).stat().st_size // 2)[rows]) <= MAX_ROWS:
        return 0
    count = 0
    with Path(path).open("rb") as file:
        while len(range(count)[rows]) <= MAX_ROWS + _BLOCK and (block := file.read(_BLOCK)):
            count += block.count(b"\n")
    return max(0, count - _BLOCK)  # Not every line is a row: near the limit, parsing decides.


def _require_length(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            t"it has more rows than the limit of {MAX_ROWS:,}; choose some with {Option('rows')}"
        )
