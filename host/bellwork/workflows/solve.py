"""From rows to a map whose weights are solved on the host, with no learning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bellwork_hdl.errors import InputError, Option, require_between

from ..driver import Device
from ..estimate.guards import guarded_map
from ..estimate.maps.choice import Sizes
from ..estimate.maps.direct import first_representable, require_solvable, solve_directly
from ..estimate.maps.form import MapForm
from ..estimate.maps.gaps import Gaps
from ..estimate.maps.groups import independent_groups
from ..estimate.maps.interpolation import on_grid
from ..estimate.maps.smoothing import smooths_by_output
from ..estimate.maps.task import Task
from ..estimate.maps.trial import TIKHONOVS
from ..estimate.maps.warping import missed_warps, with_warps
from ..estimate.screening import screen_map
from ..models import Data, DesignSource, Range, Saturation
from ..models.rows import as_rows, rms, row_count
from ..models.static import MapRanges
from .diffuse import grid_of, weights_behind
from .maps import MapResult, given_smooth


@dataclass(frozen=True)
class Solved(MapResult):
    """smooth_by_output: Bishop's λ, for the direct method."""

    tikhonov: float | None
    smooth_by_output: Sequence[float] | None


def solve(
    x: Data,
    y: Data,
    *,
    method: Literal["direct", "bernstein", "diffusion"] = "direct",
    basis: str | None = None,
    size: int | None = None,
    smooth: float | Literal["auto"] | None = None,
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
    smooth: as in `fit`, for "direct". Left out, it is "auto", or 0 if `tikhonov` is given.
    tikhonov: the weight α of the penalty on large weights. Left out, it is the least at which the
        design holds the weights, or for "direct" with no curvature penalty is cross-validated.
    """
    if method not in ("direct", "bernstein", "diffusion"):
        raise InputError(f"the method {method!r} is not one of direct, bernstein, diffusion")
    if smooth is not None and method != "direct":
        raise InputError(t"only the direct method takes a {Option('smooth')}")
    if tikhonov is not None:
        if method == "bernstein":
            raise InputError("the Bernstein operator takes no tikhonov")
        require_between("tikhonov", tikhonov, 0, 1e6)
    tikhonovs = TIKHONOVS if tikhonov is None else [tikhonov]
    basis = basis or ("bernstein" if method == "bernstein" else None)
    rows, inputs, targets = as_rows(x, y)
    screened = screen_map(rows, inputs, targets, ranges, keep_all=keep_all, first_row=first_row)
    rows = screened.good_rows
    form = MapForm(MapRanges.of(rows, inputs, targets, ranges), basis, size)
    form = form.constrained_to(design, device)
    largest = form.blank()
    inside = largest.shuffled_in_range(rows)
    if row_count(inside) < 2:
        raise InputError(f"a solve needs at least 2 rows in range, and has {row_count(inside)}")

    smooths, gaps, crowded = None, [], []
    if method == "direct":
        require_solvable(largest)
        wanted = given_smooth(("auto" if tikhonov is None else 0) if smooth is None else smooth)
        groups = independent_groups(form, inside)
        task = with_warps(Task(inside, groups, form, wanted, solved=True, tikhonov=tikhonov))
        trial, shared = Sizes(task).chosen()
        smooths, gaps = smooths_by_output(trial, shared), Gaps(trial).ranges
        crowded = missed_warps(task)
        tikhonov, model = solve_directly(trial, smooths)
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
        gaps,
        crowded,
        tikhonov,
        smooths,
    )
