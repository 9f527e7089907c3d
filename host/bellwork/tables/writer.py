"""Writing CSV that reads back to the same bits."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..output import open_output

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CELLS_AT_ONCE = 1 << 15


class CsvWriter:
    """Writes the header at once, and then rows as they come."""

    def __init__(self, file: BinaryIO, names: Sequence[str]) -> None:
        self._file, self._width = file, len(names)
        # A spreadsheet would run such a name as a formula. The apostrophe marks it as text.
        names = [f"'{name}" if name.startswith(FORMULA_STARTS) else name for name in names]
        special = any(mark in name for name in names for mark in ";\t\r")
        line = io.StringIO()
        quoting = csv.QUOTE_ALL if special else csv.QUOTE_MINIMAL
        csv.writer(line, lineterminator="\n", quoting=quoting).writerow(names)  # type: ignore[arg-type]
        file.write(line.getvalue().encode())

    def write(self, *columns: ArrayLike) -> None:
        """Add rows. Each argument is one column, or a 2-D array of several."""
        values = np.column_stack(columns)
        if values.shape[1] != self._width:
            raise ValueError(f"{values.shape[1]} columns were given for {self._width} names")
        step = max(1, _CELLS_AT_ONCE // self._width)
        for start in range(0, len(values), step):
            self._file.write(_lines(values[start : start + step]))
        self._file.flush()


def write_csv(path: str | Path, names: Sequence[str], *columns: ArrayLike) -> None:
    with open_output(path) as file:
        CsvWriter(file, names).write(*columns)


def _lines(values: np.ndarray) -> bytes:
    if not np.isfinite(values).all():  # JSON has no word for these.
        return "".join(",".join(map(repr, row)) + "\n" for row in values.tolist()).encode()
    # The JSON encoder prints the shortest exact digits, many times faster than repr.
    text = np.frombuffer(bytearray(msgspec.json.encode(values.ravel().tolist())), np.uint8)[1:]
    text[-1] = ord(",")
    width = values.shape[1]
    text[np.flatnonzero(text == ord(","))[width - 1 :: width]] = ord("\n")
    return text.tobytes()
