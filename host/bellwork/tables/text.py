"""Text tables, read a block of lines at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count
from string.templatelib import Template
from typing import Any

import numpy as np

from bellwork_hdl.errors import InputError, Option

from .cells import COMMENT, VALUE, decimal_mark, explain, to_column
from .dialects import Dialect, Pairs, find_dialect
from .layout import Layout, cell_at
from .parser import parse, split
from .table import Chunk, Column, Message, ReadOptions

SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 18
_HEADING_LINES = 100
_TOTALS = r'(?i:(grand )?totals?|sum):?"?'
_EMPTY_CELL = '""'
"""A row, though it looks empty: this is how an empty cell is written where it is the only one."""


class TextSource:
    """Blocks of lines as a table. If `live`, it starts on the fewest lines that show the layout."""

    def __init__(
        self, blocks: Iterator[str], options: ReadOptions, wanted: Sequence[str], live: bool = False
    ) -> None:
        self._blocks = blocks
        self._head: list[str] = []
        self._dialect: Dialect | None = None
        self._layout = layout = self._find_layout(options, wanted, live)
        self._decimal = layout.decimal
        separator = re.escape(layout.separator)
        self._blank = re.compile(rf'[\s",;{separator}]*?')
        self._totals = re.compile(rf'\s*"?{_TOTALS}\s*([\t{separator}]|$)')
        # One search of a block shows whether any line may be blank, a comment, totals or a message.
        message = (
            rf'[ "]*+[^-+.\d\s{separator}]' if 0 in layout.numeric else rf"[^\n{separator}]++$"
        )
        self._may_be_message = re.compile(message)
        odd = rf'(?![ "]*+[-\d]|\n){self._blank.pattern}(?:[\n#%/`]|{_TOTALS})'
        self._unusual = re.compile(rf"(?m)\n(?:{odd}|{message})")
        self.header = layout.header
        self.notes: dict[str, Any] = {
            "format": "text",
            "separator": layout.separator,
            "decimal": layout.decimal or ".",
            "header_line": layout.header_line,
            "data_line": layout.data_line,
            "units": layout.units,
        }

    def _find_layout(self, options: ReadOptions, wanted: Sequence[str], live: bool) -> Layout:
        top = max(options.header_line or 0, options.data_line or 0)

        def layout() -> Layout:
            near = range(max(top - _HEADING_LINES, 1), top + SAMPLE_LINES + 1)
            self._dialect = dialect = find_dialect(self._head[: near.stop])
            lines = enumerate(self._rewritten(self._head, 1), 1)
            sample = {n: line for n, line in lines if n in near or n == options.header_line}
            if not isinstance(dialect, Pairs):
                return Layout(sample, options, wanted)
            found = Layout(sample, options._replace(separator="\t", header_line=0), ())
            found.header, found.units, found.settled = [*dialect.names], [*dialect.units], True
            return found

        for block in self._blocks:
            self._head += block.split("\n")
            below = self._head[top:]
            if len(below) >= SAMPLE_LINES or sum(map(len, below)) > _SAMPLE_CHARACTERS:
                break
            if live:
                with suppress(InputError):
                    if (found := layout()).settled:
                        return found
        return layout()

    def _rewritten(self, lines: Sequence[str], start: int) -> Sequence[str]:
        return [*map(self._dialect.rewritten, lines, count(start))] if self._dialect else lines

    def extent(self, index: int) -> None:
        return None

    def chunks(self, indices: Sequence[int]) -> Iterator[Chunk]:
        line = self._layout.data_line
        for block in chain(["\n".join(self._head[line - 1 :])], self._blocks):
            text, messages = block, list[Message]()
            if self._dialect or self._unusual.search(f"\n{block}\n"):
                rows, messages = self._rows(block, line)
                text = "\n".join(_EMPTY_CELL if self._totals.match(r) else r for r in rows.values())
            if text := text.strip("\n"):
                columns = self._columns(text, indices)
                yield Chunk(columns, partial(self._fault, block, line), messages)
            elif messages:
                yield Chunk(
                    [np.zeros(0)] * len(indices), partial(self._fault, block, line), messages
                )
            line += block.count("\n") + 1

    def _rows(self, block: str, start: int) -> tuple[dict[int, str], list[Message]]:
        """The rows of a block that starts at line `start`, by line, and the messages among them."""
        lines, rows, messages = block.split("\n"), {}, []
        for number, line, row in zip(count(start), lines, self._rewritten(lines, start)):
            if self._is_row(row) and not self._is_message(row):
                rows[number] = row
            elif self._is_row(line):
                messages.append(Message(number, line.strip()))
        return rows, messages

    def _is_message(self, line: str) -> bool:
        """Words that are not shaped like a row, or the names once more. Others are a bad row."""
        layout = self._layout
        if not self._may_be_message.match(line) or self._totals.match(line):
            return False
        [cells] = split([line], layout.separator)
        values = [column for column, cell in enumerate(cells) if VALUE.fullmatch(cell)]
        if layout.separator == " ":
            has_values = 2 * len(values) >= len(cells)
        else:
            has_values = not set(values).isdisjoint(layout.numeric)
        return cells[: len(self.header)] == self.header or not (has_values or layout.fits(cells))

    def _columns(self, text: str, indices: Sequence[int]) -> list[Column]:
        """The parser converts the numbers itself, unless a row or a cell is out of order."""
        layout, width, decimal = self._layout, len(self.header), self._decimal_mark(text)
        [first] = split([text.partition("\n")[0]], layout.separator)
        floats = {*indices} & {*layout.numeric} - layout.stamps - layout.long
        types = dict.fromkeys(range(len(first)), "U1")  # The cheapest, for cells not used.
        types |= dict.fromkeys([*indices, *range(width, len(first))], "O")
        types |= dict.fromkeys(floats, "f8")
        with suppress(ValueError):
            table = parse(text, layout.separator, [(str(i), t) for i, t in types.items()], decimal)
            cells = [table[str(index)][:, 0] for index in types]
            if layout.fits(first[:width] + ["".join(extra).strip() for extra in cells[width:]]):
                return [
                    cells[i].copy()
                    if i in floats
                    else to_column(map(str.strip, cells[i]), i in layout.stamps)
                    for i in indices
                ]
        rows = split(list(filter(None, text.split("\n"))), layout.separator, decimal)
        rows = [row if layout.fits(row) else ["misfit"] * width for row in rows]
        return [to_column([cell_at(row, i) for row in rows], i in layout.stamps) for i in indices]

    def _decimal_mark(self, text: str) -> str:
        """The first rows to show a decimal mark settle it for the rest of the file."""
        separator = self._layout.separator
        comma = r'"[-+]?\d*,' if separator == "," else ","
        if self._decimal is None and ("." in text or re.search(comma, text)):
            self._decimal = decimal_mark(split(text.split("\n"), separator), separator)
        # Between semicolons, a point that has not shown itself as the mark may group thousands.
        return self._decimal or ("," if separator == ";" else ".")

    def _is_row(self, line: str) -> bool:
        """In a first column of labels, #7 is a label and not a comment."""
        if COMMENT.match(line):
            [cells] = split([line], self._layout.separator)
            return 0 not in self._layout.numeric and len(cells) == len(self.header)
        return line == _EMPTY_CELL or not self._blank.fullmatch(line)

    def _fault(self, block: str, start: int, row: int, index: int) -> Template:
        """What is wrong with a cell in a block that starts at line `start`."""
        layout, (number, line) = self._layout, [*self._rows(block, start)[0].items()][row]
        [cells] = split([line], layout.separator)
        cause = explain(cell := cell_at(cells, index), index in layout.stamps)
        doubtful = bool(cell) and not VALUE.fullmatch(cell) and index in layout.numeric
        if self._totals.match(line):
            cause = t"the row holds totals; leave it out with {Option('rows')}"
        elif not layout.fits(cells):
            cause = f"expected {len(self.header)} cells in the row, found {len(cells)}"
            doubtful = True
        if doubtful and number == layout.data_line:
            cause = t"{cause}; if that line is no data row, give {Option('data_line', number + 1)}"
        return t"(line {number}), column {self.header[index]!r}: {cause}"
