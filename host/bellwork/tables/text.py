"""Text tables, read a block of lines at a time."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from bellwork_hdl.errors import InputError

from .cells import (
    COMMENT,
    Kind,
    decimal_mark,
    explain,
    holds_stamps,
    kind,
    split,
    to_numbers,
    to_stamps,
)
from .layout import Layout, find_layout
from .table import Chunk, Column, ReadOptions

MAX_LINE = 1 << 17
SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 18
_EAGER_LINES = 200
_MOST_LINES_IN_A_CELL = 20
_TOTALS = re.compile(r'\s*"?((grand )?totals?|sum):?"?\s*([,;|\s]|$)', re.IGNORECASE)
_OPENS_CELL = re.compile(r'(^|[,;\t])"[^"]+(""[^"]*)*$')
_CLOSES_CELL = re.compile(r'([^"]|"")*(?<![,;\t])"([,;\t]|$)')


def decode_lines(blocks: Iterable[bytes], encoding: str) -> Iterator[list[str]]:
    """The whole lines of each block, as soon as it comes."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
    rest = ""
    for block in blocks:
        text = rest + decoder.decode(block)
        if "\0" in text:
            raise InputError("it is neither text nor a known format (see --encoding)")
        *lines, rest = text.replace("\ufeff", "").split("\n")
        held = _join_cells(lines) if '"' in text else 0
        rest = "\n".join([*lines[len(lines) - held :], rest])
        if max(map(len, [rest, *lines])) > MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
        yield lines[: len(lines) - held]
    lines = (rest + decoder.decode(b"", True)).split("\n")
    _join_cells(lines)
    yield lines


def _join_cells(lines: list[str]) -> int:
    """Put each quoted cell of several lines on its last, and say how many lines await more."""
    for start, line in enumerate(lines):
        if line.count('"') % 2 and _OPENS_CELL.search(line):
            for end in range(start + 1, start + _MOST_LINES_IN_A_CELL):
                if end == len(lines):
                    return end - start
                if '"' in lines[end].replace('""', ""):
                    if _CLOSES_CELL.match(lines[end]):
                        joined = " ".join(lines[start : end + 1])
                        # Empty lines keep the numbering.
                        lines[start : end + 1] = [*[""] * (end - start), joined]
                    break
    return 0


