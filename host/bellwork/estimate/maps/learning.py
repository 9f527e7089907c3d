"""Carries out a plan on a device, and watches the error meanwhile."""

import math
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fixed import Codes, Reals

from ...driver import Device, Progress
from ...models import Rows, Saturation, StaticMap
from ...models.adaptation import by_least_squares
from ...models.rows import part, rms
from ..training import Stage, TrainingRun, learn_stage, train
from .gaps import Gaps
from .monotone import make_monotone
from .training_plan import TrainingPlan

_CLEAN_CODES = 4
"""An RMS error below this is mostly the core's own rounding."""

_POLISHES, _POLISHED_ROWS = 32, 1024


@dataclass(frozen=True)
class LearningCurve:
    """`errors[checkpoint, output]` is the RMS error on the watched rows after that many `samples`.

    kept: the checkpoint whose weights the model has.
    """

    samples: Codes
    errors: Reals
    kept: int


def learn(
    device: Device, plan: TrainingPlan, watched: Rows, progress: Progress, *, monotone: bool
) -> tuple[StaticMap, LearningCurve, Saturation]:
    """The learning curve is that of the first run."""
    trial, gaps = plan.trial, Gaps(plan.trial)
    per_code = np.array([column.scale.per_code for column in plan.model.outputs])

    def learned(run: TrainingRun[StaticMap], smooth: float) -> tuple[Codes, LearningCurve]:
        whole = gaps.bridged(device, run, smooth)
        weights, curve = _watch(device, whole, watched, trial.task.stops_early, progress)
        is_clean = (curve.errors[-1] / per_code).max() < _CLEAN_CODES
        if monotone:
            make_monotone(device, run, trial)
            weights = _weights(device)
        elif is_clean and not (trial.task.stops_early or by_least_squares(plan.model.design)):
            weights = _polished(device, whole, trial.task.rows)
        return weights, curve

    first, *others = plan.runs
    weights, curve = learned(first, plan.smooth)
    saturation = Saturation.of_training(device, 0)
    for run in others:
        again = np.flatnonzero(run.outputs)
        weights[again] = learned(run, plan.smooth_by_output[int(again[0])])[0][again]
        saturation += Saturation.of_training(device, 0)
    return plan.model.with_weight_codes(weights), curve, saturation


def _watch(
    device: Device, run: TrainingRun[StaticMap], watched: Rows, keep_best: bool, progress: Progress
) -> tuple[Codes, LearningCurve]:
    """Gives the last weights, or those that did best on `watched`."""
    model, least = run.start, math.inf
    per_code = np.array([column.scale.per_code for column in model.outputs])
    samples, errors = [], []
    for learned in train(device, run, progress):
        samples.append(learned)
        errors.append(rms(model.residuals(device, watched), axis=0))
        error = np.prod(errors[-1] / per_code + 1)
        keep = (error < least) if keep_best else (learned == run.sample_count)
        if keep:
            weights, kept, least = _weights(device), len(samples) - 1, error
    return weights, LearningCurve(np.array(samples), np.array(errors), kept)


def _polished(device: Device, run: TrainingRun[StaticMap], rows: Rows) -> Codes:
    """The best weights of some more short passes, by the fourth power of their errors.

    A multiplier sees only the top bits of a weight. Those never settle, but hop between two values.
    """
    last, least = run.stages[-1], math.inf
    stage = Stage(last.record[:_POLISHED_ROWS], last.steps[-1:], last.settings)
    samples, _ = run.start.samples(part(rows, slice(_POLISHED_ROWS)), learn=True)
    samples["learn"] = 0
    for _ in range(_POLISHES):
        errors = samples["target"] - device.process(samples)["prediction"]
        if (error := np.sum(errors.astype(float) ** 4)) < least:
            weights, least = _weights(device), error
        learn_stage(device, stage)
    return weights


def _weights(device: Device) -> Codes:
    device.flush()
    return device.read_weights()
