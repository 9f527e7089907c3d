"""From rows to a map that a device has learned."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules import Backpropagation, Nlms, Rls, rule_named

from ..driver import Device
from ..estimate.guards import guarded_map
from ..estimate.maps.backpropagation import plan_backpropagation
from ..estimate.maps.form import MapForm
from ..estimate.maps.gaps import Gaps
from ..estimate.maps.groups import independent_groups
from ..estimate.maps.held_out import held_out_errors
from ..estimate.maps.learning import LearningCurve, learn
from ..estimate.maps.monotone import require_slopes
from ..estimate.maps.nlms import plan_nlms
from ..estimate.maps.rls import plan_rls
from ..estimate.maps.task import Task
from ..estimate.maps.warping import missed_warps, with_warps
from ..estimate.screening import screen_map
from ..models import Data, DesignSource, Range, Rows, Saturation
from ..models.adaptation import require_gradient
from ..models.rows import as_rows, matrix, part, rms, row_count
from ..models.static import MapRanges
from ..progress import progress_bar
from .maps import MapResult, given_smooth

MAX_PASSES, MAX_SAMPLES = 1_000_000, 10**10

_PLANNERS = {Nlms(): plan_nlms, Rls(): plan_rls, Backpropagation(): plan_backpropagation}
_ROWS_WATCHED, _MOST_HELD_OUT = 256, 1 << 14


@dataclass(frozen=True)
class Fit(MapResult):
    """smooth: Bishop's λ. `smooth_by_output` differs from it where an output needed its own.

    held_out: how many rows were not learned, but chose the moment to stop.
    held_out_rmse: on those rows, or else by cross-validation. None if the rows are too few.
    exact: the same minimum solved in float, where there is a formula for it.
    float_gap: the RMS difference from it, on some of the rows.
    deviations: gives the standard error of the map at some inputs, as [row, output].
    """

    smooth: float
    smooth_by_output: Sequence[float]
    passes: int
    held_out: int
    learning_curve: LearningCurve
    held_out_rmse: float | None
    exact: Callable[[Rows], Reals] | None
    float_gap: float | None
    deviations: Callable[[Rows], Reals]

    @property
    def samples_learned(self) -> int:
        return int(self.learning_curve.samples[self.learning_curve.kept])


def fit(
    x: Data,
    y: Data,
    *,
    basis: str | None = None,
    size: int | None = None,
    rule: str | None = None,
    smooth: float | Literal["auto"] = "auto",
    smooth_at: Literal["range", "data"] = "range",
    passes: int | None = None,
    early_stop: float = 0.0,
    monotone: bool = False,
    keep_all: bool = False,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
    first_row: int = 0,
    progress: bool = False,
) -> Fit:
    """Learn `y` as a map of `x` on a device, from zero.

    Each is a column, an array [row, column], or columns by name. Whatever is left out is chosen
    from the data, the same for every device.

    rule: "nlms" or "rls". Left out, it is the design's, or else the basis's gradient rule.
    smooth: Bishop's λ with each input scaled to [0, 1]; 0 turns the penalty off.
    smooth_at: where the curvature is penalised: evenly over the range, or at the data alone.
    early_stop: the share of the rows to hold out. The weights that did best on them are kept.
    monotone: makes each output of a one-input map only rise or only fall, as its rows tend to.
    keep_all: leaves no row out for being wild or stuck. One with a NaN always is.
    first_row: what messages call the first row.
    """
    rows, inputs, targets = as_rows(x, y)
    _check(smooth_at, passes, early_stop, row_count(rows))
    screened = screen_map(rows, inputs, targets, ranges, keep_all=keep_all, first_row=first_row)
    rows = screened.good_rows
    limits = MapRanges.of(rows, inputs, targets, ranges)
    form = MapForm(limits, basis, size, rule_named(rule)).constrained_to(design, device)
    require_gradient(form.design(), passes=passes, early_stop=early_stop or None)
    if monotone:
        require_slopes(form, early_stop)
    inside = form.blank().shuffled_in_range(rows)
    outside = row_count(rows) - row_count(inside)
    held_out = min(math.ceil(early_stop * row_count(inside)), _MOST_HELD_OUT)
    if (left := row_count(inside) - held_out) < 2:
        raise InputError(
            f"a fit needs at least 2 rows, and has {left}: of {row_count(rows)}, "
            f"{outside} are outside the ranges and {held_out} are held out"
        )

    to_learn = part(inside, slice(held_out, None))
    task = Task(
        rows=to_learn,
        groups=independent_groups(form, to_learn),
        form=form,
        smooth=given_smooth(smooth),
        at_data=smooth_at == "data",
        passes=passes,
        stops_early=held_out > 0,
    )
    plan = _PLANNERS[form.design().rule](with_warps(task))
    watched = part(inside, slice(held_out or _ROWS_WATCHED))
    samples = sum(run.sample_count for run in plan.runs)
    with plan.model.on(device) as core, progress_bar("fitting", samples, show=progress) as bar:
        model, curve, saturation = learn(core, plan, watched, bar.update, monotone=monotone)
        core.reset(model.preset)
        errors = model.residuals(core, inside)
        saturation += Saturation.read(core, outside)
    trial, smooths = plan.trial, plan.smooth_by_output
    exact = trial.minimum(smooths)
    learned = matrix(watched, targets) - errors[: row_count(watched)]
    distances = rms(learned - exact(watched), axis=0)
    unseen = curve.errors[curve.kept] if held_out else held_out_errors(trial, smooths)
    if not held_out and unseen is not None:
        unseen = np.hypot(unseen, distances)
    has_formula = not (model.design.basis.hidden_sets or monotone)
    return Fit(
        model=guarded_map(plan.in_service(model), rows, errors),
        device=core.name,
        rows=len(screened.good),
        left_out=screened.left_out,
        gaps=Gaps(trial).ranges,
        crowded=missed_warps(task),
        rmse_by_output=rms(errors, axis=0),
        saturation=saturation,
        smooth=plan.smooth,
        smooth_by_output=plan.smooth_by_output,
        passes=plan.passes,
        held_out=held_out,
        learning_curve=curve,
        held_out_rmse=None if unseen is None else float(rms(unseen)),
        exact=exact if has_formula else None,
        float_gap=float(rms(distances)) if has_formula else None,
        deviations=partial(trial.deviations, smooths),
    )


def _check(smooth_at: str, passes: int | None, early_stop: float, rows: int) -> None:
    if smooth_at not in ("range", "data"):
        raise InputError(f"smooth_at must be 'range' or 'data', not {smooth_at!r}")
    if passes is not None:
        require_between("passes", passes, 1, min(MAX_PASSES, MAX_SAMPLES // rows))
    require_between("the share held out for early stopping", early_stop, 0, 0.9)
