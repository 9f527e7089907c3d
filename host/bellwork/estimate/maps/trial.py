"""A task at one size: how well it would go, and the course that carries it out.

A course has two phases. The approach gives slow parts of the map a good start, and then the steps
fall until the map settles. The `balance` is the step of curvature rows over that of data rows,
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
from ..training import Course, Stage
from .forecast import ROWS_A_CELL, Forecast
from .penalty import curvature_rows, even_points, require_penalty
from .recipe import GENTLE_STEP, Task, shuffled_stages
from .tuning import tuning_for

STRAIGHT = 10.0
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

    smooths: whether there is a curvature penalty.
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
        self.smooths = model.design.basis.derivatives and task.smooth != 0
        self._overhang = 0.0 if task.at_data else tuning.overhang(size)
        self._spread = 1 + 2 * self._overhang
        self._grid = self._even(round(2 * self._spread * self._cells ** len(model.inputs)) + 1)
        self._points = samples["x"] if task.at_data else self._grid
        penalty = curvature_rows(model, self._points[: len(self._points) * self.smooths])
        self._forecast = Forecast(model, samples, penalty, tuning.least_energies(model))

        affordable = tuning.most_samples(size) / (self._rows + len(penalty))
        self._most_passes = round(np.clip(affordable, _FEWEST_PASSES, _MOST_PASSES))
        self._scores: dict[float, Reals] = {}

    @property
    def least_smooth(self) -> float:
        """The weakest λ that the steps can express."""
        return self._step.lsb / (self._balance(1, self._rows, len(self._points)) or 1)

    @property
    def most_smooth(self) -> float:
        """The strongest λ under which the data still has time to pull the map into place."""
        passes, points = self._task.passes or self._most_passes, len(self._placed(STRAIGHT))
        pull = self._time(passes) * self._forecast.pace / _TIME_CONSTANTS
        return max(pull, 1) / (self._balance(1, self._rows, points) or 1)

    def is_stiff(self, smooth: float) -> bool:
        """Whether the penalty outweighs the data, which must then take small steps."""
        return self._balance(smooth, self._rows, len(self._placed(smooth))) > 1

    def score(self, smooth: float, output: int | None = None) -> float:
        """The log of an output's cross-validated error after the most passes, or their mean."""
        if smooth not in self._scores:
            solution = self._forecast.solution(self._seen(smooth), self._time(self._most_passes))
            self._scores[smooth] = self._forecast.validation.scores(solution)
        scores = self._scores[smooth]
        return float(scores.mean() if output is None else scores[output])

    def passes_needed(self, smooth: float) -> int:
        """Halves the most passes for as long as the map moves by under a tenth of its uncertainty.

        The map is compared over its whole range, so that gaps in the data count too.
        """
        forecast, balance, most = self._forecast, self._seen(smooth), self._most_passes
        first = self._first_step(self._balance(smooth, self._rows, len(self._placed(smooth))))
        features = self.model.float_features(even_points(self.model, len(self._grid)))
        solution = forecast.solution(balance, self._time(most))
        goal, variance = (
            forecast.validation.weights(solution),
            forecast.validation.variance(solution),
        )

        passes, fewest = most, max(_FEWEST_PASSES, min(most // 3, 100))
        while (fewer := passes // 2) >= fewest:
            short = forecast.weights(balance, self._time(fewer), first / self._largest_step) - goal
            if (np.mean((features @ short) ** 2, axis=0) > variance / 100).any():
                break
            passes = fewer
        return passes

    def course(self, smooth: float, passes: int, outputs: Flags) -> Course[StaticMap]:
        samples, _ = self.model.samples(self._task.rows, learn=True)
        points = self._placed(smooth)
        record = np.concatenate([samples, curvature_rows(self.model, points)])
        balance = self._balance(smooth, len(samples), len(points))
        work = min(passes, self._most_passes) * len(record)
        approach = self._approach(samples, smooth, work) if balance else ()

        start = self._tuning.while_learning(self.model)
        if self._overhang:  # The limits must let every curvature row through.
            start = start.with_codes(input_low=self._grid.min(), input_high=self._grid.max())
        return Course(start, [*approach, *self._settling(record, balance, passes)], outputs)

    def minimum(self, smooths: Sequence[float]) -> Callable[[Rows], Reals]:
        """The map that endless descent would reach, with a λ for each output."""
        solved = {s: self._forecast.weights(self._seen(s), _FOREVER) for s in set(smooths)}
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

        balance = self._balance(smooth, len(few), len(points))
        balance = max(balance, min(self._balance(smooth, len(samples), len(points)), 1))
        record = np.concatenate([few, curvature_rows(self.model, points)])

        # A weak penalty starts strong, and bridges gaps. A stiff one starts weak, and lets the data
        # in.
        steps = Annealing.between(1, 1 / np.clip(balance, 1, 1 / self._step.lsb)).steps
        balances = 1 / steps
        annealing = Annealing(
            np.array([self._first_step(each) for each in balances]), balances + balances.mean()
        )
        return self._stages(record, annealing, balances, math.ceil(work / 2 / len(record)))

    def _settling(self, record: Records, balance: float, passes: int) -> Iterator[Stage]:
        """Steps fall until a pass barely moves a weight, when the order no longer matters."""
        first, pace = self._first_step(balance), self._forecast.pace * self._rows / self.rows_seen
        last = max(min(first / 50, 0.2 / pace), self._step.lsb)
        annealing = Annealing.between(first, last)
        shares = passes * np.sqrt(annealing.steps) / np.sqrt(annealing.steps).sum()
        # Each step must last long enough to forget the noise that the one before it left.
        annealing = annealing.lasting(
            np.maximum(shares, (0.5 / (annealing.steps * pace)).clip(max=1))
        )
        return self._stages(record, annealing, balance, passes)

    def _stages(
        self, record: Records, annealing: Annealing, balance: Reals | float, passes: int
    ) -> Iterator[Stage]:
        smoothing = self._step.encode(np.minimum(annealing.steps * balance, self._largest_step))
        steps = self._step.encode(annealing.steps)
        return shuffled_stages(
            record, annealing, passes, steps, smoothing if np.any(balance) else None
        )

    def _first_step(self, balance: float) -> float:
        """The largest step that data rows can take."""
        return max(self._largest_step / max(balance, 1), self._step.lsb)

    def _placed(self, smooth: float) -> Codes:
        """Where the penalty acts. More points share a strong one, so that steps can stay large."""
        if not smooth:
            return self._grid[:0]
        if self._task.at_data:
            return self.model.samples(self._task.rows, learn=False)[0]["x"]
        wanted = min(self._balance(smooth, self._rows, 1), self._rows / len(self.model.inputs))
        return self._even(max(len(self._grid), math.ceil(wanted)))

    def _even(self, count: int) -> Codes:
        return even_points(self.model, count, self._overhang)

    def _balance(self, smooth: float, rows: int, points: int) -> float:
        """For λ. Bishop's error (2) is made of means, and a pass descends sums."""
        if not (smooth and self.smooths):
            return 0.0
        of_data, of_curvature = self._tuning.least_energies(self.model)
        stiffness = self.model.derivative_gain(2) ** 2 * of_curvature / of_data
        return min(smooth, STRAIGHT) * stiffness * rows * self._spread / points

    def _seen(self, smooth: float) -> float:
        """The balance among the rows of the forecast."""
        return self._balance(smooth, self.rows_seen, len(self._points))

    def _time(self, passes: int) -> float:
        return passes * _MEAN_STEP * self._largest_step * self._rows / self.rows_seen
