"""Named arrays of any shape, seen as columns."""

from collections.abc import Iterator, Mapping, Sequence
from string.templatelib import Template
from typing import Any

import numpy as np

from bellwork_hdl.errors import InputError

from .cells import explain, holds_stamps, to_column
from .table import Chunk, Column, require_width, seconds

ROWS_AT_ONCE = 1 << 16
_WIDE = 4
"""An array with this many times more columns than rows has a sample in each column."""


class ArraySource:
    """Single values are not columns. They are noted, since they often hold a gain or a period."""

    def __init__(self, kind: str, content: Any, samples: str | None = None) -> None:
        arrays = {name: array for name, array in leaves("", content) if array.size}
        constants = {name: array for name, array in arrays.items() if array.size == 1}
        if len(constants) == len(arrays):
            constants = {}
        grids = _grid_shapes(list(arrays.values()))
        self.header: list[str] = []
        self._columns: list[np.ndarray] = []
        for name, array in arrays.items():
            if name not in constants:
                columns = _columns(array, samples or ("elements" if array.shape in grids else None))
                require_width(len(self.header) + len(columns))
                for place, column in enumerate(columns, 1):
                    full = f"{name}.{place}" if name and len(columns) > 1 else name
                    self.header.append(full or f"@{len(self.header) + 1}")
                    self._columns.append(column)
        if not self.header:
            raise InputError("it holds no arrays of numbers")
        noted = {name: _constant(array) for name, array in constants.items()}
        self.notes: dict[str, Any] = {"format": kind, "constants": noted}

    def extent(self, index: int) -> int:
        return len(self._columns[index])

    def chunks(self, indices: Sequence[int]) -> Iterator[Chunk]:
        if len({self.extent(index) for index in indices}) > 1:
            lengths = ", ".join(f"{self.header[i]!r} has {self.extent(i)} rows" for i in indices)
            raise InputError(f"the columns differ in length: {lengths}")
        for start in range(0, self.extent(indices[0]), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            yield array_chunk(self.header, {i: self._columns[i][rows] for i in indices})


def array_chunk(header: Sequence[str], arrays: Mapping[int, np.ndarray]) -> Chunk:
    def fault(row: int, index: int) -> Template:
        cell = arrays[index][row]
        stamps = arrays[index].dtype.kind == "M"
        return t"of column {header[index]!r}: {explain('' if cell is None else str(cell), stamps)}"

    return Chunk([_convert(array) for array in arrays.values()], fault)


def _constant(array: np.ndarray) -> float | str:
    return float(array.item()) if array.dtype.kind in "biuf" else str(array.ravel()[0])


def _convert(array: np.ndarray) -> Column:
    match array.dtype.kind:
        case "i" | "u" if array.size and 2**53 < array.max() < 2**63:
            return array.astype(np.int64)
        case "b" | "i" | "u" | "f":
            with np.errstate(all="ignore"):
                return array.astype(float)
        case "m":
            return seconds(array.astype("timedelta64[ns]"))
        case "M":
            return array + np.timedelta64(0, "s")  # Months and years have no fixed length.
        case "S":
            array = np.strings.decode(array, "latin-1")
    cells = [str(cell).strip() for cell in array.tolist()]
    return to_column(cells, holds_stamps(cells))


def leaves(name: str, content: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The real arrays within structures, cells and complex numbers, under dotted names."""
    parts: Any
    if isinstance(content, Mapping):
        parts = content.items()
    elif isinstance(content, list):
        parts = enumerate(content, 1)
    elif (array := np.asanyarray(content)).dtype.names:
        parts = ((field, array[field]) for field in array.dtype.names)
    elif array.dtype.kind == "c":
        parts = ("real", array.real), ("imag", array.imag)
    elif array.dtype.kind == "O":
        parts = enumerate(array.ravel("F"), 1) if array.ndim else ()
    else:
        yield name, array
        return
    for key, part in parts:
        yield from leaves(f"{name}.{key}" if name else str(key), part)


def _grid_shapes(arrays: list[np.ndarray]) -> set[tuple[int, ...]]:
    """Shapes for which there are coordinates as `meshgrid` makes them: one for each axis."""
    axes: dict[tuple[int, ...], set[int]] = {}
    for array in arrays:
        if array.ndim > 1 and sum(other.shape == array.shape for other in arrays) > array.ndim:
            along = [a for a in range(array.ndim) if (array != array.take([0], a)).any()]
            axes.setdefault(array.shape, set()).update(along if len(along) == 1 else ())
    return {shape for shape, found in axes.items() if len(found) == len(shape)}


def _columns(array: np.ndarray, samples: str | None) -> np.ndarray:
    if array.ndim > 2:
        array = array.squeeze()
    if samples == "elements" or array.ndim != 2:
        return array.reshape(1, -1)
    if samples is None:
        samples = "columns" if len(array) == 1 or array.shape[1] >= _WIDE * len(array) else "rows"
    return array.T if samples == "rows" else array
