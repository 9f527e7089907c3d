"""Finding the table in the first lines of a text file.

The commonest pattern of values and text in a line marks the data. From its first occurrence the
data extend upwards over every line with a value in the same columns, so that a damaged first row
stays a row. The names are in one of the lines above.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from bellwork_hdl.errors import InputError

from .cells import COMMENT, NUMBER, STAMP, UNIT, Kind, decimal_mark, kind, split
from .table import ReadOptions, find_column, require_width

SEPARATORS = "\t;,| "
_RULE = re.compile(r"[-=_*+|`\s]{3,}")
_READING = re.compile(r"^\W*\d[^/]*$|\d\.\d")
_VOTERS = 100
_HEADER_DEPTH = 4
_HEADER_REACH = 100
_ENOUGH_ROWS = 32


@dataclass(frozen=True)
class Layout:
    """Lines are counted from 1.

    numeric: the columns that hold values in a typical row.
    cells: how many cells a row may have, if those past the last column are to be ignored.
    certain: whether further lines are unlikely to change any of this.
    """

    separator: str
    decimal: str | None
    header: list[str]
    units: list[str]
    header_line: int | None
    data_line: int
    numeric: list[int]
    cells: int
    certain: bool


class _Row(NamedTuple):
    line: int
    text: str
    cells: list[str]
    kinds: tuple[Kind, ...]

    def has(self, wanted: Kind, columns: Sequence[int]) -> bool:
        return any(self.kinds[column] is wanted for column in columns if column < len(self.kinds))


def find_layout(lines: Sequence[str], options: ReadOptions, wanted: Sequence[str]) -> Layout:
    """`wanted` are the columns asked for, which tell a line of names from other text."""
    top = max((options.data_line or 1) - 1, options.header_line or 0)
    separator = options.separator or _find_separator(lines[top:], options.decimal)
    numbered = enumerate(lines, 1)
    rows = [
        _row(n, text, separator)
        for n, text in numbered
        if n > top - _HEADER_REACH or n == options.header_line
    ]
    rows = [row for row in rows if row.kinds]
    body = [row for row in rows if row.line > top and not COMMENT.match(row.text)]
    patterns = Counter(row.kinds for row in body if Kind.VALUE in row.kinds)
    if not patterns:
        raise InputError("it has no rows of numbers" if rows else "it is empty")
    pattern = max(patterns, key=lambda kinds: patterns[kinds] * _weight(kinds))
    numeric = [column for column, found in enumerate(pattern) if found is Kind.VALUE]
    start = next(place for place, row in enumerate(body) if row.kinds == pattern)
    typical = body[start]
    while start and (options.data_line or _is_data(body[start - 1], numeric)):
        start -= 1

    finder = _HeaderFinder(separator, len(pattern), numeric, wanted)
    data_line = body[start].line
    above = [row for row in rows if row.line < data_line and not _RULE.fullmatch(row.text)]
    if options.header_line is None:
        header = finder.find(above, None if options.data_line else body[start], typical)
    else:
        header = next((row for row in rows if row.line == options.header_line), None)
        if options.header_line and not header:
            raise InputError(f"--header-line {options.header_line}: that line is empty")
    names = finder.names(header) if header else []
    if options.header_line and separator == " " and len(names) != len(pattern):
        raise InputError(f"line {options.header_line} does not hold {len(pattern)} names")

    units: list[str] = []
    if header:
        for row in (row for row in body if header.line < row.line < data_line):
            if _RULE.fullmatch(row.text):
                continue
            if not finder.may_be_units(row):
                data_line = row.line
                break
            units = units or row.cells
        data_line = max(data_line, header.line + 1)

    width = max(len(pattern), len(_trimmed(names)))
    require_width(width)
    numbers = [row.cells for row in body if row.line >= data_line]
    return Layout(
        separator,
        options.decimal or decimal_mark(numbers, separator),
        [_name(name) or f"@{place + 1}" for place, name in enumerate(_padded(names, width))],
        _padded(units, width),
        header.line if header else None,
        data_line,
        numeric,
        len(names if header else typical.cells),
        Kind.TEXT not in pattern
        or patterns[pattern] >= _ENOUGH_ROWS
        or (header is not None and finder.has_wanted(header)),
    )


class _HeaderFinder:
    def __init__(
        self, separator: str, width: int, numeric: list[int], wanted: Sequence[str]
    ) -> None:
        self.separator, self.width, self.numeric = separator, width, numeric
        self.wanted = [column for column in wanted if not column.startswith("@")]

    def find(self, above: list[_Row], first: _Row | None, typical: _Row) -> _Row | None:
        """The line of names. `first` is the first data row, unless the user has vouched for it."""
        plain = [row for row in above if not COMMENT.match(row.text)][-_HEADER_DEPTH:]
        comments = [row for row in above if COMMENT.match(row.text)][-_HEADER_DEPTH:]
        fitting = [row for row in [*plain[::-1], *comments[::-1]] if self.fits(row)]
        doubtful = [first] if first and first.has(Kind.TEXT, self.numeric) else []
        if named := next(filter(self.has_wanted, fitting + doubtful), None):
            return named
        if plain and not self.fits(plain[-1]) and not self.is_units(plain[-1]):
            self._refuse_too_few_names(plain[-1], typical)
        if fitting:
            return fitting[1] if fitting[1:] and self._heads(*fitting[1::-1]) else fitting[0]
        if first and (doubtful or (0 in self.numeric and first.kinds[0] is Kind.EMPTY)):
            raise InputError(
                f"line {first.line} ({first.text[:60]!r}) may be names, a title or a row with a "
                f"bad cell: give --header-line {first.line}, --data-line {first.line + 1} "
                "or --header-line 0"
            )
        return None

    def names(self, row: _Row) -> list[str]:
        comment = COMMENT.match(row.text)
        text = row.text[comment.end() :] if comment else row.text
        cells = split(text, self.separator)
        if self.separator == " " or (
            self.separator not in text and (comment or self.separator == "\t")
        ):
            words = split(text, " ")
            ways = (
                words[1:] if words and words[0].endswith(":") else words,  # "Data: y x"
                re.split(r"\s{2,}|\s*[,\t]\s*", text.strip()),
                re.findall(r"\S+(?: [(\[][^\s]*)?", text),
                [text.strip()],
            )
            return next((way for way in ways if len(way) == self.width), cells)
        return cells

    def fits(self, row: _Row) -> bool:
        names = self.names(row)
        if Kind.TEXT not in map(kind, names):
            return False
        if self.separator == " " or COMMENT.match(row.text):
            return len(_trimmed(names)) == self.width
        return len(names) > self.numeric[-1] and any(names[column] for column in self.numeric)

    def has_wanted(self, row: _Row) -> bool:
        with suppress(InputError):
            names = [_name(cell) for cell in self.names(row)]
            return bool([find_column(names, column) for column in self.wanted])
        return False

    def is_units(self, row: _Row) -> bool:
        cells = [_padded(row.cells, self.width)[column] for column in self.numeric]
        marked = sum(map(bool, cells)) > 1 or "".join(cells).strip("-")
        return bool(marked) and all(map(UNIT.fullmatch, cells))

    def may_be_units(self, row: _Row) -> bool:
        """Units that are not known pass too, if no cell could be a reading gone wrong."""
        cells = [_padded(row.cells, self.width)[column] for column in self.numeric]
        words = all(cell and not _READING.search(cell) for cell in cells)
        return self.is_units(row) or (words and len(set(cells)) > 1)

    def _heads(self, upper: _Row, lower: _Row) -> bool:
        """Whether `lower` is units or a bad row, and not names under a title or a setting."""
        cells = _padded(upper.cells, self.width)
        if upper.line != lower.line - 1 or not all(cells[c] for c in self.numeric if c):
            return False
        if COMMENT.match(upper.text) and not self.is_units(lower):
            return False
        names = [_padded(self.names(lower), self.width)[column] for column in self.numeric]
        if len(names) == 1:
            return self.is_units(lower) or len(upper.kinds) == self.width
        mostly_units = 2 * sum(bool(UNIT.fullmatch(name)) for name in names) > len(names)
        return mostly_units or len(set(names)) == 1 or all(map(_READING.search, names))

    def _refuse_too_few_names(self, row: _Row, typical: _Row) -> None:
        count = len(row.kinds)
        halves = self.separator == "," and not any("." in cell for cell in typical.cells)
        if halves and count == 1 and self.width == 2:
            raise InputError(
                f"line {row.line} has one name, and the rows have a comma: give --decimal , for "
                "one column of decimal commas, or --header-line 0 for two columns"
            )
        if count > 1 and self.separator != " ":
            raise InputError(
                f"line {row.line} has {count} names, and line {typical.line} has {self.width} "
                f"cells: give --header-line {row.line} if they name the first {count} columns, "
                "or --header-line 0 to go without names"
                + ("; decimal commas need quotes or another separator" if halves else "")
            )


def _find_separator(lines: Sequence[str], decimal: str | None) -> str:
    """Each line votes for the separator that leaves most of its digits in whole numbers."""
    votes: Counter[str] = Counter()
    for line in [line for line in lines if re.search(r"\d", line)][-_VOTERS:]:
        best, digits, weight = " ", 0, 0
        for separator in "" if COMMENT.match(line) else SEPARATORS:
            cells = split(line, separator)
            values = [cell for cell in cells if NUMBER.fullmatch(cell) or STAMP.fullmatch(cell)]
            clean = len(values) == sum(map(bool, cells))
            if separator == " ":
                possible = clean or best == " "
            else:
                possible = len(cells) > 1 and (separator != decimal or '"' in line)
            if possible and (found := sum(map(str.isdigit, "".join(values)))) > digits:
                best, digits, weight = separator, found, 8 if clean else 1
        votes[best] += weight
    return max(SEPARATORS, key=lambda separator: (votes[separator], separator == ","))


def _row(line: int, text: str, separator: str) -> _Row:
    cells = split(text, separator)
    return _Row(line, text, cells, tuple(map(kind, _trimmed(cells))))


def _weight(kinds: tuple[Kind, ...]) -> int:
    """So that a short table outweighs the `name, value` lines above it."""
    return kinds.count(Kind.VALUE) * (1 if Kind.TEXT in kinds else 8)


def _is_data(row: _Row, numeric: list[int]) -> bool:
    return row.has(Kind.VALUE, numeric) or Kind.TEXT not in row.kinds


def _name(cell: str) -> str:
    """Undoes what keeps a name from being a formula, and leaves nothing a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", re.sub(r"^'(?=[-=+@])", "", cell))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def _padded(cells: list[str], width: int) -> list[str]:
    return [*cells, *[""] * width][:width]
