"""How a map is trained by the normalised LMS rule.

A run has two phases. The approach gives slow parts of the map a good start, and then the steps
fall until the map settles. Neither step ever passes the largest, so any λ is stable.
"""

import math
from collections.abc import Iterator

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Flags, Reals

from ...models import StaticMap
from ..annealing import Annealing
from ..training import Stage, TrainingRun
from .choice import Sizes
from .forecast import ROWS_A_CELL
from .gaps import Gaps
from .penalty import curvature_rows, even_points
from .smoothing import smooths_by_output
from .task import Task
from .training_plan import TrainingPlan, shuffled_stages
from .trial import Trial


def plan_nlms(task: Task) -> TrainingPlan:
    trial, smooth = Sizes(task).chosen()
    smooths, first = smooths_by_output(trial, smooth), _Descent(trial, smooth)
    runs = [first.run(np.ones(len(smooths), bool))]
    others = sorted({*smooths} - {smooth})
    runs += [_Descent(trial, own).run(np.equal(smooths, own)) for own in others]
    return TrainingPlan(trial.model, runs, smooth, smooths, first.passes, trial)


class _Descent:
    """At one λ."""

    def __init__(self, trial: Trial, smooth: float) -> None:
        self._trial, self._model, self._smooth = trial, trial.model, smooth
        self._step = trial.model.design.formats.step
        self._samples, _ = trial.model.samples(trial.task.rows, learn=True)
        everywhere = even_points(trial.model, len(trial.grid))
        everywhere = everywhere[~Gaps(trial).contain(everywhere)]
        self.passes = trial.task.passes or trial.passes_needed(smooth, everywhere)

    def run(self, outputs: Flags) -> TrainingRun[StaticMap]:
        trial, points = self._trial, self._trial.penalty_points(self._smooth)
        step_ratio = trial.step_ratio(self._smooth, len(self._samples), len(points))
        record = np.concatenate([self._samples, curvature_rows(self._model, points)])
        work = min(self.passes, trial.most_passes) * len(record)
        approach = self._approach(work) if step_ratio else ()
        return TrainingRun(trial.start, [*approach, *self._settling(record, step_ratio)], outputs)

    def _approach(self, work: int) -> Iterator[Stage]:
        """Crowded cells give only a few of their rows, so that the others get many passes."""
        trial, samples, smooth = self._trial, self._samples, self._smooth
        (low, high), positions = self._model.grid_ends, self._model.positions(samples["x"])
        places = ((positions - low) * trial.cells // (high - low + 1)).astype(np.int64)
        shape = (trial.cells,) * places.shape[1]
        cell = np.ravel_multi_index(tuple(places.T), shape, mode="clip")
        counts = np.bincount(cell, minlength=math.prod(shape))
        kept = np.random.default_rng(0).random(len(cell)) * counts[cell] < ROWS_A_CELL
        few = samples[kept]
        points = positions[kept] if trial.task.at_data else trial.grid

        step_ratio = trial.step_ratio(smooth, len(few), len(points))
        step_ratio = max(step_ratio, min(trial.step_ratio(smooth, len(samples), len(points)), 1))
        record = np.concatenate([few, curvature_rows(self._model, points)])

        # A weak penalty starts strong, and bridges gaps. A stiff one starts weak, and lets the data
        # in.
        steps = Annealing.between(1, 1 / np.clip(step_ratio, 1, 1 / self._step.lsb)).steps
        step_ratios = 1 / steps
        annealing = Annealing(
            np.array([trial.first_step(each) for each in step_ratios]),
            step_ratios + step_ratios.mean(),
        )
        return self._stages(record, annealing, step_ratios, math.ceil(work / 2 / len(record)))

    def _settling(self, record: Records, step_ratio: float) -> Iterator[Stage]:
        """Steps fall until a pass barely moves a weight, when the order no longer matters."""
        trial, first = self._trial, self._trial.first_step(step_ratio)
        max_rate = trial.forecast.max_rate * len(self._samples) / trial.rows_seen
        last = max(min(first / 50, 0.2 / max_rate), self._step.lsb)
        annealing = Annealing.between(first, last)
        shares = self.passes * np.sqrt(annealing.steps) / np.sqrt(annealing.steps).sum()
        # Each step must last long enough to forget the noise that the one before it left.
        annealing = annealing.with_durations(
            np.maximum(shares, (0.5 / (annealing.steps * max_rate)).clip(max=1))
        )
        return self._stages(record, annealing, step_ratio, self.passes)

    def _stages(
        self, record: Records, annealing: Annealing, step_ratio: Reals | float, passes: int
    ) -> Iterator[Stage]:
        steps, largest = annealing.steps, self._trial.largest_step
        smoothing = self._step.encode(np.minimum(steps * step_ratio, largest))
        return shuffled_stages(
            record,
            annealing,
            passes,
            self._step.encode(steps),
            smoothing if np.any(step_ratio) else None,
        )
