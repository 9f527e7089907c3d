"""From rows to a fitted map."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..models import Range, Rows
from ..models.bases import map_basis_of
from ..models.choice import SIMULATED, choose_design
from ..models.kinds.static import StaticMap, map_ranges
from ..models.rows import Data, as_rows, part, rms, row_count
from ..progress import progress_bar
from ..saturation import Saturation
from .methods import plan_for
from .plan import Task
from .training import Training, residuals, train

MAX_PASSES, MAX_SAMPLES = 1_000_000, 10**10
MAX_SMOOTH = 1e12

_ROWS_WATCHED, _MOST_HELD_OUT = 256, 1 << 14


@dataclass(frozen=True)
class Fit:
    """Errors are in the user's units.

    rows: how many were given. Those outside the ranges count in `saturation`, and in no error.
    rmse_by_output: of the final model, as the device computes it.
    smooth: Bishop's λ. `smooth_by_output` differs from it where an output needed its own.
    held_out: how many rows were not learned, but chose the moment to stop.
    exact: the same minimum solved in float, where there is a formula for it.
    float_gap: the RMS difference from it, on some of the rows.
    """

    model: StaticMap
    device: str
    rows: int
    rmse_by_output: Reals
    smooth: float
    smooth_by_output: Sequence[float]
    passes: int
    held_out: int
    saturation: Saturation
    training: Training
    exact: Callable[[Rows], Reals] | None
    float_gap: float | None

    @property
    def rmse(self) -> float:
        return float(rms(self.rmse_by_output))

    def facts(self) -> dict[str, Any]:
        held_out_rmse = rms(self.training.errors[self.training.kept]) if self.held_out else None
        return {
            "device": self.device,
            "rows": self.rows,
            "rmse": self.rmse,
            "rmse_by_output": dict(zip(self.model.predicts, self.rmse_by_output, strict=True)),
            **self.model.facts(),
            "smooth": self.smooth,
            "smooth_by_output": dict(zip(self.model.predicts, self.smooth_by_output, strict=True)),
            "passes": self.passes,
            "samples_learned": self.training.samples[self.training.kept],
            "held_out": self.held_out,
            "held_out_rmse": held_out_rmse,
            "float_gap": self.float_gap,
            **self.saturation.facts(),
        }


def fit(x: Data, y: Data, **options: Any) -> Fit:
    """Learn `y` as a map of `x` on a device, from zero.

    Each is a column, an array [row, column], or columns by name. The options are those of
    `fit_rows`.
    """
    return fit_rows(*as_rows(x, y), **options)


def fit_rows(
    rows: Rows,
    x: Sequence[str],
    y: Sequence[str],
    *,
    basis: str | None = None,
    size: int | None = None,
    smooth: float | Literal["auto"] = "auto",
    smooth_at: Literal["range", "data"] = "range",
    passes: int | None = None,
    early_stop: float = 0.0,
    ranges: Mapping[str, Range] | None = None,
    design: str | Path | Design | None = None,
    device: str | Device = "virtual",
    first_row: int = 0,
    progress: bool = False,
) -> Fit:
    """Whatever is left out is chosen from the data, the same for every device.

    smooth: Bishop's λ with each input scaled to [0, 1]; 0 turns the penalty off.
    smooth_at: where the curvature is penalised: evenly over the range, or at the data alone.
    early_stop: the share of the rows to hold out. The weights that did best on them are kept.
    first_row: what messages call the first row.
    """
    _check(smooth, smooth_at, passes, early_stop, row_count(rows))
    inputs, outputs = map_ranges(rows, x, y, ranges, first_row)
    chosen = choose_design(len(x), len(y), basis=basis, size=size, design=design, device=device)
    kind = map_basis_of(chosen)
    _, outside = StaticMap.blank(chosen, size or kind.capacity(chosen), inputs, outputs).samples(
        rows, learn=True
    )
    inside = part(rows, np.random.default_rng(0).permutation(np.flatnonzero(~outside)))
    held_out = min(math.ceil(early_stop * row_count(inside)), _MOST_HELD_OUT)
    if (left := row_count(inside) - held_out) < 2:
        raise InputError(
            f"a fit needs at least 2 rows, and has {left}: of {len(outside)}, "
            f"{outside.sum()} are outside the ranges and {held_out} are held out"
        )

    task = Task(
        rows=part(inside, slice(held_out, None)),
        inputs=inputs,
        outputs=outputs,
        basis=kind.name,
        design=None if design is None and device in SIMULATED else chosen,
        size=size,
        smooth=None if smooth == "auto" else float(smooth),
        at_data=smooth_at == "data",
        passes=passes,
        stops_early=held_out > 0,
    )
    plan = plan_for(task)
    watched = part(inside, slice(held_out or _ROWS_WATCHED))
    with plan.start.on(device) as core:
        with progress_bar("fitting", plan.samples, show=progress) as bar:
            training = train(core, plan, watched, keep_best=held_out > 0, progress=bar.update)
        errors = residuals(core, training.model, inside)
        saturation = Saturation.read(core, int(outside.sum()))
    learned = np.column_stack([watched[name] for name in y]) - errors[: row_count(watched)]
    return Fit(
        model=training.model,
        device=core.name,
        rows=len(outside),
        rmse_by_output=rms(errors, axis=0),
        smooth=plan.smooth,
        smooth_by_output=[plan.apart.get(output, plan).smooth for output in range(len(y))],
        passes=plan.passes,
        held_out=held_out,
        saturation=saturation,
        training=training,
        exact=plan.exact,
        float_gap=float(rms(learned - plan.exact(watched))) if plan.exact else None,
    )


def _check(
    smooth: object, smooth_at: str, passes: int | None, early_stop: float, rows: int
) -> None:
    if smooth != "auto" and not (isinstance(smooth, Real) and 0 <= float(smooth) <= MAX_SMOOTH):
        raise InputError(f"smooth must be auto or from 0 to {MAX_SMOOTH:g}, not {smooth!r}")
    if smooth_at not in ("range", "data"):
        raise InputError(f"smooth_at must be 'range' or 'data', not {smooth_at!r}")
    if passes is not None:
        require_between("passes", passes, 1, min(MAX_PASSES, MAX_SAMPLES // rows))
    require_between("the share held out for early stopping", early_stop, 0, 0.9)
