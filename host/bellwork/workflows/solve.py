"""From rows to a map whose weights are solved on the host, with no learning."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from bellwork_hdl.errors import InputError, require_between

from ..driver import Device
from ..estimate.guards import guarded_map
from ..estimate.maps.direct import DirectSolve, first_representable
from ..estimate.maps.form import MapForm
from ..estimate.maps.interpolation import on_grid
from ..estimate.maps.tuning import sizes_below
from ..estimate.screening import screen_map
from ..estimate.selection import Selector
from ..models import Data, DesignSource, Range, Saturation, StaticMap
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
    keep_all: bool = False,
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
    screened = screen_map(rows, inputs, targets, ranges, keep_all=keep_all, first_row=first_row)
    rows = screened.good_rows
    form = MapForm(MapRanges.of(rows, inputs, targets, ranges), basis, size)
    largest = form.constrained_to(design, device).blank()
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
        grid, values = grid_of(largest), on_grid(largest, inside)
        trials = ((alpha, weights_behind(grid, values, tikhonov=alpha)) for alpha in tikhonovs)
        tikhonov, weights = first_representable(largest, trials)
        model = largest.solved(weights, "reversed diffusion")
    elif basis == "bernstein":
        # Baldi (3), (4), (5) and (8): the weights are the function's own values.
        model = largest.solved(on_grid(largest, inside), "Bernstein operator")
    else:
        raise InputError(f"the Bernstein operator needs the bernstein basis, not {basis}")

    with model.on(device) as core:
        errors = model.residuals(core, inside)
        saturation = Saturation.read(core, row_count(rows) - row_count(inside))
    model = guarded_map(model, rows, errors)
    return Solved(
        model,
        core.name,
        len(screened.good),
        rms(errors, axis=0),
        saturation,
        screened.left_out,
        tikhonov,
    )
