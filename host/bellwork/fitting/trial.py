"""A task at one size: how well it would go, and the stages that carry it out."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ..models import Rows
from ..models.rows import part, row_count
from .forecast import Forecast
from .penalty import can_smooth, curvature_rows, even_points
from .plan import Stage, Task
from .steps import MEAN_STEP, ROWS_A_CELL, Steps

if TYPE_CHECKING:
    from .linear import LinearMethod

STRAIGHT = 10.0
"""At this λ any map is linear to about a code, so a greater one is taken for it."""

_FEWEST_PASSES, _MOST_PASSES = 3, 10_000
_MOST_ROWS, _MOST_PRODUCTS = 1 << 16, 1 << 28
"""Bound the rows that a forecast is made from, and the work of their Gram matrix."""

_GENTLE_STEP = 0.2
_TIME_CONSTANTS = 20
_FOREVER = 1e9


class Trial:
    def __init__(self, method: LinearMethod, task: Task, size: int) -> None:
        self.model = model = method.blank(task, size)
        self._method, self._task = method, task
        self._rows, self._cells = row_count(task.rows), method.cells(model)
        formats, touched = model.design.formats, model.design.bank_count
        self._steps = Steps(formats.step, _GENTLE_STEP if task.stops_early else method.largest_step)

        self.rows_seen = min(self._rows, _MOST_ROWS, _MOST_PRODUCTS // touched**2)
        samples, _ = model.samples(part(task.rows, slice(self.rows_seen)), learn=True)
        targets = formats.data.decode(samples["target"][:, : len(model.outputs)])
        self.smooths = can_smooth(model) and task.smooth != 0
        self._overhang = 0.0 if task.at_data else method.overhang(model)
        self._spread = 1 + 2 * self._overhang
        self._grid = self._even(round(2 * self._spread * self._cells ** len(model.inputs)) + 1)
        self._points = samples["x"] if task.at_data else self._grid
        penalty = curvature_rows(model, self._points[: len(self._points) * self.smooths])
        self._forecast = Forecast(self._features, samples, targets, penalty, formats.data)

        length = self._rows + len(penalty)
        self._most_passes = round(
            np.clip(method.budget(model) / length, _FEWEST_PASSES, _MOST_PASSES)
        )
        self._scores: dict[float, Reals] = {}

    @property
    def limits(self) -> dict[str, int]:
        """Settings that let every curvature row through."""
        low, high = int(self._grid.min()), int(self._grid.max())
        return {"input_low": low, "input_high": high} if self._overhang else {}

    @property
    def least_smooth(self) -> float:
        """The weakest λ that the steps can express."""
        return self._steps.code.lsb / (self._balance(1, self._rows, len(self._points)) or 1)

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
        """One of `Forecast.scores` or their mean, after all the passes that can be afforded."""
        if smooth not in self._scores:
            time = self._time(self._most_passes)
            self._scores[smooth] = self._forecast.scores(self._seen(smooth), time)
        return float(
            self._scores[smooth].mean() if output is None else self._scores[smooth][output]
        )

    def passes_needed(self, smooth: float) -> int:
        """The fewest that bring the map, gaps included, as far as all that can be afforded."""
        balance, most = self._seen(smooth), self._most_passes
        first = self._steps.first(self._balance(smooth, self._rows, len(self._placed(smooth))))
        slowing = first / self._steps.largest
        grid = self.model.design.sample.zeros(len(self._grid))
        grid["x"] = even_points(self.model, len(grid))
        features = self._method.features(self.model, grid)
        goal = self._forecast.weights(balance, self._time(most))
        allowed = self._forecast.uncertainty(balance, self._time(most)) / 100

        passes, fewest = most, max(_FEWEST_PASSES, min(most // 3, 100))
        while (fewer := passes // 2) >= fewest:
            short = self._forecast.weights(balance, self._time(fewer), slowing) - goal
            if (np.mean((features @ short) ** 2, axis=0) > allowed).any():
                break
            passes = fewer
        return passes

    def stages(self, smooth: float, passes: int) -> Iterator[Stage]:
        samples, _ = self.model.samples(self._task.rows, learn=True)
        points = self._placed(smooth)
        record = np.concatenate([samples, curvature_rows(self.model, points)])
        balance = self._balance(smooth, len(samples), len(points))
        if balance:
            yield from self._approach(samples, smooth, min(passes, self._most_passes) * len(record))
        pace = self._forecast.pace * self._rows / self.rows_seen
        yield from self._steps.settle(record, balance, pace, passes)

    def minimum(self, smooths: Sequence[float]) -> Callable[[Rows], Reals]:
        """With a λ for each output."""
        solved = {s: self._forecast.weights(self._seen(s), _FOREVER) for s in set(smooths)}
        model = self.model
        weights = np.column_stack([solved[s][:, output] for output, s in enumerate(smooths)])

        def evaluate(rows: Rows) -> Reals:
            values = self._method.features(model, model.samples(rows, learn=False)[0]) @ weights
            return model.in_units(values / model.design.formats.data.lsb)

        return evaluate

    def _approach(self, samples: Records, smooth: float, work: int) -> Iterator[Stage]:
        """Crowded cells give only a few of their rows, so that the others get many passes."""
        low, high = self.model.basis.input_codes(self.model.design, self.model.size)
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
        yield from self._steps.approach(record, balance, math.ceil(work / 2 / len(record)))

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
        """Bishop's (2) weighs means, and steps weigh sums."""
        if not smooth:
            return 0.0
        gain = self._method.curvature_gain(self.model)
        return min(smooth, STRAIGHT) * gain**2 * rows * self._spread / points

    def _seen(self, smooth: float) -> float:
        """The balance among the rows of the forecast."""
        return self._balance(smooth, self.rows_seen, len(self._points))

    def _time(self, passes: int) -> float:
        return passes * MEAN_STEP * self._steps.largest * self._rows / self.rows_seen

    def _features(self, samples: Records) -> tuple[sparse.csr_array, Reals]:
        features = self._method.features(self.model, samples)
        energies = features.power(2).sum(axis=1)
        return features, 1 / np.maximum(energies, self._method.least_energy(self.model))
