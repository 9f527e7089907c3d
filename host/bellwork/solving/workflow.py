"""From rows to a map, with no learning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..fitting.linear import sizes_below
from ..fitting.training import residuals
from ..models import Range, Rows
from ..models.bases import map_basis_of
from ..models.choice import choose_design
from ..models.kinds.static import StaticMap, map_ranges
from ..models.rows import Data, as_rows, part, rms, row_count
from ..saturation import Saturation
from .diffusion import grid_of, weights_behind
from .direct import direct
from .problem import Problem, first_held, with_weights

Method = Literal["direct", "bernstein", "diffusion"]

_TIKHONOVS = np.logspace(-12, 0, 25).tolist()
_MOST_ROWS_TO_CHOOSE = 1 << 14


@dataclass(frozen=True)
class Solved:
    """The errors are the device's, with the weights loaded into it, in the user's units."""

    model: StaticMap
    device: str
    rows: int
    rmse_by_output: Reals
    tikhonov: float | None
    saturation: Saturation

    @property
    def rmse(self) -> float:
        return float(rms(self.rmse_by_output))

    def facts(self) -> dict[str, Any]:
        return {
            "device": self.device,
            "rows": self.rows,
            "rmse": self.rmse,
            "rmse_by_output": dict(zip(self.model.predicts, self.rmse_by_output, strict=True)),
            **self.model.facts(),
            "tikhonov": self.tikhonov,
            **self.saturation.facts(),
        }


def solve(x: Data, y: Data, **options: Any) -> Solved:
    """Solve on the host for `y` as a map of `x`. The options are those of `solve_rows`."""
    return solve_rows(*as_rows(x, y), **options)


def solve_rows(
    rows: Rows,
    x: Sequence[str],
    y: Sequence[str],
    *,
    method: Method = "direct",
    basis: str | None = None,
    size: int | None = None,
    tikhonov: float | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: str | Path | Design | None = None,
    device: str | Device = "virtual",
    first_row: int = 0,
) -> Solved:
    """`device` learns nothing. It only evaluates the result.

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
    limits = map_ranges(rows, x, y, ranges, first_row)
    chosen = choose_design(len(x), len(y), basis=basis, size=size, design=design, device=device)
    largest = StaticMap.blank(chosen, size or map_basis_of(chosen).capacity(chosen), *limits)
    _, outside = largest.samples(rows, learn=True)
    inside = part(rows, np.random.default_rng(0).permutation(np.flatnonzero(~outside)))
    if row_count(inside) < 2:
        raise InputError(f"a solve needs at least 2 rows in range, and has {row_count(inside)}")

    def problem(size: int, rows: Rows = inside) -> Problem:
        return Problem.of(StaticMap.blank(chosen, size, *limits).placed(rows), rows)

    if method == "direct":
        some = part(inside, slice(_MOST_ROWS_TO_CHOOSE))
        sizes = [largest.size, *sizes_below(largest.size)]
        size = size or min(sizes, key=lambda n: direct(problem(n, some), tikhonovs).score)
        posed = problem(size)
        _, tikhonov, weights = direct(posed, tikhonovs)
        model = with_weights(posed.blank, weights, "direct solve")
    elif method == "diffusion":
        grid, values = grid_of(largest), problem(largest.size).on_grid()
        trials = ((alpha, weights_behind(grid, values, tikhonov=alpha)) for alpha in tikhonovs)
        tikhonov, weights = first_held(largest, trials)
        model = with_weights(largest, weights, "reversed diffusion")
    elif largest.basis.name == "bernstein":
        # Baldi (3), (4), (5) and (8): the weights are the function's own values.
        model = with_weights(largest, problem(largest.size).on_grid(), "Bernstein operator")
    else:
        raise InputError(f"the Bernstein operator needs the bernstein basis, not {basis}")

    with model.on(device) as core:
        errors = rms(residuals(core, model, inside), axis=0)
        saturation = Saturation.read(core, int(outside.sum()))
    return Solved(model, core.name, len(outside), errors, tikhonov, saturation)
