"""Bishop's curvature penalty (3), as rows that a core can learn."""

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ...models import StaticMap

_TURNS = np.sqrt([2, 3, 5])
"""Multiples of these, modulo one, fill a cube evenly however many are taken."""


def require_penalty(model: StaticMap, smooth: float | None) -> None:
    if smooth and not model.design.basis.derivatives:
        raise InputError(t"this design has no curvature penalty; give {Option('smooth', 0)}")


def even_points(model: StaticMap, count: int, overhang: float = 0.0) -> Codes:
    """Positions [point, input] spread evenly over the ranges, and a share past each end."""
    inputs = len(model.inputs)
    place = np.column_stack(
        [np.linspace(0, 1, count), np.outer(np.arange(count), _TURNS[: inputs - 1]) % 1]
    )
    place = place * (1 + 2 * overhang) - overhang
    low, high = model.grid_ends
    return np.rint(low + (high - low) * place).astype(np.int64)


def curvature_orders(points: Codes | Reals) -> tuple[Reals, Codes]:
    """Each point once for each input, and the orders that ask for that second derivative."""
    count, inputs = points.shape
    return np.repeat(points, inputs, axis=0), np.tile(2 * np.eye(inputs, dtype=int), (count, 1))


def curvature_rows(model: StaticMap, points: Codes | Reals) -> Records:
    """Rows that pull those derivatives towards zero."""
    return (
        model.samples_at(*curvature_orders(points)) if len(points) else model.design.sample.zeros(0)
    )
