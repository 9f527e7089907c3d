"""What the text in a cell means."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from string.templatelib import Template

import numpy as np

from bellwork_hdl.errors import Option

from .table import Column

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eEdD][-+−]?\d+)?")
# Nanoseconds in 64 bits reach from 1678 to 2262, and numpy lets other years wrap.
STAMP = re.compile(
    r"(?:1[7-9]|2[01])\d\d-\d\d-\d\d"
    r"(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,18})?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_SPREADSHEET_ERROR = r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|NV|WERT!)"
_MISSING = rf"(?i:[-+]?(nan|inf|infinity)|n/a|null)|NA|NaT|\?+|#{{3,}}|{_SPREADSHEET_ERROR}"
_EMPTY = re.compile(rf"{_MISSING}|None|-*")
_PREFIXED = re.compile(r"[-+]?0[xX][\da-fA-F]{1,16}")
_DIGITS_AND_MARKS = r"(?!'|\[1\]|10\^)[\W_]*\d[\W\d_]*"
VALUE = re.compile(
    "|".join([NUMBER.pattern, STAMP.pattern, _PREFIXED.pattern, _DIGITS_AND_MARKS, _MISSING])
)
"""A number or a time stamp, even a malformed one, or a mark for a missing value."""
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_FLOAT_SPELLING = str.maketrans("−dD_", "-ee?")
COMMENT = re.compile(rf"\s*(?!{_SPREADSHEET_ERROR}|#{{3,}}[,;\t])(#+|%+|//|```)")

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


def decimal_mark(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The decimal mark that these rows show, if they show one. 1,234 alone does not."""
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    numbers = list(filter(NUMBER.fullmatch, marked))
    if certain := "".join(cell for cell in numbers if not _MAYBE_THOUSANDS.fullmatch(cell)):
        return max(".,", key=certain.count)
    if any("," in cell for cell in numbers):
        return "," if separator == ";" else None  # Semicolons are used where commas are taken.
    grouped = separator == ";" and any(map(_has_grouping_points, zip_longest(*rows, fillvalue="")))
    return "." if numbers and not grouped else None


def _has_grouping_points(column: Sequence[str]) -> bool:
    """No program writes 2.000 for two in a column where it writes a whole number as 950."""
    padded = any(cell.endswith("0") and _MAYBE_THOUSANDS.fullmatch(cell) for cell in column)
    return padded and any(re.fullmatch(r"-?\d{1,3}", cell) for cell in column)


def holds_stamps(cells: Iterable[str]) -> bool:
    """Whether the first cell that is a time stamp or a number is a time stamp."""
    first = next((cell for cell in cells if STAMP.fullmatch(cell) or NUMBER.fullmatch(cell)), "")
    return bool(STAMP.fullmatch(first))


def holds_long_integers(cells: Iterable[str]) -> bool:
    """Whether the first cell is one that a float would round, such as nanoseconds since 1970."""
    return bool(re.fullmatch(r"[0-8]?\d{16,18}", next(iter(cells), ""), re.ASCII))


def to_column(cells: Iterable[str], stamps: bool) -> Column:
    """Numbers, or times in UTC, with NaT for each cell that is none.

    Among numbers, an empty cell or a mark for one is NaN, and any other text is infinite.
    """
    cells = list(cells)
    if holds_long_integers(cells):
        with suppress(ValueError, OverflowError):
            return np.array(cells, np.int64)
    if stamps:
        texts = [c.rstrip("Z").replace(",", ".") if STAMP.fullmatch(c) else "" for c in cells]
    else:
        texts = [cell.translate(_FLOAT_SPELLING) for cell in cells]
    dtype, missing = ("datetime64[ns]", "NaT") if stamps else ("float64", "nan")
    with warnings.catch_warnings(action="ignore"):  # That numpy applies a zone and forgets it.
        try:
            return np.array(texts, dtype)
        except ValueError:
            values = np.full(len(texts), missing, dtype)
        for row, (text, cell) in enumerate(zip(texts, cells, strict=True)):
            try:
                values[row] = text or missing
            except ValueError:
                if not (stamps or _EMPTY.fullmatch(cell)):
                    values[row] = int(cell, 16) if _PREFIXED.fullmatch(cell) else np.inf
    return values


def explain(cell: str, stamps: bool) -> str | Template:
    """Why a cell could not be used."""
    shown = repr(cell[:40])
    if not cell:
        return "the cell is empty"
    if stamps or re.match(r"\d+[-/:]\d+[-/:]\d|\d+\.\d+\.\d{4}|\d+ [A-Z][a-z]+ \d{4}", cell):
        return f"{shown} is not an ISO time stamp such as 2024-01-31T12:00:00"
    if _MAYBE_THOUSANDS.fullmatch(cell):
        option = Option("decimal", cell[-4])
        return t"{shown} may be thousands or a fraction; for a fraction, give {option}"
    if re.fullmatch(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", cell):
        return f"{shown} has a thousands separator; save the numbers without one"
    if NUMBER.fullmatch(cell) and ("," in cell or "." in cell) and "e" not in cell.lower():
        return t"{shown} does not have the file's decimal mark (see {Option('decimal')})"
    return f"{shown} is not a finite number"
