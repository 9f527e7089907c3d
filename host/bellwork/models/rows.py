"""From what a Python caller has to the named columns that models read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..tables.table import listing

type Rows = Mapping[str, Reals]
"""Consecutive rows of data in the user's units: columns of equal length, by name.

They are finite, except that the rows for a `Tracker` have NaN for a cell that is empty or bad.
"""

type Data = ArrayLike | Mapping[str, ArrayLike]
"""One column, an array [row, column], or columns by name as in a dict or a data frame."""

_PIECE = 1 << 14


def as_rows(x: Data, y: Data) -> tuple[Rows, list[str], list[str]]:
    """Inputs and targets as rows, and the names of each. Arrays are called x, or x1, x2, ..."""
    inputs, targets = named(x, "x"), named(y, "y")
    if shared := inputs.keys() & targets.keys():
        raise InputError(f"column {min(shared)!r} is both an input and a target")
    return checked(inputs | targets, may_be_empty=True), list(inputs), list(targets)


def select(names: Sequence[str], *parts: Data) -> dict[str, Any]:
    """The columns `names`, unchecked: by name if every part has names, and otherwise in order."""
    if all(map(_has_names, parts)):
        columns = {name: values for part in parts for name, values in named(part, "").items()}
        if missing := [name for name in names if name not in columns]:
            raise InputError(f"there is no column {missing[0]!r}; there are {listing([*columns])}")
        return {name: columns[name] for name in names}
    given = [values for part in parts for values in named(part, "the data").values()]
    if len(given) != len(names):
        raise InputError(f"expected the columns {listing(names)}, and got {len(given)} columns")
    return dict(zip(names, given, strict=True))


def checked(columns: Mapping[str, ArrayLike], *, may_be_empty: bool = False) -> dict[str, Reals]:
    rows = {name: _numbers(values, f"column {name!r}") for name, values in columns.items()}
    for name, values in rows.items():
        if values.ndim != 1 or not len(values):
            raise InputError(f"column {name!r} must be a list of numbers, not {values.shape}")
        if len(values) != row_count(rows):
            lengths = ", ".join(f"{name!r} has {len(rows[name])}" for name in rows)
            raise InputError(f"the columns differ in length: {lengths}")
        if not (finite := ~np.isinf(values) if may_be_empty else np.isfinite(values)).all():
            row = finite.argmin()
            raise InputError(f"row {row} of column {name!r} is {values[row]}, not a finite number")
    return rows


def row_count(rows: Rows) -> int:
    return len(next(iter(rows.values()), ()))


def part(rows: Rows, which: slice | np.ndarray) -> dict[str, Reals]:
    return {name: values[which] for name, values in rows.items()}


def pieces(rows: Rows) -> Iterator[Rows]:
    """Short enough that working memory stays in the cache, and that Ctrl-C is answered soon."""
    return (part(rows, slice(at, at + _PIECE)) for at in range(0, row_count(rows), _PIECE))


def concatenated(parts: Sequence[Rows]) -> dict[str, Reals]:
    return {name: np.concatenate([rows[name] for rows in parts]) for name in parts[0]}


def joined(parts: Sequence[Reals]) -> Reals:
    """Arrays [row, output] as a caller gets them: end to end, and flat if there is one output."""
    values = np.concatenate(parts)
    return values[:, 0] if values.shape[1] == 1 else values


def rms(values: ArrayLike, axis: int | None = None) -> Any:
    """Safe from overflow."""
    return np.hypot.reduce(np.abs(np.asarray(values)), axis=axis) / np.sqrt(np.size(values, axis))


def matrix(rows: Rows, names: Sequence[str]) -> Reals:
    """[row, column]."""
    return np.column_stack([rows[name] for name in names] or [np.zeros((row_count(rows), 0))])


def _has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def named(data: Any, stem: str) -> dict[str, Any]:
    """Columns by their own names, or else by `stem`, numbered if there are several."""
    if _has_names(data):
        return {str(name): data[name] for name in data}
    values = _numbers(data, stem)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{stem} must be a column or [row, column], not of shape {values.shape}")
    columns = values.reshape(len(values), -1).T
    return {f"{stem}{i + 1}" if len(columns) > 1 else stem: c for i, c in enumerate(columns)}


def _numbers(values: Any, what: str) -> Reals:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        return np.ma.asarray(values, np.float64).filled(np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers: {error}") from None
