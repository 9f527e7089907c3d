"""The size and λ, by cross-validation.

λ is chosen at an ample size, where it alone decides how smooth the map is. The size then shrinks
while that costs nothing: a curvature penalty on a needlessly fine grid is stiff, and slow to learn.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

from ...models.rows import row_count
from ..selection import Selector
from .training_plan import Task
from .trial import STRAIGHT_LINE_SMOOTH, Trial
from .tuning import tuning_for

_STRONG_EVIDENCE, _SOME_EVIDENCE, _NO_EVIDENCE = 40, 4, 0.25
"""Thresholds on rows × the change of log MSE. One useless parameter changes that by about 1."""

_FINEST_CODES = 4
"""An error of fewer codes than this is the core's own rounding, which no size can mend."""


def choose_size_and_smooth(task: Task) -> tuple[Trial, float]:
    # A trial holds the features of many rows, so only the last few are kept.
    trial = lru_cache(3)(partial(Trial, task))
    floor = 2 * math.log(_FINEST_CODES * task.form.design().formats.data.lsb)
    chosen = trial(task.form.size or _shrunk(task, trial, _grown(task, trial, floor), floor))
    if task.smooth is not None:
        return chosen, task.smooth
    return chosen, _for_all_rows(chosen, task, _best_smooth(chosen, task)[0])


def _grown(task: Task, trial: Callable[[int], Trial], floor: float) -> int:
    """The usual size, or a larger one on strong evidence. Each is scored at its own best λ."""
    basis = task.form.design().basis
    ample = tuning_for(basis).ample_sizes(row_count(task.rows))
    size, *larger = sorted({size if task.form.holds(size) else basis.capacity for size in ample})
    selector = Selector[int].by(lambda size: _best_smooth(trial(size), task)[1])
    for other in larger:
        if selector.score(size) < floor:
            break
        margin = max(_STRONG_EVIDENCE / trial(other).rows_seen, 0.02)
        size = selector.simplest([size, other], margin)
    return size


def _shrunk(task: Task, trial: Callable[[int], Trial], size: int, floor: float) -> int:
    """The smallest size that scores as well as any, at the λ that suits `size`."""
    tuning, (smooth, _) = tuning_for(task.form.design().basis), _best_smooth(trial(size), task)
    selector = Selector[int].by(lambda size: trial(size).score(smooth))
    tried, accepted = [size], [size]
    for smaller in tuning.smaller_sizes(size):
        if smooth and smaller < tuning.modest_size and not trial(accepted[-1]).is_stiff(smooth):
            break
        tried.insert(0, smaller)
        if selector.simplest(tried, _NO_EVIDENCE / trial(smaller).rows_seen, floor) == smaller:
            accepted.append(smaller)
    # Rows that the forecast has not seen support a finer map.
    unseen = trial(accepted[-1]).rows_seen < row_count(task.rows)
    finer = unseen and len(accepted) > 1 and min(map(selector.score, accepted)) >= floor
    return accepted[-2 if finer else -1]


def own_smooths(trial: Trial, task: Task) -> dict[int, float]:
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
    if task.smooth is not None or not trial.penalised:
        return task.smooth or 0.0, trial.score(task.smooth or 0.0, output)

    exponents = Selector[float].by(lambda exponent: trial.score(10**exponent, output))
    top, bottom = (
        math.log10(STRAIGHT_LINE_SMOOTH),
        math.floor(math.log10(min(trial.least_smooth, STRAIGHT_LINE_SMOOTH))),
    )
    best = exponents.best(top - decade for decade in range(round(top - bottom) + 1))
    for stride in (0.5, 0.25, 0.125):
        best = exponents.best([best, min(best + stride, top), max(best - stride, bottom)])
    return 10**best, exponents.score(best)
