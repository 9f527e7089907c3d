"""The size and λ, by cross-validation, and the recipe for the normalised LMS rule.

λ is chosen at an ample size, where it alone decides how smooth the map is. The size then shrinks
while that costs nothing: a curvature penalty on a needlessly fine grid is stiff, and slow to learn.
"""

import math
from functools import lru_cache

import numpy as np

from ...models.rows import row_count
from ..selection import Selector
from .recipe import Recipe, Task
from .trial import STRAIGHT, Trial
from .tuning import tuning_for

_STRONG_EVIDENCE, _SOME_EVIDENCE, _NO_EVIDENCE = 40, 4, 0.25
"""Differences of the score, times the number of rows. A parameter that fits noise is worth 1."""

_FINEST_CODES = 4
"""An error of fewer codes than this is the core's own rounding, which no size can mend."""


def nlms_recipe(task: Task) -> Recipe:
    trial, smooth = choose_size_and_smooth(task)
    outputs = np.arange(len(trial.model.outputs))
    own = {} if task.stops_early else _own_smooths(trial, task)
    passes = task.passes or trial.passes_needed(smooth)
    courses = [trial.course(smooth, passes, outputs >= 0)]
    courses += [
        trial.course(own[n], task.passes or trial.passes_needed(own[n]), outputs == n) for n in own
    ]
    smooths = [own.get(output, smooth) for output in outputs.tolist()]
    return Recipe(trial.model, courses, smooth, smooths, passes, trial.minimum(smooths))


def choose_size_and_smooth(task: Task) -> tuple[Trial, float]:
    form, rows = task.form, row_count(task.rows)
    design = form.design()
    tuning, floor = tuning_for(design.basis), 2 * math.log(_FINEST_CODES * design.formats.data.lsb)
    # A trial holds the features of many rows, so only the last few are kept.
    trial = lru_cache(3)(lambda size: Trial(task, size))

    ample = [form.size] if form.size else tuning.ample_sizes(rows)
    if form.imposed:
        ample = sorted({min(size, design.basis.capacity) for size in ample})
    size, *larger = ample
    at_own_smooth = Selector[int].by(lambda size: _best_smooth(trial(size), task)[1])
    for other in larger:
        if at_own_smooth.score(size) < floor:
            break
        margin = max(_STRONG_EVIDENCE / trial(other).rows_seen, 0.02)
        size = at_own_smooth.simplest([size, other], margin)

    smooth, _ = _best_smooth(trial(size), task)
    at_smooth, tried = Selector[int].by(lambda size: trial(size).score(smooth)), [size]
    for smaller in () if form.size else tuning.smaller_sizes(size):
        if smooth and smaller < tuning.modest_size and not trial(size).is_stiff(smooth):
            break
        tried.insert(0, smaller)
        size = at_smooth.simplest(tried, _NO_EVIDENCE / trial(smaller).rows_seen, floor)
    if trial(size).rows_seen < rows and min(map(at_smooth.score, tried)) >= floor:
        # Rows that the forecast has not seen support a finer map.
        size = min((finer for finer in tried if finer > size), default=size)

    smooth, _ = _best_smooth(trial(size), task)
    return trial(size), _for_all_rows(trial(size), task, smooth) if task.smooth is None else smooth


def _own_smooths(trial: Trial, task: Task) -> dict[int, float]:
    """By output, λ for those that the one chosen for all would serve badly."""
    shared, _ = _best_smooth(trial, task)
    bests = {n: _best_smooth(trial, task, n) for n in range(len(trial.model.outputs))}
    return {
        output: _for_all_rows(trial, task, smooth)
        for output, (smooth, score) in bests.items()
        if score < trial.score(shared, output) - _SOME_EVIDENCE / trial.rows_seen
    }


def _for_all_rows(trial: Trial, task: Task, smooth: float) -> float:
    """λ was chosen on some of the rows. The penalty is a prior, which more rows outweigh."""
    smooth *= trial.rows_seen / row_count(task.rows)
    return float(f"{min(smooth, trial.most_smooth):.2g}")


def _best_smooth(trial: Trial, task: Task, output: int | None = None) -> tuple[float, float]:
    """λ and its score. Decades are tried from the smoothest down, and the best is refined."""
    if task.smooth is not None or not trial.smooths:
        return task.smooth or 0.0, trial.score(task.smooth or 0.0, output)

    exponents = Selector[float].by(lambda exponent: trial.score(10**exponent, output))
    top, bottom = math.log10(STRAIGHT), math.floor(math.log10(min(trial.least_smooth, STRAIGHT)))
    best = exponents.best(top - decade for decade in range(round(top - bottom) + 1))
    for stride in (0.5, 0.25, 0.125):
        best = exponents.best([best, min(best + stride, top), max(best - stride, bottom)])
    return 10**best, exponents.score(best)
