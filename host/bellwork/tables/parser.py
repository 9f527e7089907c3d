"""Bytes to lines, and lines to cells. `numpy.loadtxt` is the parser."""

import codecs
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike

from bellwork_hdl.errors import InputError, Option

MAX_LINE = 1 << 17
_CELL_LINES = 20
# A quoted cell of several lines, up to its closing quote or the end of the text so far.
_TALL_CELL = re.compile(
    r'"(?<![^,;\t\n]")(?![,;\t\n])(?:[^"\n]++|"")*+'
    rf'(?:\n(?:[^"\n]++|"")*+){{1,{_CELL_LINES - 1}}}+(?:(?<![,;\t])"(?=[,;\t\n])|"?\Z)'
)


def decode_lines(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """The whole lines of each block, as soon as it comes. No block may exceed `MAX_LINE` bytes.

    A row with line breaks in a quoted cell is put on its last line, and the others are left empty.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    # The empty lines at the end finish the last line, and show an open quote to be a stray one.
    for block in chain(codecs.iterdecode(blocks, encoding, "replace"), ["\n" * _CELL_LINES]):
        text = rest + newlines.decode(block).replace("\ufeff", "")
        if "\0" in text:
            raise InputError(t"it is neither text nor a known format (see {Option('encoding')})")
        if '"' in text:
            text = _TALL_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text)
        if len(text.partition("\n")[0]) > MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
        lines, newline, rest = text.rpartition("\n")
        rest = rest.replace("\r", "\n")
        if "\r" in lines:
            rows = lines.split("\n")
            lines = "\n".join("\n" * row.count("\r") + row.replace("\r", " ") for row in rows)
        if newline:
            yield lines


def parse(text: str, separator: str, dtype: DTypeLike = object, decimal: str = ".") -> np.ndarray:
    """A row for each line that is not empty. It is a `ValueError` if they differ in length.

    With `decimal=","`, commas and points change places, so that the cells have decimal points.
    """
    if separator == " " and ":" in text:
        text = re.sub(r"(-\d\d-\d\d) (?=\d\d:)", r"\1T", text)  # A time stamp is one cell.
    if separator == " " and '"' in text:  # After a quote, numpy takes a last space for a cell.
        text = "\n".join(map(str.rstrip, text.split("\n")))
    elif ' "' in text:  # numpy sees an opening quote only at the very start of a cell.
        text = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
    if decimal == ",":
        text = text.replace(".", "\0").replace(",", ".").replace("\0", ",")
        separator = separator.replace(",", ".")
    lines = list(filter(None, text.split("\n")))
    delimiter = None if separator == " " else separator
    rows = np.loadtxt(lines, dtype, comments=None, delimiter=delimiter, quotechar='"', ndmin=2)
    if len(rows) != len(lines):
        raise ValueError("a quote is not closed")
    return rows


def split(lines: Sequence[str], separator: str, decimal: str = ".") -> list[list[str]]:
    """The cells of each line, none for a blank one. Lines of one length are parsed together."""
    groups = defaultdict(list)
    for line in lines:
        if line.strip(",; ").strip():
            groups[len(line.split(None if separator == " " else separator))].append(line)
    cells: dict[str, list[str]] = {}
    for group in groups.values():
        try:
            rows = parse("\n".join(group), separator, object, decimal).tolist()
        except ValueError:  # Taken singly, a line with a stray quote swallows no other.
            rows = [parse(line, separator, object, decimal)[0] for line in group]
        cells.update(zip(group, rows, strict=True))
    return [list(map(str.strip, cells.get(line, ()))) for line in lines]
