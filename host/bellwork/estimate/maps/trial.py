"""One candidate size: its cross-validated error, and the training run that fits it.

A run has two phases. The approach gives slow parts of the map a good start, and then the steps
fall until the map settles. The `step_ratio` is the step of curvature rows over that of data rows,
which sets λ. Neither step ever passes the largest, so the descent is stable for every λ.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Reals

from ...models import Rows, StaticMap
from ...models.rows import part, row_count
from ..annealing import Annealing
from ..training import Stage, TrainingRun
from .forecast import ROWS_A_CELL, Forecast
from .penalty import curvature_rows, even_points, require_penalty
from .training_plan import GENTLE_STEP, Task, shuffled_stages
from .tuning import tuning_for

STRAIGHT_LINE_SMOOTH = 10.0
"""At this λ any map is linear to about a code, so a greater one is taken for it."""

_FEWEST_PASSES, _MOST_PASSES = 3, 10_000
_MOST_ROWS, _MOST_PRODUCTS = 1 << 16, 1 << 28
"""Bound the rows that a forecast is made from, and the work of their Gram matrix."""

_MEAN_STEP = 0.35
"""While the map settles, as a share of the first."""

_TIME_CONSTANTS = 20
_FOREVER = 1e9


class Trial:
    """rows_seen: how many of the task's rows the forecast is made from.

    penalised: whether there is a curvature penalty.
    """

    def __init__(self, task: Task, size: int) -> None:
        blank = task.form.blank(size).placed(task.rows)
        require_penalty(blank, task.smooth)
        self._tuning = tuning = tuning_for(blank.design.basis)
        self.model = model = tuning.prepared(blank)
        self._task, self._rows, self._cells = task, row_count(task.rows), tuning.cells(size)
        self._step = model.design.formats.step
        self._largest_step = GENTLE_STEP if task.stops_early else tuning.largest_step

        self.rows_seen = min(self._rows, _MOST_ROWS, _MOST_PRODUCTS // model.design.bank_count**2)
        samples, _ = model.samples(part(task.rows, slice(self.rows_seen)), learn=True)
        self.penalised = model.design.basis.derivatives and task.smooth != 0
        self._overhang = 0.0 if task.at_data else tuning.overhang(size)
        self._extent = 1 + 2 * self._overhang
        self._grid = self._even(round(2 * self._extent * self._cells ** len(model.inputs)) + 1)
        self._points = samples["x"] if task.at_data else self._grid
        penalty = curvature_rows(model, self._points if self.penalised else self._points[:0])
        self._forecast = Forecast(model, samples, penalty, tuning.least_energies(model))

        affordable = tuning.most_samples(size) / (self._rows + len(penalty))
        self._most_passes = round(np.clip(affordable, _FEWEST_PASSES, _MOST_PASSES))
        self._scores: dict[float, Reals] = {}

    @property
    def least_smooth(self) -> float:
        """The weakest λ that the steps can express."""
        return self._step.lsb / (self._step_ratio(1, self._rows, len(self._points)) or 1)

    @property
    def most_smooth(self) -> float:
        """The strongest λ under which the data still has time to pull the map into place."""
        passes, points = (
            self._task.passes or self._most_passes,
            len(self._penalty_points(STRAIGHT_LINE_SMOOTH)),
        )
        pull = self._time(passes) * self._forecast.max_rate / _TIME_CONSTANTS
        return max(pull, 1) / (self._step_ratio(1, self._rows, points) or 1)

    def is_stiff(self, smooth: float) -> bool:
        """Whether the penalty outweighs the data, which must then take small steps."""
        return self._step_ratio(smooth, self._rows, len(self._penalty_points(smooth))) > 1

    def score(self, smooth: float, output: int | None = None) -> float:
        """The log of an output's cross-validated error after the most passes, or their mean."""
        if smooth not in self._scores:
            solution = self._forecast.solution(
                self._forecast_step_ratio(smooth), self._time(self._most_passes)
            )
            self._scores[smooth] = self._forecast.validation.scores(solution)
        scores = self._scores[smooth]
        return float(scores.mean() if output is None else scores[output])

    def passes_needed(self, smooth: float) -> int:
        """Halves the most passes for as long as the map moves by under a tenth of its uncertainty.

        The map is compared over its whole range, so that gaps in the data count too.
        """
        forecast, step_ratio, most = (
            self._forecast,
            self._forecast_step_ratio(smooth),
            self._most_passes,
        )
        first = self._first_step(
            self._step_ratio(smooth, self._rows, len(self._penalty_points(smooth)))
        )
        features = self.model.float_features(even_points(self.model, len(self._grid)))
        solution = forecast.solution(step_ratio, self._time(most))
        goal = forecast.validation.weights(solution)
        variance = forecast.validation.variance(solution)

        passes, fewest = most, max(_FEWEST_PASSES, min(most // 3, 100))
        while (fewer := passes // 2) >= fewest:
            short = (
                forecast.weights(step_ratio, self._time(fewer), first / self._largest_step) - goal
            )
            if (np.mean((features @ short) ** 2, axis=0) > variance / 100).any():
                break
            passes = fewer
        return passes

    def run(self, smooth: float, passes: int, outputs: Flags) -> TrainingRun[StaticMap]:
        samples, curvature, step_ratio = self._rows_and_step_ratio(smooth)
        record = np.concatenate([samples, curvature])
        work = min(passes, self._most_passes) * len(record)
        approach = self._approach(samples, smooth, work) if step_ratio else ()
        stages = [*approach, *self._settling(record, step_ratio, passes)]
        return TrainingRun(self.start, stages, outputs)

    def weighted_rows(self, smooth: float) -> tuple[Records, Records, float]:
        """Data rows and curvature rows, and what one of these weighs against one of those."""
        samples, curvature, step_ratio = self._rows_and_step_ratio(smooth)
        of_data, of_curvature = self._tuning.least_energies(self.model)
        return samples, curvature, step_ratio * of_data / of_curvature

    def _rows_and_step_ratio(self, smooth: float) -> tuple[Records, Records, float]:
        samples, _ = self.model.samples(self._task.rows, learn=True)
        points = self._penalty_points(smooth)
        step_ratio = self._step_ratio(smooth, len(samples), len(points))
        return samples, curvature_rows(self.model, points), step_ratio

    @property
    def start(self) -> StaticMap:
        """The blank map as it is while it learns."""
        start = self._tuning.while_learning(self.model)
        if self._overhang:  # The limits must let every curvature row through.
            start = start.with_codes(input_low=self._grid.min(0), input_high=self._grid.max(0))
        return start

    def minimum(self, smooths: Sequence[float]) -> Callable[[Rows], Reals]:
        """The map that endless descent would reach, with a λ for each output."""
        solved = {
            s: self._forecast.weights(self._forecast_step_ratio(s), _FOREVER) for s in set(smooths)
        }
        model = self.model
        weights = np.column_stack([solved[s][:, output] for output, s in enumerate(smooths)])

        def evaluate(rows: Rows) -> Reals:
            values = model.float_features(model.samples(rows, learn=False)[0]["x"]) @ weights
            return model.in_units(values / model.design.formats.data.lsb)

        return evaluate

    def _approach(self, samples: Records, smooth: float, work: int) -> Iterator[Stage]:
        """Crowded cells give only a few of their rows, so that the others get many passes."""
        low, high = self.model.input_codes
        places = (samples["x"].astype(np.int64) - low) * self._cells // (high - low + 1)
        shape = (self._cells,) * places.shape[1]
        cell = np.ravel_multi_index(tuple(places.T), shape, mode="clip")
        counts = np.bincount(cell, minlength=math.prod(shape))
        chance = np.random.default_rng(0).random(len(cell))
        few = samples[chance * counts[cell] < ROWS_A_CELL]
        points = few["x"] if self._task.at_data else self._grid

        step_ratio = self._step_ratio(smooth, len(few), len(points))
        step_ratio = max(step_ratio, min(self._step_ratio(smooth, len(samples), len(points)), 1))
        record = np.concatenate([few, curvature_rows(self.model, points)])

        # A weak penalty starts strong, and bridges gaps. A stiff one starts weak, and lets the data
        # in.
        steps = Annealing.between(1, 1 / np.clip(step_ratio, 1, 1 / self._step.lsb)).steps
        step_ratios = 1 / steps
        annealing = Annealing(
            np.array([self._first_step(each) for each in step_ratios]),
            step_ratios + step_ratios.mean(),
        )
        return self._stages(record, annealing, step_ratios, math.ceil(work / 2 / len(record)))

    def _settling(self, record: Records, step_ratio: float, passes: int) -> Iterator[Stage]:
        """Steps fall until a pass barely moves a weight, when the order no longer matters."""
        first, max_rate = (
            self._first_step(step_ratio),
            self._forecast.max_rate * self._rows / self.rows_seen,
        )
        last = max(min(first / 50, 0.2 / max_rate), self._step.lsb)
        annealing = Annealing.between(first, last)
        shares = passes * np.sqrt(annealing.steps) / np.sqrt(annealing.steps).sum()
        # Each step must last long enough to forget the noise that the one before it left.
        annealing = annealing.with_durations(
            np.maximum(shares, (0.5 / (annealing.steps * max_rate)).clip(max=1))
        )
        return self._stages(record, annealing, step_ratio, passes)

    def _stages(
        self, record: Records, annealing: Annealing, step_ratio: Reals | float, passes: int
    ) -> Iterator[Stage]:
        smoothing = self._step.encode(np.minimum(annealing.steps * step_ratio, self._largest_step))
        steps = self._step.encode(annealing.steps)
        return shuffled_stages(
            record, annealing, passes, steps, smoothing if np.any(step_ratio) else None
        )

    def _first_step(self, step_ratio: float) -> float:
        """The largest step that data rows can take."""
        return max(self._largest_step / max(step_ratio, 1), self._step.lsb)

    def _penalty_points(self, smooth: float) -> Codes:
        """Where the penalty acts. More points share a strong one, so that steps can stay large."""
        if not smooth:
            return self._grid[:0]
        if self._task.at_data:
            return self.model.samples(self._task.rows, learn=False)[0]["x"]
        wanted = min(self._step_ratio(smooth, self._rows, 1), self._rows / len(self.model.inputs))
        return self._even(max(len(self._grid), math.ceil(wanted)))

    def _even(self, count: int) -> Codes:
        return even_points(self.model, count, self._overhang)

    def _step_ratio(self, smooth: float, rows: int, points: int) -> float:
        """The one that gives λ. Bishop's (2) averages each term, where a pass sums them."""
        if not (smooth and self.penalised):
            return 0.0
        of_data, of_curvature = self._tuning.least_energies(self.model)
        stiffness = self.model.derivative_gain(2) ** 2 * of_curvature / of_data
        return min(smooth, STRAIGHT_LINE_SMOOTH) * stiffness * rows * self._extent / points

    def _forecast_step_ratio(self, smooth: float) -> float:
        """The step_ratio among the rows of the forecast."""
        return self._step_ratio(smooth, self.rows_seen, len(self._points))

    def _time(self, passes: int) -> float:
        return passes * _MEAN_STEP * self._largest_step * self._rows / self.rows_seen
