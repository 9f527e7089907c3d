"""Text whose lines are not plain cells of decimal numbers. A dialect rewrites each line as such."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from .cells import COMMENT, NUMBER

_BASES = {"hex": 16, "hexadecimal": 16, "octal": 8, "binary": 2}
_DECIMAL = ("signed", "unsigned", "decimal", "ascii", "real")
_RADIX_LABEL = re.compile(r"(?i)^\W*radix\W*")

_PAIR = re.compile(
    r"(?<![\w:.-])(?P<name>[^\W\d][^:=,;|\t]*?)\s*[:=]\s*(?P<value>(?:[^\s,;|]|(?<=\d),(?=\d))+)"
    r"(?: (?P<unit>[^\s\d,;|:=][^\s,;|:=]*)(?=\s*(?:[,;|\t]|$)| +[^\s:=]+\s*[:=]))?"
)
_PUNCTUATION = str.maketrans('{}"', "   ")
_VOTING_LINES = 100
_LONGEST_LINE_OF_PAIRS = 2000


@dataclass(frozen=True)
class Radices:
    """A line under the names gives each column's radix, as a logic analyser writes it."""

    line: int
    separator: str
    bases: Sequence[int | None]

    @classmethod
    def find(cls, lines: Sequence[str]) -> Self | None:
        for number, line in enumerate(lines[1:_VOTING_LINES], 2):
            words = re.split(r"\s*([,;\t])\s*", _RADIX_LABEL.sub("", line).strip().lower())
            if all(word.strip('"') in (*_BASES, *_DECIMAL) for word in words[::2]):
                bases = [_BASES.get(word.strip('"')) for word in words[::2]]
                return cls(number, words[1] if words[1:] else ",", bases)
        return None

    def rewritten(self, line: str, number: int) -> str:
        if number <= self.line or COMMENT.match(line):
            return "" if number == self.line else line
        cells = line.split(self.separator)
        return self.separator.join(
            [*map(_decimal, cells, self.bases, strict=False), *cells[len(self.bases) :]]
        )


@dataclass(frozen=True)
class Pairs:
    """Each row is `name: value` or `name=value` pairs, as a program prints to a serial port."""

    names: Sequence[str]
    units: Sequence[str]

    @classmethod
    def find(cls, lines: Sequence[str]) -> Self | None:
        """If most lines with digits have the same names, and no number stands apart from them."""
        lines = [line for line in lines if re.search(r"\d", line) and not COMMENT.match(line)]
        rows = [_pairs(line) for line in lines[-_VOTING_LINES:] if _is_pairs_alone(line)]
        votes = Counter(tuple((name, unit) for name, (_, unit) in row.items()) for row in rows)
        for columns, _ in votes.most_common(1):
            names, units = zip(*columns, strict=True)
            if 2 * sum(tuple(row) == names for row in rows) > max(2, len(lines[-_VOTING_LINES:])):
                return cls(names, units)
        return None

    def rewritten(self, line: str, number: int) -> str:
        """A value in another unit keeps it, so that it is refused."""
        pairs = _pairs(line)
        if COMMENT.match(line) or pairs.keys().isdisjoint(self.names):
            return ""
        cells = []
        for name, usual in zip(self.names, self.units, strict=True):
            value, unit = pairs.get(name, ("nan", usual))
            cells.append(value if unit == usual else value + unit)
        return "\t".join(cells)


type Dialect = Radices | Pairs


def find_dialect(lines: Sequence[str]) -> Dialect | None:
    return Radices.find(lines) or Pairs.find(lines)


def _decimal(cell: str, base: int | None) -> str:
    try:
        return str(int(cell.strip(' "'), base)) if base and cell.strip() else cell
    except ValueError:
        return f"{cell} in base {base}"


def _pairs(line: str) -> dict[str, tuple[str, str]]:
    """The value and the unit of each name."""
    pairs = {}
    for pair in _PAIR.finditer(line[:_LONGEST_LINE_OF_PAIRS].translate(_PUNCTUATION)):
        number, value = NUMBER.match(pair["value"]), pair["value"]
        if number and not re.search(r"^[.:/-]?\d|^[xX]", value[number.end() :]):
            pairs[pair["name"]] = number[0], value[number.end() :] + (pair["unit"] or "")
        else:
            pairs[pair["name"]] = value, ""
    return pairs


def _is_pairs_alone(line: str) -> bool:
    if not any(NUMBER.fullmatch(value) for value, _ in _pairs(line).values()):
        return False
    rest = _PAIR.sub("", line[:_LONGEST_LINE_OF_PAIRS].translate(_PUNCTUATION))
    return not any(map(NUMBER.fullmatch, re.split(r"[\s,;|]+", rest)))
