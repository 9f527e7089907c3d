"""The size and λ, by cross-validation.

λ is chosen at an ample size, where it alone decides how smooth the map is. The size then shrinks
while that costs nothing: a curvature penalty on a needlessly fine grid is stiff, and slow to learn.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bellwork_hdl.errors import InputError

from ..models.bases import map_basis
from ..models.rows import row_count
from .plan import Task
from .trial import STRAIGHT, Trial

if TYPE_CHECKING:
    from .linear import LinearMethod

_STRONG_EVIDENCE, _SOME_EVIDENCE, _NO_EVIDENCE = 40, 4, 0.25
"""Differences of the score, times the number of rows. A parameter that fits noise is worth 1."""

_FINEST_CODES = 4
"""An error of fewer codes than this is the core's own rounding, which no size can mend."""


def select(method: LinearMethod, task: Task) -> tuple[Trial, float]:
    first, *larger = [task.size] if task.size else _ample_sizes(method, task)
    trial = Trial(method, task, first)
    if task.smooth and not trial.smooths:
        raise InputError("this design has no curvature penalty; give --smooth 0")
    floor = 2 * math.log(_FINEST_CODES * trial.model.design.formats.data.lsb)
    smooth, score = _best_smooth(trial, task)
    for size in larger:
        if score < floor:
            break
        other = Trial(method, task, size)
        other_smooth, other_score = _best_smooth(other, task)
        if other_score < score - max(_STRONG_EVIDENCE / other.rows_seen, 0.02):
            trial, smooth, score = other, other_smooth, other_score

    if not task.size and (smaller := _shrunk(method, task, trial, smooth, floor)) is not trial:
        trial, (smooth, _) = smaller, _best_smooth(smaller, task)
    return trial, _for_all_rows(trial, task, smooth) if task.smooth is None else smooth


def own_smooths(trial: Trial, task: Task) -> dict[int, float]:
    """By output, λ for those that the one chosen for all would serve badly."""
    shared, _ = _best_smooth(trial, task)
    bests = {output: _best_smooth(trial, task, output) for output in range(len(task.outputs))}
    return {
        output: _for_all_rows(trial, task, smooth)
        for output, (smooth, score) in bests.items()
        if score < trial.score(shared, output) - _SOME_EVIDENCE / trial.rows_seen
    }


def _for_all_rows(trial: Trial, task: Task, smooth: float) -> float:
    """The penalty stands for what is believed beforehand, which more rows outweigh."""
    smooth *= trial.rows_seen / row_count(task.rows)
    return float(f"{min(smooth, trial.most_smooth):.2g}")


def _shrunk(method: LinearMethod, task: Task, trial: Trial, smooth: float, floor: float) -> Trial:
    best, previous = trial.score(smooth), trial
    for size in method.smaller_sizes(trial.model.size):
        if smooth and size < method.modest_size and not trial.is_stiff(smooth):
            break
        other = Trial(method, task, size)
        score = other.score(smooth)
        if score <= max(best + _NO_EVIDENCE / other.rows_seen, floor):
            previous, trial, best = trial, other, min(best, score)
    # Rows that the forecast has not seen support a finer map.
    return trial if trial.rows_seen == row_count(task.rows) or best < floor else previous


def _ample_sizes(method: LinearMethod, task: Task) -> Sequence[int]:
    sizes = method.ample_sizes(len(task.inputs), row_count(task.rows))
    if task.design is None:
        return sizes
    capacity = map_basis(task.basis).capacity(task.design)
    return sorted({min(size, capacity) for size in sizes})


def _best_smooth(trial: Trial, task: Task, output: int | None = None) -> tuple[float, float]:
    """λ and its score. Decades are tried from the smoothest down, and the best is refined."""
    if task.smooth is not None or not trial.smooths:
        return task.smooth or 0.0, trial.score(task.smooth or 0.0, output)

    def score(exponent: float) -> float:
        return trial.score(10**exponent, output)

    top, bottom = math.log10(STRAIGHT), math.floor(math.log10(min(trial.least_smooth, STRAIGHT)))
    best = min((top - decade for decade in range(round(top - bottom) + 1)), key=score)
    for stride in (0.5, 0.25, 0.125):
        best = min(best, min(best + stride, top), max(best - stride, bottom), key=score)
    return 10**best, score(best)
