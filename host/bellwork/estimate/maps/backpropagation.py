"""How a network is trained by backpropagation, in which both its layers learn."""

import math
from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.hidden_layer import HIDDEN_SHIFT
from bellwork_hdl.bases.network import MAX_UNITS
from bellwork_hdl.bases.spread import steepness
from bellwork_hdl.rules.backpropagation.rate import RATE

from ...models import StaticMap
from ..annealing import Annealing
from ..training import TrainingRun
from .choice import Sizes
from .penalty import curvature_rows, even_points, require_penalty
from .task import GENTLE_STEP, Task
from .training_plan import TrainingPlan, shuffled_stages
from .trial import Trial

_SAMPLES = 150_000
"""To learn, for each input."""

_FEWEST_PASSES = 2
_STEP_COUNT = 24
_LAST_STEP, _LEAST_STEP = 0.01, 3e-4

_HEAD_START = 30
"""The first step is at most this many times the largest at which the penalty is not clipped."""


def plan_backpropagation(task: Task) -> TrainingPlan:
    model, smooth, trial = _choose(task)
    samples, _ = model.samples(task.rows, learn=True)
    [shift] = model.codes("step_shift").tolist()

    # Bishop's error (2) is made of means, and a pass descends sums. A strong penalty is shared
    # among more points.
    penalty = smooth * model.derivative_gain(2) ** 2 * len(samples) / 2**shift
    inputs = len(model.inputs)
    ceiling = _largest_smoothing(model)
    wanted = math.ceil(min(penalty / ceiling, len(samples) / inputs))
    even = even_points(model, max(wanted, 64 * inputs))
    points = model.positions(samples["x"]) if task.at_data else even
    record = np.concatenate([samples, curvature_rows(model, points if smooth else points[:0])])
    step_ratio = penalty / len(points)

    # The units find their places at a large step, in the first half. Then the noise dies down.
    unclipped_step = max(ceiling / max(step_ratio, ceiling), _LEAST_STEP)
    first = min(GENTLE_STEP if task.stops_early else 1.0, _HEAD_START * unclipped_step)
    annealing = Annealing.between(first, min(_LAST_STEP, unclipped_step), _STEP_COUNT)
    annealing = annealing.with_durations(np.append(_STEP_COUNT, np.ones(_STEP_COUNT - 1)))
    step = model.design.formats.step
    steps = step.encode(annealing.steps)
    smoothing = RATE.encode(step.decode(steps) * step_ratio) if smooth else None
    passes = task.passes or max(_FEWEST_PASSES, round(_SAMPLES * inputs / len(record)))
    stages = list(shuffled_stages(record, annealing, passes, steps, smoothing))
    run = TrainingRun(model, stages, np.ones(len(model.outputs), bool))
    return TrainingPlan(model, [run], smooth, [smooth] * len(model.outputs), passes, trial)


def _largest_smoothing(model: StaticMap) -> float:
    """About the μλ above which the core halves it. Curvature grows as the square of steepness."""
    stored = steepness(model.size, len(model.inputs)) / 2**HIDDEN_SHIFT
    return min(4 / stored**4, float(RATE.decode(RATE.max)))


def _choose(task: Task) -> tuple[StaticMap, float, Trial]:
    """The network to start from, λ, and the trial that chose them.

    λ weighs the curvature of the map, whatever computes it, and units that learn can do what as
    many fixed ones can. So both are cross-validated on fixed units, where a trial is one solve.
    """
    form = task.form
    capacity = form.imposed.basis.capacity if form.imposed else MAX_UNITS
    largest, size = form.blank(form.size or capacity), form.size
    require_penalty(largest, task.smooth)
    smooth = task.smooth if largest.design.basis.derivatives else 0.0
    fixed = replace(form.linear(), size=size if smooth is not None else None)
    trial, smooth = Sizes(replace(task, form=fixed, smooth=smooth)).chosen()
    return form.blank(size or min(trial.model.size, capacity)), smooth, trial