class TextSource:
    """`eager` starts on the fewest lines that show the layout, for rows that come slowly."""

    def __init__(
        self,
        blocks: Iterator[list[str]],
        options: ReadOptions,
        wanted: Sequence[str],
        eager: bool = False,
    ) -> None:
        self._blocks = blocks
        self._head: list[str] = []
        self._layout = layout = self._find_layout(options, wanted, eager)
        self._decimal = layout.decimal
        self._stamps: dict[int, bool] = {}
        self.header = layout.header
        self.notes: dict[str, Any] = {
            "format": "text",
            "separator": layout.separator,
            "decimal": layout.decimal or ".",
            "header_line": layout.header_line,
            "data_line": layout.data_line,
            "units": layout.units,
        }

    def _find_layout(self, options: ReadOptions, wanted: Sequence[str], eager: bool) -> Layout:
        top = max(options.header_line or 0, options.data_line or 0)
        for lines in self._blocks:
            self._head += lines
            sample = self._head[top : top + SAMPLE_LINES]
            if len(sample) == SAMPLE_LINES or sum(map(len, sample)) > _SAMPLE_CHARACTERS:
                break
            if eager and lines and len(sample) < _EAGER_LINES:
                with suppress(InputError):
                    if (layout := find_layout(self._head, options, wanted)).certain:
                        return layout
        return find_layout(self._head[: top + SAMPLE_LINES], options, wanted)

    def extent(self, index: int) -> None:
        return None

    def chunks(self, indices: Sequence[int]) -> Iterator[Chunk]:
        first = self._layout.data_line
        for lines in chain([self._head[first - 1 :]], self._blocks):
            if any(lines) and (chunk := self._chunk(lines, first, indices)):
                yield chunk
            first += len(lines)

    def _chunk(self, lines: list[str], first: int, indices: Sequence[int]) -> Chunk | None:
        rows = cache(lambda: list(self._rows(lines)))
        columns = self._parse_regular(lines, indices)
        if columns is None:
            if not rows():
                return None
            columns = self._parse_any([cells for _, cells in rows()], indices)

        def fault(row: int, index: int) -> str:
            place, cells = rows()[row]
            cell = cells[index] if index < len(cells) else ""
            cause = self._misfit(cells) or explain(cell, self._stamps.get(index, False))
            worded = kind(cell) is Kind.TEXT and index in self._layout.numeric
            if first + place == self._layout.data_line and (worded or self._misfit(cells)):
                cause += f"; if that line is no data row, give --data-line {first + place + 1}"
            return f"(line {first + place}), column {self.header[index]!r}: {cause}"

        return Chunk(columns, fault)

    def _parse_regular(self, lines: list[str], indices: Sequence[int]) -> list[Column] | None:
        """numpy's parser, several times as fast, for blocks in which no row needs a closer look."""
        separator, text = self._layout.separator, "\n".join(lines)
        if "#" in text or "%" in text or "//" in text:
            lines = [line for line in lines if not self._is_comment(line)]
        lines = list(filter(None, lines))
        if not lines or any(map(_TOTALS.match, lines[-4:])):
            return None
        cells = split(lines[0], separator)
        if not any(cells) or self._misfit(cells) or max(indices) >= len(cells):
            return None
        if self._decimal is None and "." in text:
            return None
        stamps = [i for i in indices if self._stamps.get(i, holds_stamps([cells[i]]))]
        if self._decimal == ",":
            if separator == "," or stamps:
                return None
            lines = "\n".join(lines).replace(".", "?").replace(",", ".").split("\n")
        # With a field for every cell, a row that has more or fewer is noticed.
        extra = range(len(self.header), len(cells))
        types = dict.fromkeys(indices, "f8") | dict.fromkeys([*stamps, *extra], "O")
        dtype = np.dtype([(str(index), types.get(index, "U1")) for index in range(len(cells))])
        try:
            delimiter = None if separator == " " else separator
            rows = np.loadtxt(lines, dtype, None, delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        if len(rows) != len(lines) or any("".join(rows[str(index)]).strip() for index in extra):
            return None
        columns = [
            to_stamps(list(map(str.strip, rows[str(i)]))) if i in stamps else rows[str(i)].copy()
            for i in indices
        ]
        if not all(np.isfinite(column).all() for column in columns):
            return None
        self._stamps |= {index: index in stamps for index in indices}
        return columns

    def _parse_any(self, rows: list[list[str]], indices: Sequence[int]) -> list[Column]:
        if self._decimal is None:
            self._decimal = decimal_mark(rows, self._layout.separator)
        # Between semicolons, a point that has not shown itself as the mark may group thousands.
        decimal = self._decimal or ("," if self._layout.separator == ";" else None)
        rows = [[] if self._misfit(row) else row for row in rows]
        columns = []
        for index in indices:
            cells = [row[index] if index < len(row) else "" for row in rows]
            if index not in self._stamps:
                self._stamps[index] = holds_stamps(cells)
            stamps = self._stamps[index]
            columns.append(to_stamps(cells) if stamps else to_numbers(cells, decimal))
        return columns

    def _rows(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        for place, line in enumerate(lines):
            cells = split(line, self._layout.separator)
            # A lone "" is how an empty cell is written where it is the only one.
            if (any(cells) or line == '""') and not self._is_comment(line):
                yield place, cells

    def _is_comment(self, line: str) -> bool:
        """In a first column of labels, #7 is a label."""
        layout = self._layout
        return bool(COMMENT.match(line)) and (
            0 in layout.numeric or len(split(line, layout.separator)) != len(self.header)
        )

    def _misfit(self, cells: list[str]) -> str | None:
        """Why no cell of a row can be trusted, if that is so."""
        layout, width = self._layout, len(self.header)
        if cells and _TOTALS.fullmatch(cells[0]):
            return "the row holds totals; leave it out with --rows"
        if layout.separator == " ":
            fits = len(cells) == width
        else:
            spills = len(cells) > layout.cells and any(cells[width:])
            fits = len(cells) > layout.numeric[-1] and not spills
        return None if fits else f"expected {width} cells in the row, found {len(cells)}"
