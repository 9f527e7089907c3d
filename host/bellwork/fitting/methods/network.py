"""Fitting a network of sigmoids, both of whose layers learn on the device."""

import math
from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.network import HIDDEN_SHIFT, MAX_UNITS, RATE
from bellwork_hdl.bases.spread import steepness
from bellwork_hdl.errors import InputError

from ...models.bases import map_basis
from ...models.kinds.static import StaticMap
from ..fixed_units import FixedUnitsMethod
from ..penalty import can_smooth, curvature_rows, even_points
from ..plan import Plan, Task
from ..selection import select
from ..steps import staged

_SAMPLES = 150_000
"""To learn, for each input."""

_FEWEST_PASSES = 2
_STAGES = 24
_GENTLE_STEP, _LAST_STEP, _LEAST_STEP = 0.2, 0.01, 3e-4

_HEAD_START = 30
"""A stiff penalty begins at most this many times weaker than it ends, and lets the data in."""


def plan(task: Task) -> Plan:
    model, smooth = _choose(task)
    samples, _ = model.samples(task.rows, learn=True)
    [shift] = model.preset.settings["step_shift"]

    # Bishop's (2) weighs means, and steps weigh sums. More points share a strong penalty.
    gain = model.basis.derivative_gain(model.design, model.size, model.preset, 2)
    penalty = smooth * gain**2 * len(samples) / 2**shift
    inputs = len(model.inputs)
    ceiling = _largest_smoothing(model)
    wanted = math.ceil(min(penalty / ceiling, len(samples) / inputs))
    points = samples["x"] if task.at_data else even_points(model, max(wanted, 64 * inputs))
    record = np.concatenate([samples, curvature_rows(model, points[: len(points) * bool(smooth)])])
    balance = penalty / len(points)

    # The units find their places at a large step, in the first half. Then the noise dies down.
    faithful = max(ceiling / max(balance, ceiling), _LEAST_STEP)
    first = min(_GENTLE_STEP if task.stops_early else 1.0, _HEAD_START * faithful)
    step = model.design.formats.step
    steps = step.encode(np.geomspace(first, min(_LAST_STEP, faithful), _STAGES))
    smoothing = RATE.encode(step.decode(steps) * balance)
    shares = np.append(_STAGES, np.ones(_STAGES - 1))
    passes = task.passes or max(_FEWEST_PASSES, round(_SAMPLES * inputs / len(record)))
    return Plan(model, smooth, passes, list(staged(record, steps, smoothing, shares, passes)))


def _largest_smoothing(model: StaticMap) -> float:
    """About the μλ above which the core halves it. Curvature grows as the square of steepness."""
    stored = steepness(model.size, len(model.inputs)) / 2**HIDDEN_SHIFT
    return min(4 / stored**4, float(RATE.decode(RATE.max)))


def _choose(task: Task) -> tuple[StaticMap, float]:
    """The network to start from, and λ.

    λ weighs the curvature of the map, whatever computes it, and units that learn can do what as
    many fixed ones can. So both are cross-validated on fixed units, where a trial is one solve.
    """
    capacity = MAX_UNITS if task.design is None else map_basis(task.basis).capacity(task.design)
    size, smooth = task.size, task.smooth
    if not can_smooth(task.blank(size or capacity)):
        if smooth:
            raise InputError("this design has no curvature penalty; give --smooth 0")
        smooth = 0.0
    if size is None or smooth is None:
        fixed = replace(task, basis="sigmoid", design=None, size=None, smooth=smooth)
        trial, smooth = select(FixedUnitsMethod(), fixed)
        size = size or min(trial.model.size, capacity)
    return task.blank(size), smooth
