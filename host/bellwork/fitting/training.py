"""Running a plan on a device."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fixed import Codes, Reals

from ..driver import Device, Progress
from ..models import Rows
from ..models.kinds.static import StaticMap
from ..models.rows import pieces, rms
from .plan import Plan, Stage

_SPACING = 1.3
"""Between one look at the error and the next, the work done grows by this factor."""


@dataclass(frozen=True)
class Training:
    """`errors[look, output]` is the RMS error on the watched rows after `samples[look]`.

    kept: the look at which the weights of `model` were read.
    """

    model: StaticMap
    samples: Codes
    errors: Reals
    kept: int


def train(
    device: Device, plan: Plan, watched: Rows, *, keep_best: bool, progress: Progress
) -> Training:
    """Takes `device` from `plan.start` to the last weights, or to the best on `watched`."""
    start, model, kept, least = plan.start, plan.start, -1, math.inf
    per_code = np.array([column.scale.per_code for column in start.outputs])
    counts: list[int] = []
    errors: list[Reals] = []
    for count in _run(device, plan.stages, progress):
        counts.append(count)
        errors.append(rms(residuals(device, start, watched), axis=0))
        if keep_best and (error := np.prod(errors[-1] / per_code + 1)) < least:
            model, kept, least = start.read_from(device), len(counts) - 1, error
    if not keep_best:
        model = start.read_from(device)

    weights = np.array(model.preset.weights)
    for output, own in plan.apart.items():
        device.write_weights(np.zeros_like(weights))
        learned = train(device, own, watched, keep_best=keep_best, progress=progress).model
        weights[output] = np.asarray(learned.preset.weights)[output]
    device.flush()
    device.write_weights(weights)
    return Training(model.read_from(device), np.array(counts), np.array(errors), kept)


def residuals(device: Device, model: StaticMap, rows: Rows) -> Reals:
    """[row, output], of the weights that `device` has now."""
    predict = model.predictor(device)
    predictions = np.concatenate([predict(piece)[0] for piece in pieces(rows)])
    return np.column_stack([rows[name] for name in model.predicts]) - predictions


def _run(device: Device, stages: Sequence[Stage], progress: Progress) -> Iterator[int]:
    """Pauses ever more rarely, and at the end, to give the number of samples learned."""
    loaded, count, paused = None, 0, 0
    for stage in stages:
        if stage.record is not loaded:
            device.load(loaded := stage.record)
        for name, code in stage.settings.items():
            device.set(name, code)
        steps, length = stage.steps, len(stage.record)
        while len(steps):
            now, steps = np.split(steps, [max(1, math.ceil((paused * _SPACING - count) / length))])
            device.replay(now, progress)
            count += len(now) * length
            if count >= paused * _SPACING:
                yield (paused := count)
    if paused < count:
        yield count
