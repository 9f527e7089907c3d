"""From rows to a map whose weights are solved on the host, with no learning."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import scipy

from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..estimate.maps.direct import DirectSolve, first_held
from ..estimate.maps.form import MapForm
from ..estimate.maps.tuning import sizes_below
from ..estimate.selection import Selector
from ..models import Data, DesignSource, Range, Rows, Saturation, StaticMap
from ..models.rows import as_rows, rms, row_count
from ..models.static import MapRanges
from .diffuse import grid_of, weights_behind
from .maps import MapResult

_TIKHONOVS = np.logspace(-12, 0, 25).tolist()


@dataclass(frozen=True)
class Solved(MapResult):
    tikhonov: float | None


def solve(
    x: Data,
    y: Data,
    *,
    method: Literal["direct", "bernstein", "diffusion"] = "direct",
    basis: str | None = None,
    size: int | None = None,
    tikhonov: float | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
    first_row: int = 0,
) -> Solved:
    """Solve on the host for `y` as a map of `x`. `device` only evaluates the result.

    method: "direct" is least squares (Baldi, 18). "bernstein" takes the function's values as
        weights (5), and "diffusion" runs the heat equation (12) backwards. These two interpolate
        the rows to a grid, so they suit clean tables.
    tikhonov: the weight α of the penalty on large weights. Left out, it is cross-validated for
        "direct", and for "diffusion" is the least at which the design holds the weights.
    """
    if method not in ("direct", "bernstein", "diffusion"):
        raise InputError(f"the method {method!r} is not one of direct, bernstein, diffusion")
    if tikhonov is not None:
        if method == "bernstein":
            raise InputError("the Bernstein operator takes no tikhonov")
        require_between("tikhonov", tikhonov, _TIKHONOVS[0], 1e6)
    tikhonovs = _TIKHONOVS if tikhonov is None else [tikhonov]
    basis = basis or ("bernstein" if method == "bernstein" else None)
    rows, inputs, targets = as_rows(x, y)
    form = MapForm(MapRanges.of(rows, inputs, targets, ranges, first_row), basis, size)
    largest = form.on(design, device).blank()
    inside = largest.shuffled_in_range(rows)
    if row_count(inside) < 2:
        raise InputError(f"a solve needs at least 2 rows in range, and has {row_count(inside)}")

    if method == "direct":

        @lru_cache(1)
        def direct(size: int) -> DirectSolve:
            blank = StaticMap.blank(largest.design, size, form.ranges)
            return DirectSolve(blank.placed(inside), inside)

        sizes = Selector[int].by(lambda size: direct(size).least_score(tikhonovs))
        size = size or sizes.best([largest.size, *sizes_below(largest.size)])
        tikhonov, model = direct(size).solve(tikhonovs)
    elif method == "diffusion":
        grid, values = grid_of(largest), _on_grid(largest, inside)
        trials = ((alpha, weights_behind(grid, values, tikhonov=alpha)) for alpha in tikhonovs)
        tikhonov, weights = first_held(largest, trials)
        model = largest.solved(weights, "reversed diffusion")
    elif basis == "bernstein":
        # Baldi (3), (4), (5) and (8): the weights are the function's own values.
        model = largest.solved(_on_grid(largest, inside), "Bernstein operator")
    else:
        raise InputError(f"the Bernstein operator needs the bernstein basis, not {basis}")

    with model.on(device) as core:
        errors = rms(model.residuals(core, inside), axis=0)
        saturation = Saturation.read(core, row_count(rows) - row_count(inside))
    return Solved(model, core.name, row_count(rows), errors, saturation, tikhonov)


def _on_grid(model: StaticMap, rows: Rows) -> Reals:
    """[output, *point]: the targets interpolated to `size` even points along each input."""
    (codes, targets), inputs = model.unrounded(rows), len(model.inputs)
    axis = np.linspace(*model.input_codes, model.size)
    points, which = np.unique(codes, axis=0, return_inverse=True)
    sums = np.array([np.bincount(which.ravel(), target) for target in targets.T])
    means = (sums / np.bincount(which.ravel())).T
    if len(points) <= inputs:
        raise InputError(f"{len(points)} different points are too few to interpolate between")
    if inputs == 1:
        line = points[:, 0]
        return scipy.interpolate.PchipInterpolator(line, means)(axis.clip(line[0], line[-1])).T

    grid, order = (
        tuple(np.meshgrid(*[axis] * inputs, indexing="ij")),
        ("cubic", "linear")[inputs > 2],
    )
    try:
        inside = scipy.interpolate.griddata(points, means, grid, order)
    except scipy.spatial.QhullError:
        raise InputError("the inputs move together, so they do not span a grid") from None
    nearest = scipy.interpolate.griddata(points, means, grid, "nearest")
    return np.moveaxis(np.where(np.isnan(inside), nearest, inside), -1, 0)
