"""A table's rows as values on an even grid, for the solves that start from those."""

import numpy as np
import scipy

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ...models import Rows, StaticMap


def on_grid(model: StaticMap, rows: Rows) -> Reals:
    """[output, *point]: the targets interpolated to `size` even points along each input."""
    (codes, targets), inputs = model.unrounded(rows), len(model.inputs)
    axis = np.linspace(*model.grid_ends, model.size)
    points, which = np.unique(codes, axis=0, return_inverse=True)
    sums = np.array([np.bincount(which.ravel(), target) for target in targets.T])
    means = (sums / np.bincount(which.ravel())).T
    if len(points) <= inputs:
        raise InputError(f"{len(points)} different points are too few to interpolate between")
    if inputs == 1:
        line = points[:, 0]
        return scipy.interpolate.PchipInterpolator(line, means)(axis.clip(line[0], line[-1])).T

    grid = tuple(np.meshgrid(*[axis] * inputs, indexing="ij"))
    order = "cubic" if inputs == 2 else "linear"
    try:
        inside = scipy.interpolate.griddata(points, means, grid, order)
    except scipy.spatial.QhullError:
        raise InputError("the inputs move together, so they do not span a grid") from None
    nearest = scipy.interpolate.griddata(points, means, grid, "nearest")
    return np.moveaxis(np.where(np.isnan(inside), nearest, inside), -1, 0)
