"""The size and λ, by cross-validation.

λ is chosen at an ample size, where it alone decides how smooth the map is. The size then shrinks
while that costs nothing: a curvature penalty on a needlessly fine grid is stiff, and slow to learn.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from bellwork_hdl.errors import InputError

from ..models.bases import map_basis
from ..models.rows import row_count
from .plan import Task
from .trial import Trial

if TYPE_CHECKING:
    from .linear import LinearMethod

_STRAIGHT = 1.0
"""A λ at which any map is all but linear."""

_STRONG_EVIDENCE, _NO_EVIDENCE = 40, 0.25
"""Differences of the score, times the number of rows. A parameter that fits noise is worth 1."""


def select(method: "LinearMethod", task: Task) -> tuple[Trial, float]:
    first, *larger = [task.size] if task.size else _ample_sizes(method, task)
    trial = Trial(method, task, first)
    if task.smooth and not trial.smooths:
        raise InputError("this design has no curvature penalty; give --smooth 0")
    smooth, score = _best_smooth(trial, task)
    for size in larger:
        other = Trial(method, task, size)
        other_smooth, other_score = _best_smooth(other, task)
        if other_score < score - max(_STRONG_EVIDENCE / other.rows_seen, 0.02):
            trial, smooth, score = other, other_smooth, other_score
    if task.size:
        return trial, smooth

    chosen = [trial]
    for size in method.smaller_sizes(trial.model.size):
        other = Trial(method, task, size)
        other_score = other.score(smooth)
        if other_score <= score + _NO_EVIDENCE / other.rows_seen:
            chosen, score = [chosen[-1], other], min(score, other_score)
        elif smooth:
            break
    if trial.rows_seen == row_count(task.rows):
        return chosen[-1], smooth
    # The rows that were not seen support a finer map.
    return chosen[0], smooth * (trial.rows_seen / row_count(task.rows)) ** (task.smooth is None)


def _ample_sizes(method: "LinearMethod", task: Task) -> Sequence[int]:
    sizes = method.ample_sizes(len(task.inputs), row_count(task.rows))
    if task.design is None:
        return sizes
    capacity = map_basis(task.basis).capacity(task.design)
    return sorted({min(size, capacity) for size in sizes})


def _best_smooth(trial: Trial, task: Task) -> tuple[float, float]:
    """λ and its score. Decades are tried from the smoothest down, and the best is refined."""
    if task.smooth is not None or not trial.smooths:
        return task.smooth or 0.0, trial.score(task.smooth or 0.0)

    @cache
    def score(exponent: float) -> float:
        return trial.score(10**exponent)

    top, bottom = math.log10(_STRAIGHT), math.floor(math.log10(min(trial.least_smooth, _STRAIGHT)))
    best = min((top - decade for decade in range(round(top - bottom) + 1)), key=score)
    for stride in (0.5, 0.25, 0.125):
        best = min(best, min(best + stride, top), max(best - stride, bottom), key=score)
    return float(f"{10**best:.2g}"), score(best)
