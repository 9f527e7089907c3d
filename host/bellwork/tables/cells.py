"""What the text in a cell means."""

import csv
import re
import warnings
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import zip_longest

import numpy as np

from .table import Column

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eEdD][-+−]?\d+)?")
# Nanoseconds in 64 bits reach from 1678 to 2262, and numpy lets other years wrap.
STAMP = re.compile(
    r"(?:1[7-9]|2[01])\d\d-\d\d-\d\d"
    r"(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,18})?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_SPOILT_NUMBER = re.compile(r"(?!'|\[1\]|10\^)[\W_]*\d[\W\d_]*")
_SPREADSHEET_ERROR = r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|NV|WERT!)"
_MISSING = re.compile(
    rf"(?i:[-+]?(nan|inf|infinity)|n/a|null)"
    rf"|NA|NaT|\?+|#{{3,}}|{_SPREADSHEET_ERROR}"
)
COMMENT = re.compile(rf"\s*(?!{_SPREADSHEET_ERROR}|#{{3,}}[,;\t])(#+|%+|//|```)")
_WORD = re.compile(r'"[^"]*"(?!\S)|\d{4}-\d\d-\d\d \d\d:\S+|\S+')
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

_SYMBOL = (
    "[fpnuµμmcdhkMG]?(s|m|g|A|K|V|W|J|N|Pa|Hz|Ω|[oO]hms?|F|H|T|C|S|Wb|[lL]|mol|rad|bar|B|Nm|[AW]h)"
)
_UNIT_NAME = (
    "(?i:(milli|micro|nano|kilo)?(sec(ond)?|volt|amp(ere)?|watt|met(er|re)|newton|gram|radian)s?"
    "|(deg(ree)?s? ?|[°º\ufffd] ?)[cfk]?|kelvin|celsius|hertz|min(utes?)?|h|hours?|days?|rpm|ppm"
    "|psi|mm ?hg|per|dbm?|counts?|lsb|percent"
    "|units?|sequence|samples?|a\\.u\\.|%(rh)?|10\\^-?\\d+|-+)"
)
_FACTOR = rf"({_SYMBOL}|{_UNIT_NAME})(\^?-?[1-4]|[²³])?"
UNIT = re.compile(rf"[(\[].*[)\]]|(1(e-?\d+)?[/ ])?{_FACTOR}([/*·. ]{_FACTOR}){{0,3}}|")


class Kind(Enum):
    EMPTY = auto()
    VALUE = auto()
    """A number or a time, or a failed attempt at one: anything but a name."""
    TEXT = auto()


def kind(cell: str) -> Kind:
    if not cell:
        return Kind.EMPTY
    patterns = NUMBER, STAMP, _SPOILT_NUMBER, _MISSING
    return Kind.VALUE if any(pattern.fullmatch(cell) for pattern in patterns) else Kind.TEXT


def split(line: str, separator: str) -> list[str]:
    """The cells of one line. Lines are taken singly so that a stray quote swallows no rows."""
    if separator == " ":
        return [word.strip('"') for word in _WORD.findall(line)] if line.strip(",; ") else []
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def decimal_mark(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The decimal mark that these rows show, if they show one. 1,234 alone does not."""
    numbers = [cell for row in rows for cell in row if NUMBER.fullmatch(cell)]
    certain = "".join(cell for cell in numbers if not _MAYBE_THOUSANDS.fullmatch(cell))
    if "," in certain or "." in certain:
        return max(".,", key=certain.count)
    if any("," in cell for cell in numbers):
        return "," if separator == ";" else None  # Semicolons are used where commas are taken.
    if separator == ";" and any(map(_has_grouping_points, zip_longest(*rows, fillvalue=""))):
        return None
    return "." if any("." in cell for cell in numbers) else None


def _has_grouping_points(column: Sequence[str]) -> bool:
    """No program writes 2.000 for two in a column where it writes a whole number as 950."""
    padded = any(cell.endswith("0") and _MAYBE_THOUSANDS.fullmatch(cell) for cell in column)
    return padded and any(re.fullmatch(r"-?\d{1,3}", cell) for cell in column)


def holds_stamps(cells: Iterable[str]) -> bool:
    """Whether the first cell that is a time stamp or a number is a time stamp."""
    first = next((cell for cell in cells if STAMP.fullmatch(cell) or NUMBER.fullmatch(cell)), "")
    return bool(STAMP.fullmatch(first))


def to_numbers(cells: Sequence[str], decimal: str | None = None) -> Column:
    """NaN stands for each cell that is not a number."""
    marks = {",": ".", ".": "?"} if decimal == "," else {}
    spelling = str.maketrans({"−": "-", "d": "e", "D": "e", "_": "?"} | marks)
    return _convert([cell.translate(spelling) for cell in cells], np.dtype(float), "nan")


def to_stamps(cells: Sequence[str]) -> Column:
    """Times in UTC, which is also what a stamp without a zone is taken for. NaT for the rest."""
    stamps = [c.rstrip("Z").replace(",", ".") if STAMP.fullmatch(c) else "NaT" for c in cells]
    with warnings.catch_warnings(action="ignore"):  # That numpy applies a zone and forgets it.
        return _convert(stamps, np.dtype("datetime64[ns]"), "NaT")


def explain(cell: str, stamps: bool) -> str:
    """Why a cell could not be used."""
    shown = repr(cell[:40])
    if not cell:
        return "the cell is empty"
    if stamps or re.match(r"\d+[-/:]\d+[-/:]\d|\d+\.\d+\.\d{4}|\d+ [A-Z][a-z]+ \d{4}", cell):
        return f"{shown} is not an ISO time stamp such as 2024-01-31T12:00:00"
    if _MAYBE_THOUSANDS.fullmatch(cell):
        mark = cell[-4]
        return f"{shown} may be thousands or a fraction; for a fraction, give --decimal {mark}"
    if re.fullmatch(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", cell):
        return f"{shown} has a thousands separator; save the numbers without one"
    if NUMBER.fullmatch(cell) and ("," in cell or "." in cell) and "e" not in cell.lower():
        return f"{shown} does not have the file's decimal mark (see --decimal)"
    return f"{shown} is not a finite number"


def _convert(cells: list[str], dtype: np.dtype, missing: str) -> Column:
    try:
        return np.array(cells, dtype)
    except ValueError:
        values = np.full(len(cells), missing, dtype)
    for row, cell in enumerate(cells):
        try:
            values[row] = cell or missing
        except ValueError:
            continue
    return values
