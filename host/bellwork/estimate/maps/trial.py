"""One candidate size: how well its map would do, for any λ.

The `step_ratio` is the step of curvature rows over that of data rows, which sets λ.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import scipy

from bellwork_hdl.fixed import Codes, Reals

from ...models import Rows, StaticMap
from ...models.rows import part
from ..least_squares import Matrix, normal_equations
from ..selection import Selector, Validation
from .forecast import Forecast, gains
from .penalty import curvature_orders, even_points, require_penalty
from .task import GENTLE_STEP, Task
from .tuning import tuning_for

STRAIGHT_LINE_SMOOTH = 10.0
"""At this λ any map is linear to about a code, so a greater one is taken for it."""

_FEWEST_PASSES, _MOST_PASSES = 3, 10_000
_MOST_ROWS, _MOST_SOLVED_ROWS, _MOST_PRODUCTS = 1 << 16, 1 << 14, 1 << 28
"""Bound the rows that a forecast is made from, and the work of their Gram matrix."""

_MEAN_STEP = 0.35
"""While the map settles, as a share of the first."""

_TIME_CONSTANTS = 20
TIKHONOVS = np.logspace(-12, 0, 25).tolist()


def each_at_its_own(smooths: Sequence[float], solve: Callable[[float], Reals]) -> Reals:
    """[weight, output] with a λ for each output, where `solve` gives them all at one λ."""
    solved = {smooth: solve(smooth) for smooth in set(smooths)}
    return np.column_stack([solved[smooth][:, output] for output, smooth in enumerate(smooths)])


class Trial:
    """rows_seen: how many of the task's rows the forecast is made from.

    penalised: whether there is a curvature penalty.
    grid: the fewest even points that can carry it.
    """

    def __init__(self, task: Task, size: int) -> None:
        blank = task.form.blank(size).placed(task.rows)
        require_penalty(blank, task.smooth)
        self.tuning = tuning = tuning_for(blank.design.basis)
        self.task, self.model, self.cells = task, tuning.prepared(blank), tuning.cells(size)
        self.largest_step = GENTLE_STEP if task.stops_early else tuning.largest_step

        model, design = self.model, blank.design
        most = _MOST_SOLVED_ROWS if task.solved else _MOST_ROWS
        self.rows_seen = min(task.row_count, most, _MOST_PRODUCTS // design.bank_count**2)
        samples, _ = model.samples(part(task.rows, slice(self.rows_seen)), learn=True)
        positions = model.positions(samples["x"])
        targets = design.formats.data.decode(samples["target"][:, : len(model.outputs)])

        self.penalised = design.basis.derivatives and task.smooth != 0
        self.overhang = 0.0 if task.at_data else tuning.overhang(size)
        self._extent = 1 + 2 * self.overhang
        self.grid = self._even(round(2 * self._extent * self.cells ** len(model.inputs)) + 1)
        self._points = positions.round().astype(np.int64) if task.at_data else self.grid
        self._energies = of_data, of_curvature = tuning.least_energies(model)
        self.stiffness = self._stiffness(of_curvature) if self.penalised else None
        groups = task.groups[: self.rows_seen]
        self.forecast = Forecast(model, positions, targets, groups, self.stiffness, of_data)

        curvatures = self.penalised * self._points.size
        affordable = tuning.most_samples(size) / (task.row_count + curvatures)
        self.most_passes = round(np.clip(affordable, _FEWEST_PASSES, _MOST_PASSES))
        self._validations: dict[float, Validation] = {}
        self._deviances: dict[float, Reals] = {}

    @property
    def least_smooth(self) -> float:
        """The weakest λ that the steps can express."""
        step = self.model.design.formats.step
        return step.lsb / (self.step_ratio(1, self.task.row_count, len(self._points)) or 1)

    @property
    def most_smooth(self) -> float:
        """The strongest λ under which the data still has time to pull the map into place."""
        if self.task.solved:
            return STRAIGHT_LINE_SMOOTH
        time = self._time(self.task.passes or self.most_passes)
        pull = time * self.forecast.max_rate / _TIME_CONSTANTS
        points = len(self.penalty_points(STRAIGHT_LINE_SMOOTH))
        return max(pull, 1) / (self.step_ratio(1, self.task.row_count, points) or 1)

    @cached_property
    def tikhonov(self) -> float:
        """Of a solve. A curvature penalty leaves it nothing to do."""
        if self.task.tikhonov is not None or self.penalised:
            return self.task.tikhonov or 0.0
        validator = self.forecast.validator

        def score(tikhonov: float) -> float:
            solution = self._minimum(0, tikhonov)
            fits = self.is_safe(validator.weights(solution))
            return float(validator.validate(solution).scores.mean()) if fits else math.inf

        return Selector[float].by(score).best(TIKHONOVS[::-1])

    @cached_property
    def distinct_positions(self) -> Reals:
        """Of all the rows of a curve, in order."""
        return np.unique(self.model.unrounded(self.task.rows)[0].round())

    @property
    def is_scant(self) -> bool:
        """Whether the rows are too few to tell a curve from noise."""
        return self.forecast.group_count <= 2 * 2 ** len(self.model.inputs) + 1

    @property
    def start(self) -> StaticMap:
        """The blank map as it is while it learns."""
        start = self.tuning.while_learning(self.model)
        if self.overhang:  # The limits must let every curvature row through.
            start = start.with_codes(input_low=self.grid.min(0), input_high=self.grid.max(0))
        return start

    def is_safe(self, weights: Reals) -> bool:
        """Whether no weight, and no sum on the way to a prediction, can be clipped."""
        return self.model.can_represent(weights * self.tuning.partial_gain)

    def is_stiff(self, smooth: float) -> bool:
        """Whether the penalty outweighs the data, which must then take small steps."""
        return self._settling_ratio(smooth) > 1

    def validation(self, smooth: float) -> Validation:
        if smooth not in self._validations:
            self._validations[smooth] = self.forecast.validator.validate(self._solution(smooth))
        return self._validations[smooth]

    def score(self, smooth: float, output: int | None = None) -> float:
        """The log of an output's validated error, or their mean. Scant rows are just fitted."""
        validation, lsb = self.validation(smooth), self.model.design.formats.data.lsb
        scores = validation.scores
        if self.is_scant:
            scores = np.log(validation.noise * (1 - validation.freedom_share) + lsb**2)
        return float(scores.mean() if output is None else scores[output])

    def deviance(self, smooth: float, output: int | None = None) -> float:
        """Less is likelier: of one output, or of all."""
        if smooth not in self._deviances:
            ratio = self._forecast_ratio(smooth)
            self._deviances[smooth] = self.forecast.likelihood.deviances(ratio)
        deviances = self._deviances[smooth]
        return float(deviances.sum() if output is None else deviances[output])

    def weights(self, smooth: float) -> Reals:
        """[weight, output], after the most passes."""
        return self.forecast.validator.weights(self._solution(smooth))

    def passes_needed(self, smooth: float, points: Codes) -> int:
        """Halves the most for as long as the map moves by under a tenth of its uncertainty."""
        forecast, ratio = self.forecast, self._forecast_ratio(smooth)
        scale = self.first_step(self._settling_ratio(smooth)) / self.largest_step
        features, solution = self.model.float_features(points), self._solution(smooth)
        variance = self.validation(smooth).variance

        passes, fewest = self.most_passes, max(_FEWEST_PASSES, min(self.most_passes // 3, 100))
        while (fewer := passes // 2) >= fewest:
            short = forecast.solution(ratio, self._time(fewer), scale) - solution
            moved = features @ forecast.validator.weights(short)
            if (np.mean(moved**2, axis=0) > variance / 100).any():
                break
            passes = fewer
        return passes

    def minimum(self, smooths: Sequence[float]) -> Callable[[Rows], Reals]:
        """The map that endless descent would reach, with a λ for each output."""
        weights = each_at_its_own(smooths, lambda smooth: self._minimum(smooth, 0))
        return lambda rows: self.evaluate(weights, rows)

    def evaluate(self, weights: Reals, rows: Rows) -> Reals:
        """[row, output], in the user's units."""
        values = self._features(rows) @ weights
        return self.model.in_units(values / self.model.design.formats.data.lsb)

    def deviations(self, smooths: Sequence[float], rows: Rows) -> Reals:
        """The standard error of the map, as [row, output] in the user's units."""
        forecast, lsb = self.forecast, self.model.design.formats.data.lsb
        variances = [
            self.validation(smooth).noise[output]
            * forecast.uncertainty(self._forecast_ratio(smooth), self._features(rows))
            for output, smooth in enumerate(smooths)
        ]
        per_code = [column.scale.per_code for column in self.model.outputs]
        return np.sqrt(np.column_stack(variances) * self.share_seen) / lsb * per_code

    @property
    def share_seen(self) -> float:
        """Of the independent evidence that the task's rows hold."""
        return self.forecast.group_count / self.task.group_count

    def penalty_points(self, smooth: float) -> Codes:
        """Where the penalty acts. More points share a strong one, so that steps can stay large."""
        model, rows = self.model, self.task.row_count
        if not smooth:
            return self.grid[:0]
        if self.task.at_data:
            return model.unrounded(self.task.rows)[0].round().astype(np.int64)
        wanted = min(self.step_ratio(smooth, rows, 1), rows / len(model.inputs))
        return self._even(max(len(self.grid), math.ceil(wanted)))

    def step_ratio(self, smooth: float, rows: int, points: int) -> float:
        """The one that gives λ. Bishop's (2) averages each term, where a pass sums them."""
        if not (smooth and self.penalised):
            return 0.0
        of_data, of_curvature = self._energies
        stiffness = self.model.derivative_gain(2) ** 2 * of_curvature / of_data
        return min(smooth, STRAIGHT_LINE_SMOOTH) * stiffness * rows * self._extent / points

    def first_step(self, step_ratio: float) -> float:
        """The largest step that data rows can take."""
        return max(self.largest_step / max(step_ratio, 1), self.model.design.formats.step.lsb)

    def penalty(self, smooth: float) -> Matrix | None:
        """The matrix that λ adds to the Gram matrix of all the rows, unweighted."""
        if self.stiffness is None:
            return None
        ratio = self.step_ratio(smooth, self.task.row_count, len(self._points))
        return self.stiffness * (ratio * self._energies[0])

    def _stiffness(self, least_energy: float) -> Matrix:
        features = self.model.float_features(*curvature_orders(self._points))
        nothing = np.zeros((features.shape[0], 1))
        return normal_equations(features, nothing, gains(features, least_energy))[0]

    def _features(self, rows: Rows) -> scipy.sparse.csr_array:
        samples, _ = self.model.samples(rows, learn=False)
        return self.model.float_features(self.model.positions(samples["x"]))

    def _solution(self, smooth: float) -> Reals:
        if self.task.solved:
            return self._minimum(smooth, self.tikhonov)
        return self.forecast.solution(self._forecast_ratio(smooth), self._time(self.most_passes))

    def _minimum(self, smooth: float, tikhonov: float) -> Reals:
        # The ridge is a prior, so it weighs as much against some rows as against all.
        return self.forecast.minimum(self._forecast_ratio(smooth), tikhonov * self.task.row_count)

    def _even(self, count: int) -> Codes:
        return even_points(self.model, count, self.overhang)

    def _settling_ratio(self, smooth: float) -> float:
        return self.step_ratio(smooth, self.task.row_count, len(self.penalty_points(smooth)))

    def _forecast_ratio(self, smooth: float) -> float:
        """The step_ratio among the rows of the forecast."""
        return self.step_ratio(smooth, self.rows_seen, len(self._points))

    def _time(self, passes: int) -> float:
        return passes * _MEAN_STEP * self.largest_step * self.task.row_count / self.rows_seen
