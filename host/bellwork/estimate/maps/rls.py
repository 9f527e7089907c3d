"""How a map is trained by recursive least squares."""

import math
from functools import partial

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fields import Records
from bellwork_hdl.rules import Rls

from ...models import StaticMap
from ..training import TrainingRun, first_pass
from .choice import Sizes
from .penalty import curvature_rows
from .task import Task
from .training_plan import TrainingPlan
from .trial import STRAIGHT_LINE_SMOOTH, Trial

_TOTAL_WEIGHT = 1 << 14
"""Fewer rows are repeated, until the ridge of a start from zero counts for nothing."""

_LEAST_WEIGHT = 2**-6
"""Of a data row. A lighter one would be lost in the rounding."""

_MOST_STIFFNESS = 16
"""The weight of the curvature rows over that of the data. More would outrun a band's fill."""

_MEMORY = 16
"""The most rows for each unit that a fit counts as, beside those that it goes on to track."""


def plan_rls(task: Task) -> TrainingPlan:
    """A row's weight is its step, which is at most 1, times how often it is given.

    The outputs share one triangle, and so one λ.
    """
    trial, smooth = Sizes(task).chosen()
    samples, _ = trial.model.samples(task.rows, learn=True)
    curvature, ratio = _weighted_curvature(trial, smooth)
    if (excess := ratio * len(curvature) / len(samples) / _MOST_STIFFNESS) > 1:
        smooth = float(f"{min(smooth, STRAIGHT_LINE_SMOOTH) / excess / 1.05:.2g}")
        if task.smooth is not None:
            raise InputError(
                t"at a size of {trial.model.size}, rls takes a {Option('smooth')} of up to "
                t"{smooth:g}; lower {Option('size')}, or use nlms"
            )
        curvature, ratio = _weighted_curvature(trial, smooth)
    weight = max(_TOTAL_WEIGHT / (len(samples) + ratio * len(curvature)), _LEAST_WEIGHT)
    passes, repeats = math.ceil(weight), math.ceil(weight * ratio)
    record = np.concatenate([np.tile(samples, passes), np.tile(curvature, repeats)])
    record = np.random.default_rng(0).permutation(record)

    encode = trial.model.design.formats.step.encode
    settings = {"smoothing_step": (int(encode(weight * ratio / repeats)),)} if repeats else {}
    stages = first_pass(record, int(encode(weight / passes)), settings)
    smooths = [smooth] * len(trial.model.outputs)
    run = TrainingRun(trial.start, stages, np.ones(len(smooths), bool))
    # It goes on with rows that weigh as much as those it has learned.
    model = trial.model.with_codes(step=encode(min(weight, 1)))
    in_service = partial(_with_memory, learned=weight * len(samples), rows=len(samples))
    return TrainingPlan(model, [run], smooth, smooths, passes, trial, in_service)


def _weighted_curvature(trial: Trial, smooth: float) -> tuple[Records, float]:
    """Curvature rows, and what each weighs against a data row."""
    points = trial.penalty_points(smooth)
    of_data, of_curvature = trial.tuning.least_energies(trial.model)
    step_ratio = trial.step_ratio(smooth, trial.task.row_count, len(points))
    return curvature_rows(trial.model, points), step_ratio * of_data / of_curvature


def _with_memory(model: StaticMap, learned: float, rows: int) -> StaticMap:
    """A map of `rows` that weighed `learned` in all, set to follow a change at a steady pace.

    Forgetting would lose the parts that later rows do not visit. So the energies are scaled to
    its memory, and the usual one becomes their ceiling.
    """
    if "ceiling" not in model.design.registers:
        return model
    words = model.design.weights_in(model.preset).copy()
    energies = Rls().energies(model.design, words)
    memory = min(rows, _MEMORY * model.size ** len(model.inputs))
    energies[:] = energies * (memory / learned)
    ceiling = np.median(energies[energies > 0]) if energies.any() else 0
    step = model.design.formats.step.encode(1)
    return model.with_weight_codes(words).with_codes(ceiling=ceiling, step=step)
