"""The size and λ, by cross-validation.

λ is chosen at an ample size, where it alone decides how smooth the map is. The size then shrinks
while that costs nothing: a curvature penalty on a needlessly fine grid is stiff, and slow to learn.
"""

import math
from functools import cache, lru_cache, partial

from ..selection import Selector
from .smoothing import SOME_EVIDENCE, STRONG_EVIDENCE, best_smooth, for_all_rows, likeliest_smooth
from .task import Task
from .trial import STRAIGHT_LINE_SMOOTH, Trial
from .tuning import sizes_below, tuning_for

_NO_EVIDENCE = SOME_EVIDENCE / 16

_ROUNDING = 3e-5
"""Of a score. Each size rounds the inputs differently, which many rows would take for evidence."""


class Sizes:
    """The trials of one task."""

    def __init__(self, task: Task) -> None:
        self.task = task
        # A trial holds the features of many rows, so only the last few are kept.
        self.trial = lru_cache(3)(partial(Trial, task))
        self._tuning = tuning_for(task.form.design().basis)
        self._floor = 2 * math.log(self._tuning.finest_codes * task.form.design().formats.data.lsb)
        self.score = cache(self._score)
        form, capacity = task.form, task.form.design().basis.capacity
        ample = self._tuning.ample_sizes(task.group_count)
        self.usual, *self._larger = sorted({n if form.holds(n) else capacity for n in ample})

    def chosen(self) -> tuple[Trial, float]:
        """The trial of the best size, and λ."""
        task = self.task
        smaller = self._best_solved if task.solved else self._shrunk
        trial = self.trial(task.form.size or self._best_degree() or smaller(self.grown()))
        if task.smooth is not None:
            return trial, task.smooth
        smooth = best_smooth(trial)
        if self._is_exact_line(trial.model.size) and not task.solved:
            # With no noise, a penalty that is slow to learn has nothing to offer.
            while trial.is_stiff(smooth):
                smooth /= 4
        return trial, for_all_rows(trial, smooth)

    def grown(self) -> int:
        """The usual size, or a larger one on strong evidence."""
        size, selector = self.usual, Selector[int].by(self.score)
        for other in self._larger:
            if self.score(size) < self._floor:
                break
            margin = max(STRONG_EVIDENCE / self.trial(other).forecast.group_count, 0.02)
            size = selector.simplest([size, other], margin)
        return size

    def deviance(self, size: int) -> float:
        """At the likeliest λ."""
        trial = self.trial(size)
        return trial.deviance(likeliest_smooth(trial, rough=True))

    def _score(self, size: int) -> float:
        """At its own best λ."""
        trial = self.trial(size)
        return trial.score(best_smooth(trial, rough=True))

    def _best_degree(self) -> int | None:
        """Where a size is a model of its own, and not a finer grid, each is tried."""
        sizes = [n for n in self._tuning.degrees(self.task.group_count) if self.task.form.holds(n)]
        if not sizes:
            return None
        margin = SOME_EVIDENCE / 2 / self.trial(sizes[0]).forecast.group_count
        return Selector[int].by(self.score).simplest(sizes, margin, self._floor)

    def _is_exact_line(self, size: int) -> bool:
        """A coarser grid rounds the input more. Its gain is in derivatives, and a line has none."""
        trial = self.trial(size)
        return trial.penalised and trial.score(STRAIGHT_LINE_SMOOTH) < self._floor

    def _best_solved(self, size: int) -> int:
        """A solve is as quick with any λ, so each size has its own. A coarse grid smooths too."""
        margin = SOME_EVIDENCE / self.trial(size).forecast.group_count
        return Selector[int].by(self.score).simplest([size, *sizes_below(size)], margin)

    def _shrunk(self, size: int) -> int:
        """The smallest size that scores as well as any, at the λ that suits `size`."""
        trial, tuning, smooth = self.trial, self._tuning, best_smooth(self.trial(size))
        if self._is_exact_line(size):
            # A grid that is not full has room for the penalty to hold its ends straight.
            return max(sizes_below(size), default=size)
        selector = Selector[int].by(lambda size: trial(size).score(smooth))
        tried, accepted, groups = [size], [size], trial(size).forecast.group_count
        for smaller in sizes_below(size):
            if smooth and smaller < tuning.modest_size and not trial(accepted[-1]).is_stiff(smooth):
                break
            tried.insert(0, smaller)
            if (
                selector.simplest(tried, max(_NO_EVIDENCE / groups, _ROUNDING), self._floor)
                == smaller
            ):
                accepted.append(smaller)
        # Rows that the forecast has not seen support a finer map.
        unseen = trial(accepted[-1]).share_seen < 1
        finer = unseen and len(accepted) > 1 and min(map(selector.score, accepted)) >= self._floor
        return accepted[-2 if finer else -1]
