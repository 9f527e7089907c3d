"""Rows in a map's own units, and the way back from float weights to a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import interpolate, spatial

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..models import Rows
from ..models.kinds.static import StaticMap


@dataclass(frozen=True)
class Problem:
    """`codes[row, input]` are not rounded, and `targets[row, output]` are in data units."""

    blank: StaticMap
    codes: Reals
    targets: Reals

    @classmethod
    def of(cls, blank: StaticMap, rows: Rows) -> Self:
        codes, targets = (
            np.column_stack([column.scale.exact(rows[column.name]) for column in columns])
            for columns in (blank.inputs, blank.outputs)
        )
        return cls(blank, codes, blank.design.formats.data.decode(targets))

    def on_grid(self) -> Reals:
        """[output, *point]: the targets interpolated to `size` even points along each input."""
        model, inputs = self.blank, self.codes.shape[1]
        axis = np.linspace(*model.basis.input_codes(model.design, model.size), model.size)
        points, which = np.unique(self.codes, axis=0, return_inverse=True)
        sums = np.array([np.bincount(which.ravel(), target) for target in self.targets.T])
        means = (sums / np.bincount(which.ravel())).T
        if len(points) <= inputs:
            raise InputError(f"{len(points)} different points are too few to interpolate between")
        if inputs == 1:
            line = points[:, 0]
            return interpolate.PchipInterpolator(line, means)(axis.clip(line[0], line[-1])).T

        grid = tuple(np.meshgrid(*[axis] * inputs, indexing="ij"))
        try:
            inside = interpolate.griddata(points, means, grid, "cubic" if inputs == 2 else "linear")
        except spatial.QhullError:
            raise InputError("the inputs move together, so they do not span a grid") from None
        nearest = interpolate.griddata(points, means, grid, "nearest")
        return np.moveaxis(np.where(np.isnan(inside), nearest, inside), -1, 0)


def holds(model: StaticMap, weights: Reals) -> bool:
    return bool(np.abs(weights).max() < 2**model.design.weight_headroom)


def first_held(model: StaticMap, trials: Iterable[tuple[float, Reals]]) -> tuple[float, Reals]:
    """The first Tikhonov α, with its weights, whose weights the design can hold."""
    for tikhonov, weights in trials:
        if holds(model, weights):
            return tikhonov, weights
    limit = 2**model.design.weight_headroom
    raise InputError(f"the weights would pass the design's ±{limit}; give a larger --tikhonov")


def with_weights(model: StaticMap, weights: Reals, method: str) -> StaticMap:
    """`weights` fill the first corner of the design's, and the others are zero."""
    codes = np.zeros_like(model.design.weight_addresses)
    corner = tuple(slice(length) for length in np.minimum(weights.shape, codes.shape))
    codes[corner] = model.design.formats.weight.encode(weights[corner])
    return replace(model, preset=replace(model.preset, weights=codes), solved_on_host=method)
