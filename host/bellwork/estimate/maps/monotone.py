"""Makes a learned curve only rise or only fall.

A row of order 1 with a target of zero flattens the curve where it is learned. Such rows are given
wherever the slope is wrong, until it is nowhere wrong: that pools adjacent violators, as isotonic
regression does. Passes over the data in between keep the curve on its rows.
"""

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.rules import Nlms

from ...driver import Device
from ...models import StaticMap
from ..training import Stage, TrainingRun, learn_stage
from .form import MapForm
from .penalty import even_points
from .trial import Trial

TOLERANCE = 3
"""In codes, the most that the curve may go back. The core's rounding alone gives nearly that."""

_POINTS_A_CELL, _FEWEST_POINTS = 4, 256
_ROUNDS, _DATA_PASSES = 12, 16
_POOLINGS, _LAST_POOLINGS, _SLOPE_PASSES = 8, 400, 32
_PATIENCE, _SLACK = 16, 2


def require_slopes(form: MapForm, early_stop: float) -> None:
    design, option = form.design(), Option("monotone")
    if form.inputs > 1:
        raise InputError(t"{option} needs a map of one input; this has {form.inputs}")
    if design.rule != Nlms() or not design.basis.derivatives:
        raise InputError(t"{option} needs fixed units that give derivatives, and the rule nlms")
    if early_stop:
        raise InputError(t"give {option} or {Option('early_stop')}, not both")


def make_monotone(device: Device, run: TrainingRun[StaticMap], trial: Trial) -> None:
    """Goes on from `run`, which `device` has just finished."""
    curve = _Curve(device, trial)
    for _ in range(_ROUNDS):
        if curve.flatten(_POOLINGS) == 0:
            return
        for stage in _tail(run, trial.task.row_count):
            learn_stage(device, stage)
    curve.flatten(_LAST_POOLINGS)
    if curve.setbacks()[:, run.outputs].max() > TOLERANCE:
        raise InputError(
            t"this {trial.model.design.basis.kind()} map could not be made monotone; "
            t"try {Option('basis', 'gaussian')}, or a smaller {Option('size')}"
        )


def _tail(run: TrainingRun[StaticMap], rows: int) -> list[Stage]:
    """The last stages, at the least steps, as far as they hold all the rows."""
    count = -(-rows // len(run.stages[-1].record))
    passes = _DATA_PASSES if count == 1 else 1
    return [Stage(s.record, s.steps[-1:].repeat(passes), s.settings) for s in run.stages[-count:]]


class _Curve:
    """As the device has it now. Each output is turned so that it should rise."""

    def __init__(self, device: Device, trial: Trial) -> None:
        self._device, self._model = device, (model := trial.model)
        self._points = even_points(model, max(_POINTS_A_CELL * trial.cells, _FEWEST_POINTS))
        positions, targets = model.unrounded(trial.task.rows)
        trends = (positions - positions.mean()).T @ targets
        self._signs = np.ones(model.design.outputs, np.int64)
        self._signs[: len(model.outputs)] = np.where(trends[0] < 0, -1, 1)

    def setbacks(self) -> Codes:
        """[point, output]: how far it lies below the highest point before."""
        values = self._read(0)
        return (np.maximum.accumulate(values) - values)[:, : len(self._model.outputs)]

    def flatten(self, most: int) -> int:
        """Gives how many poolings that took."""
        pooled = np.zeros((len(self._points), self._model.design.outputs), bool)
        lifts = np.zeros(pooled.shape, np.int64)
        for done in range(most):
            values, slopes = self._read(0), self._read(1)
            behind = np.maximum.accumulate(values) - values
            ahead = values - np.minimum.accumulate(values[::-1])[::-1]
            if behind.max() < TOLERANCE:
                return done
            wrong = (slopes <= 0) & (np.maximum(behind, ahead) >= TOLERANCE)
            # Where asking for no slope was not enough, more is asked.
            lifts += wrong & pooled & (behind >= TOLERANCE) & (done >= _PATIENCE)
            pooled = wrong | (pooled & (slopes <= lifts + _SLACK))
            if not pooled.any():
                return done
            rows = self._model.samples_at(self._points, 1)
            rows["target"] = np.where(pooled, lifts, slopes) * self._signs
            self._learn(np.random.default_rng(done).permutation(rows[pooled.any(axis=1)]))
        return most

    def _learn(self, rows: Records) -> None:
        step = int(self._model.design.formats.step.encode(1))
        stage = Stage(rows, np.full(_SLOPE_PASSES, step), {"smoothing_step": (step,)})
        learn_stage(self._device, stage)

    def _read(self, order: int) -> Codes:
        probes = self._model.samples_at(self._points, order, learn=False)
        return self._device.process(probes)["prediction"] * self._signs
