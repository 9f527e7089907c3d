"""What a file holds, bad cells and all."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bellwork_hdl.errors import Option

from .reader import DEFAULTS, open_source, scan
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
    path: str | Path, options: ReadOptions = DEFAULTS, spell: Callable[[Option], str] = str
) -> tuple[dict[str, Any], list[ColumnSurvey]]:
    """How a file was understood, and what is in each of its columns.

    `spell` writes the options that a column's `problem` names.
    """
    with open_source(path, options) as source:
        notes = dict(source.notes)
        units = notes.pop("units", [""] * len(source.header))
        columns = [ColumnSurvey(*pair) for pair in zip(source.header, units, strict=True)]
        by_length: dict[int | None, list[int]] = {}
        for index in range(len(columns)):
            by_length.setdefault(source.extent(index), []).append(index)
        for indices in by_length.values():
            for piece, faults in scan(source, indices, options):
                if piece.messages:
                    notes.setdefault("messages", []).extend(map(str, piece.messages))
                for index, values in piece.columns.items():
                    columns[index].add(values)
                for _, index, error in faults:
                    columns[index].problem = error.spelled(spell)
    return notes, columns
