"""Finding the table in the first lines of a text file, by five rules.

1. The separator is the one that leaves most digits in numbers.
2. The typical row has the commonest pattern of values and text.
3. The data extend upwards from it, over each line with a value where it has one.
4. The header is the nearest line above that names those columns, unless that line is units, a
   partial heading or a damaged row, directly under another such line.
   A line with the names asked for comes first.
5. The lines between the header and the data are units and other headings, up to the first damaged
   row.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from bellwork_hdl.errors import InputError, Option

from .cells import (
    COMMENT,
    NUMBER,
    STAMP,
    UNIT,
    VALUE,
    decimal_mark,
    holds_long_integers,
    holds_stamps,
)
from .parser import split
from .table import ReadOptions, find_column, require_width

_SEPARATORS = "\t;,| "
_RULER = re.compile(r"[-=_*+|`\s]{3,}")
_READING = re.compile(r"^\W*\d[^/]*$|\d\.\d")
_NO_TEXT_WEIGHT = 8  # So that a short table outweighs the `name, value` lines above it.
_VOTING_LINES = 100
_HEADER_CANDIDATES = 4
_SETTLING_ROWS = 32


class _Line:
    """`values` and `words` are the columns that hold each, and `width` is the last in use."""

    def __init__(self, number: int, text: str, cells: list[str]) -> None:
        self.number, self.text, self.cells, self.width = number, text, cells, _width(cells)
        self.comment = COMMENT.match(text)
        self.values = frozenset(c for c, cell in enumerate(cells) if VALUE.fullmatch(cell))
        self.words = frozenset(c for c, cell in enumerate(cells) if cell) - self.values


class Layout:
    """Where the table is and how it is written. Lines are counted from 1, and columns from 0.

    numeric: the columns that hold values in the typical row.
    stamps: the columns that hold time stamps.
    long: those that hold integers too long for a float.
    settled: whether further lines are unlikely to change any of this.
    """

    def __init__(self, texts: dict[int, str], options: ReadOptions, wanted: Sequence[str]) -> None:
        top = max((options.data_line or 1) - 1, options.header_line or 0)
        below = [text for number, text in texts.items() if number > top]
        self.separator = options.separator or _find_separator(below, options.decimal)
        cells = split(list(texts.values()), self.separator)
        lines = [ln for ln in map(_Line, texts, texts.values(), cells, strict=True) if ln.width]
        body = [line for line in lines if line.number > top and not line.comment]
        patterns = Counter((line.values, line.words) for line in body if line.values)
        if not patterns:
            raise InputError("it has no rows of numbers" if lines else "it is empty")
        typical = max(body, key=lambda line: patterns[line.values, line.words] * _weight(line))
        self._typical, self.numeric = typical, sorted(typical.values)
        self._wanted = [column for column in wanted if not column.startswith("@")]

        rising = takewhile(self._is_data, reversed(body[: body.index(typical) + 1]))
        first = body[0] if options.data_line else list(rising)[-1]
        above = [line for line in lines[: lines.index(first)] if not _RULER.fullmatch(line.text)]
        if options.header_line is None:
            header = self._find_header(above, None if options.data_line else first)
        else:
            header = self._given_header(lines, options.header_line)
        between = [ln for ln in body if header and ln.number > header.number and ln in above]
        units = list(takewhile(self._may_be_units, between))
        units += takewhile(self._is_partial, between[len(units) :])
        self.header_line = header.number if header else None
        self.data_line = max([*between, first][len(units)].number, (self.header_line or 0) + 1)

        names = self._names(header) if header else []
        require_width(width := max(typical.width, _width(names)))
        self.header = [cell_at(names, column) or f"@{column + 1}" for column in range(width)]
        self.units = [cell_at(units[0].cells, column) if units else "" for column in range(width)]
        self._most_cells = len(names or typical.cells)
        rows = [line.cells for line in body if line.number >= self.data_line]
        self.decimal = options.decimal or decimal_mark(rows, self.separator)
        rows = list(filter(self.fits, rows))
        self.stamps = {c for c in range(width) if holds_stamps(cell_at(row, c) for row in rows)}
        self.long = {
            c for c in range(width) if holds_long_integers(cell_at(row, c) for row in rows)
        }
        self.settled = not typical.words or len(rows) >= _SETTLING_ROWS or self._has_wanted(names)

    def fits(self, row: list[str]) -> bool:
        """Whether a row has neither a cell too many nor too few. Other columns may end early."""
        if self.separator == " ":
            return len(row) == len(self.header)
        spills = len(row) > self._most_cells and any(row[len(self.header) :])
        return len(row) > self.numeric[-1] and not spills

    def _is_data(self, line: _Line) -> bool:
        return bool(line.values & self._typical.values) or not line.words

    def _given_header(self, lines: list[_Line], number: int) -> _Line | None:
        header = next((line for line in lines if line.number == number), None)
        if number and not header:
            raise InputError(t"{Option('header_line', number)}: that line is empty")
        if header and self.separator == " " and len(self._names(header)) != self._typical.width:
            raise InputError(f"line {number} does not hold {self._typical.width} names")
        return header

    def _find_header(self, above: list[_Line], first: _Line | None) -> _Line | None:
        """`first` is the first data row, unless the user has said that it is one."""
        plain = [line for line in reversed(above) if not line.comment][:_HEADER_CANDIDATES]
        comments = [line for line in reversed(above) if line.comment][:_HEADER_CANDIDATES]
        candidates = list(filter(self._names_columns, plain + comments))
        doubtful = [first] if first and first.words & self._typical.values else []
        for line in candidates + doubtful:
            if self._has_wanted(self._names(line)):
                return line
        if plain and plain[0] not in candidates and not self._is_units(plain[0]):
            self._refuse_too_few_names(plain[0])
        if candidates:
            nearest, *higher = candidates
            under_two = higher[1:] and higher[1].number == nearest.number - 2
            if under_two and self._is_partial(nearest) and self._may_be_units(higher[0]):
                return higher[1]
            return higher[0] if higher and self._is_subheading(nearest, higher[0]) else nearest
        if first and (doubtful or (0 in self.numeric and not first.cells[0])):
            raise InputError(
                t"line {first.number} ({first.text[:60]!r}) may be names, a title or a row with a "
                t"bad cell: give {Option('header_line', first.number)}, "
                t"{Option('data_line', first.number + 1)} or {Option('header_line', 0)}"
            )
        return None

    def _names(self, line: _Line) -> list[str]:
        """A line read as names. Where they may hold spaces, it is cut to fit the typical row."""
        text = line.text[line.comment.end() :] if line.comment else line.text
        [names] = split([text], self.separator)
        loose = self.separator not in text and (line.comment or self.separator == "\t")
        if self.separator == " " or loose:
            cuts = (
                *split([re.sub(r"^\s*\S+:\s", "", text)], " "),  # Data: x y
                re.split(r"\s{2,}|\s*[,\t]\s*", text.strip()),  # flow in  flow out
                re.findall(r"\S+(?: [(\[]\S*)?", text),  # x (s) y (V)
                [text.strip()],
            )
            names = next((cut for cut in cuts if len(cut) == self._typical.width), names)
        # Without the apostrophe that disarms a formula, and without terminal control codes.
        return [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", re.sub(r"^'(?=[-=+@])", "", n)) for n in names]

    def _names_columns(self, line: _Line) -> bool:
        names = self._names(line)
        if self.separator == " " or line.comment:
            fits = _width(names) == self._typical.width
        else:
            fits = len(names) > self.numeric[-1] and any(names[c] for c in self.numeric)
        return fits and not all(map(VALUE.fullmatch, filter(None, names)))

    def _has_wanted(self, names: list[str]) -> bool:
        with suppress(InputError):
            return bool([find_column(names, column) for column in self._wanted])
        return False

    def _is_subheading(self, line: _Line, upper: _Line) -> bool:
        """Whether a line is units or a damaged row under `upper`, and not names under a title."""
        if upper.number != line.number - 1 or upper.width < self._typical.width:
            return False
        if upper.comment:
            return self._is_units(line)
        names = self._names(line)
        words = [names[column] for column in self.numeric]
        units = 2 * sum(bool(UNIT.fullmatch(word)) for word in words) > len(words)
        damaged = len(set(words)) == 1 or all(map(_READING.search, words))
        # Any single name is one word, so then the line above must fit the table exactly.
        return units or (damaged and (len(words) > 1 or upper.width == self._typical.width))

    def _is_partial(self, line: _Line) -> bool:
        """Words for some columns and none for the first, such as how each was averaged."""
        words = [cell_at(line.cells, column) for column in self.numeric]
        return (
            not (line.values or line.cells[0] or any(map(_READING.search, words)))
            and len(words) > 2
        )

    def _is_units(self, line: _Line) -> bool:
        """Known units and nothing else. A lone dash is more likely a missing value."""
        words = [word for column in self.numeric if (word := cell_at(line.cells, column))]
        return all(map(UNIT.fullmatch, words)) and (
            len(words) > 1 or any("".join(words).strip("-"))
        )

    def _may_be_units(self, line: _Line) -> bool:
        """Unknown units pass too, if they differ and none is a reading such as 1.5V."""
        words = [cell_at(line.cells, column) for column in self.numeric]
        different = all(words) and len(set(words)) > 1 and not any(map(_READING.search, words))
        return different or self._is_units(line)

    def _refuse_too_few_names(self, line: _Line) -> None:
        """One name is a title, unless the rows could be one column with decimal commas."""
        row = self._typical
        halved = self.separator == "," and "." not in row.text
        if (line.width > 1 and self.separator != " ") or (halved and row.width == 2):
            hint = t"; decimal commas need quotes, or {Option('decimal', ',')} in a single column"
            raise InputError(
                t"line {line.number} names {line.width} of the {row.width} cells in line "
                t"{row.number}: give {Option('header_line', line.number)} if they are the first, "
                t"or {Option('header_line', 0)} to go without names{hint if halved else ''}"
            )


def _find_separator(texts: Sequence[str], decimal: str | None) -> str:
    """Each line votes. A space wins over a mark only if it leaves nothing but numbers."""
    texts = [text for text in texts if re.search(r"\d", text) and not COMMENT.match(text)]
    texts = texts[-_VOTING_LINES:]
    votes: Counter[str] = Counter()
    for text, *cuts in zip(texts, *(split(texts, mark) for mark in _SEPARATORS), strict=True):
        best, most, weight = " ", 0, 0
        for separator, cells in zip(_SEPARATORS, cuts, strict=True):
            values = [cell for cell in cells if NUMBER.fullmatch(cell) or STAMP.fullmatch(cell)]
            clean = len(values) == sum(map(bool, cells))
            if separator == " ":
                possible = clean or best == " "
            else:
                possible = len(cells) > 1 and (separator != decimal or '"' in text)
            if possible and (digits := sum(map(str.isdigit, "".join(values)))) > most:
                best, most, weight = separator, digits, _NO_TEXT_WEIGHT if clean else 1
        votes[best] += weight
    return max(_SEPARATORS, key=lambda separator: (votes[separator], separator == ","))


def _weight(line: _Line) -> int:
    return len(line.values) * (1 if line.words else _NO_TEXT_WEIGHT)


def _width(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def cell_at(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""
