"""Which inputs to warp, and how, by the marginal likelihood."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from bellwork_hdl.fixed import Reals

from ...models import Range
from ...models.warp import LEAST_RATIO, Warp
from ..selection import Selector
from .choice import Sizes
from .form import MapForm
from .task import Task

_MOST_ROWS, _FEWEST_GROUPS = 2048, 6
_USUAL_RATIO, _MOST_RATIO = 64, 2**22
"""Of a range to a knee. The most leaves a knee four codes."""

_CROWDED = 0.5
"""Rows crowd if a warp leaves them at most this share as far from an even spread."""

_EVIDENCE = 10
"""A fall in the deviance."""

_CLEAR_GAIN = math.log(2)
"""Rows that do not crowd are warped only if that halves the mean squared error."""


def with_warps(task: Task, *, only_crowded: bool = False) -> Task:
    """The choice rests on the rows and the basis, so that it is the same whatever else is given."""
    if not task.form.can_warp:
        return task
    return replace(task, form=replace(task.form, warps=_best_warps(task, only_crowded)))


def missed_warps(task: Task) -> list[str]:
    """The inputs whose rows crowd, and would be warped if the design could."""
    return [] if task.form.can_warp else [*_best_warps(task, only_crowded=True)]


def _best_warps(task: Task, only_crowded: bool) -> Mapping[str, Warp]:
    if task.group_count < _FEWEST_GROUPS:
        return {}
    some, kind = task.part(slice(_MOST_ROWS)), task.form.linear().design().basis.kind()
    probe = Task(some.rows, some.groups, MapForm(task.form.ranges, kind), solved=task.solved)
    for name in task.form.ranges.inputs:
        # A trial of several inputs is too slow to make without a reason.
        probe = _warping(probe, name, only_crowded or task.form.inputs > 1)
    return probe.form.warps


def _warping(task: Task, name: str, only_crowded: bool) -> Task:
    x, limits = task.rows[name], task.form.ranges.inputs[name]
    every, most = [*_starts(x, limits)], _CROWDED * _unevenness(x, limits)
    crowded = [warp for warp in every if _unevenness(warp(x), warp(np.array(limits))) < most]

    def is_supported(warp: Warp) -> bool:
        """Among even rows, a finer knee would only stretch the gap beside the origin."""
        return bool(crowded) or len(np.unique(x[abs(x - warp.origin) < warp.knee])) > 1

    if not (starts := [*filter(is_supported, crowded if crowded or only_crowded else every)]):
        return task

    @cache
    def sizes(warp: Warp | None) -> Sizes:
        warps = {**task.form.warps, name: warp} if warp else task.form.warps
        return Sizes(replace(task, form=replace(task.form, warps=warps)))

    def other_knees(warp: Warp) -> Iterator[Warp]:
        others = (Warp(warp.origin, warp.knee * factor) for factor in (4, 1 / 4))
        return (other for other in others if _is_useful(other, limits) and is_supported(other))

    readings = task.group_count * len(task.form.ranges.outputs)
    margin = _EVIDENCE + (0 if crowded else _CLEAR_GAIN * readings)
    usual = Selector[Warp | None].by(lambda warp: sizes(warp).deviance(sizes(warp).usual))
    if usual.simplest([None, *starts], margin / 2) is None:
        return task
    moved = usual.search(starts, other_knees)  # type: ignore[arg-type]
    warp = usual.simplest([usual.best(starts), moved], _EVIDENCE)
    # A finer grid may do as well without.
    grown = Selector[Warp | None].by(lambda warp: sizes(warp).deviance(sizes(warp).grown()))
    return sizes(grown.simplest([None, warp], margin)).task


def _starts(x: Reals, limits: Range) -> Iterator[Warp]:
    """About each end of the range, and about zero if that lies well within it."""
    low, high = limits
    span = high - low
    for origin in (low, high, *[0.0] * (min(-low, high) > span / _USUAL_RATIO)):
        # At the end nearer to zero, this is the logarithm itself.
        logarithm = Warp(origin, max(abs(origin), span / _MOST_RATIO))
        if origin and low * high > 0 and _is_useful(logarithm, limits):
            yield logarithm
            continue
        distances = abs(x - origin)
        nearest = np.quantile(np.append(distances[distances > 0], span), 0.05)
        yield Warp(origin, float(np.clip(nearest, span / _MOST_RATIO, span / _USUAL_RATIO)))


def _is_useful(warp: Warp, limits: Range) -> bool:
    low, high = limits
    reach = max(warp.origin - low, high - warp.origin)
    return (high - low) / _MOST_RATIO <= warp.knee <= reach / LEAST_RATIO


def _unevenness(x: Reals, limits: Range | Reals) -> float:
    """How far the rows lie from an even spread, on average, as a share of the range."""
    shares = (np.sort(x) - limits[0]) / (limits[1] - limits[0])
    return float(np.mean(abs(shares - np.linspace(0, 1, len(x)))))
