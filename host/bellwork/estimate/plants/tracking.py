"""How an identified plant goes on learning by itself: its conditioning, pace and guards."""

from collections.abc import Mapping

import numpy as np

from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules import Rls

from ...models import InputOutputModel, Plant
from ...models.adaptation import by_least_squares
from ...models.rows import matrix, part, rms
from ..guards import guarded_plant, noise_share
from .problem import Problem

_CLEAN_STEP, _NOISY_STEP = 0.5, 0.2
"""States count as clean if they needed no filter."""
_ENERGY = 1.5
"""High enough that learning goes on apace in the quieter stretches."""

_FEEDBACK_STEP, _FEEDBACK_ROWS = 1.5, 128
"""A model of past outputs must also take unfiltered terms, which leaves some features small. So
all are made small, and the step large: each loses its error in about that many rows at best."""
_MOST_WEIGHT_SHARE = 0.5
"""Of the limit. The rest is room for the plant to change."""

_SETTLING = 2
"""Time constants of the noise filter."""

_MEMORY = 128
"""The rows that least squares remembers. Old rows hold out longest where the input is weakest."""
_NOISY = 0.02
"""If the free run misses more of the outputs' spread, twice as many rows are needed to average."""
_RESTING_RESIDUAL = 1 / 8
"""A row of the triangle rests below this share of the least feature's RMS."""


def conditioned_for_tracking(problem: Problem, weights: Reals) -> Plant:
    """The plant with the conditioning and the pace to go on with, in which all of `weights` fit."""
    plant, frozen = problem.plant, ~np.isnan(problem.known)
    if isinstance(plant, InputOutputModel) and plant.conditioned:
        plant, step = _conditioned_for_feedback(problem, plant, weights), _FEEDBACK_STEP
    else:
        step = _CLEAN_STEP if plant.continuous and not plant.filter else _NOISY_STEP
        plant = problem.conditioned(frozen, weights, _ENERGY)
    if by_least_squares(plant.design):
        return plant.adapting(forget=1 - 1 / _MEMORY)
    return plant.with_step(step)


def _conditioned_for_feedback(problem: Problem, plant: InputOutputModel, weights: Reals) -> Plant:
    """For the longest filter, up to its own, at which the weights have room.

    After a change of gain, past outputs no longer cancel past inputs. Features that relied on
    that would clip, and lead a gradient rule to correct the poles.
    """
    energy = problem.active.sum() / _FEEDBACK_STEP / _FEEDBACK_ROWS
    frozen, room = ~np.isnan(problem.known), _MOST_WEIGHT_SHARE * 2**plant.design.weight_headroom
    for shift in reversed(range(plant.filter + 1)):
        conditioned = problem.filtered_by(shift).conditioned(
            frozen, weights, energy, bypassed=True, loose=plant.fed_back
        )
        if abs(conditioned.as_core_weights(weights)).max() < room:
            break
    return conditioned.with_filter(0)


def in_service(plant: Plant, problem: Problem) -> Plant:
    """With the noise filter and the covariance of the `problem` that it was learned from."""
    if isinstance(plant, InputOutputModel):
        shift = problem.plant.filter
        plant = plant.in_service(shift, settling=_SETTLING * ((1 << shift) - 1))
    if by_least_squares(plant.design):
        plant = _with_covariance(plant, problem.filtered.terms @ plant.conditioning.T)
    return plant


def with_guards(
    plant: Plant, problem: Problem, free_run: Mapping[str, float], one_step: Mapping[str, float]
) -> Plant:
    """And with a memory to suit. Both follow from those RMS errors, and the equations' own."""
    record, (terms, target) = problem.record, problem.filtered
    rows, errors = part(record.rows, record.inside), target - terms @ plant.weights.T
    by_output = [np.array([*rmse.values()]) for rmse in (free_run, one_step)]
    is_noisy = noise_share(by_output[0], matrix(rows, plant.predicts)) > _NOISY
    if is_noisy and by_least_squares(plant.design):
        plant = plant.adapting(forget=1 - 1 / (2 * _MEMORY))
    return guarded_plant(plant, rows, errors, 1 << problem.plant.filter, *by_output)


def _with_covariance(plant: Plant, features: Reals) -> Plant:
    """That of `_MEMORY` rows."""
    design, sizes = plant.design, rms(features, axis=0)
    gram = features.T @ features * min(1, _MEMORY / len(features))
    least = design.formats.data.encode(_RESTING_RESIDUAL * sizes[sizes > 0].min())
    return plant.with_weight_codes(Rls().words(design, plant.core_weights, gram)).with_codes(
        step=design.formats.step.encode(1), least_residual=least
    )
