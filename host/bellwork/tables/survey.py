"""What a file holds, bad cells and all."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .reader import DEFAULTS, open_source
from .table import Column, ReadOptions, seconds


@dataclass
class ColumnSurvey:
    """`values` counts the usable cells among its `rows`, and `problem` names the first other."""

    name: str
    unit: str = ""
    kind: str = "number"
    rows: int = 0
    values: int = 0
    first: float | None = None
    min: float | None = None
    max: float | None = None
    problem: str | None = None

    def add(self, column: Column) -> None:
        self.rows += len(column)
        self.kind = "time" if column.dtype.kind == "M" else "number"
        if len(usable := seconds(column[np.isfinite(column)])):
            if self.min is None or self.max is None:
                self.first = self.min = self.max = float(usable[0])
            self.values += len(usable)
            self.min = float(usable.min(initial=self.min))
            self.max = float(usable.max(initial=self.max))


def survey(
    path: str | Path, options: ReadOptions = DEFAULTS
) -> tuple[dict[str, Any], list[ColumnSurvey]]:
    """How a file was understood, and what is in each of its columns."""
    start, stop, _ = options.rows.indices(sys.maxsize)
    with open_source(path, options) as source:
        notes = dict(source.notes)
        units = notes.pop("units", [""] * len(source.header))
        columns = [ColumnSurvey(*pair) for pair in zip(source.header, units, strict=True)]
        by_length: dict[int | None, list[int]] = {}
        for index in range(len(columns)):
            by_length.setdefault(source.extent(index), []).append(index)
        for indices in by_length.values():
            seen = 0
            for chunk in source.chunks(indices):
                first = max(start - seen, 0)
                for index, values in zip(indices, chunk.columns, strict=True):
                    part = values[first : stop - seen]
                    columns[index].add(part)
                    if not columns[index].problem and not (usable := np.isfinite(part)).all():
                        row = first + int(usable.argmin())
                        columns[index].problem = f"row {seen + row} {chunk.fault(row, index)}"
                if (seen := seen + len(chunk.columns[0])) >= stop:
                    break
    return notes, columns
