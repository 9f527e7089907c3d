"""Baldi's direct solve (18), for any basis that is linear in its weights."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import scipy

from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Reals

from ...models import StaticMap
from ...models.rows import part
from ..least_squares import LeastSquares, Matrix, normal_equations
from .gaps import Gaps
from .trial import TIKHONOVS, Trial, each_at_its_own

MAX_WEIGHTS = 5000
_FEATURES_AT_ONCE = 1 << 21


def require_solvable(blank: StaticMap) -> None:
    basis = blank.design.basis
    if basis.hidden_sets:
        raise InputError(f"a {basis.kind()} is not linear in its weights; use fit")
    if isinstance(basis, Gaussian) and (blank.size + basis.window) ** basis.inputs > MAX_WEIGHTS:
        raise InputError(f"a direct solve takes at most {MAX_WEIGHTS} weights; use fit")


def solve_directly(trial: Trial, smooths: Sequence[float]) -> tuple[float, StaticMap]:
    """On all the task's rows, with a λ for each output. Gives also Tikhonov's α.

    That adds α |w|² to the mean squared error. One that was not given rises until the design can
    hold the weights.
    """
    blank, task = trial.model, trial.task
    size, at_once = blank.design.term_count, _FEATURES_AT_ONCE // blank.design.bank_count
    gram, moments = scipy.sparse.csr_array((size, size)), np.zeros((size, 1))
    for start in range(0, task.row_count, at_once):
        positions, targets = blank.unrounded(part(task.rows, slice(start, start + at_once)))
        more = normal_equations(blank.float_features(positions), targets)
        gram, moments = gram + more[0], moments + more[1]

    if gaps := Gaps(trial):
        first = _solver(trial, smooths, gram, moments)(trial.tikhonov)
        positions, targets = gaps.bridges(lambda at: blank.float_features(at) @ first, min(smooths))
        more = normal_equations(blank.float_features(positions), targets)
        gram, moments = gram + more[0], moments + more[1]

    weights = _solver(trial, smooths, gram, moments)
    larger = [alpha for alpha in TIKHONOVS if task.tikhonov is None and alpha > trial.tikhonov]
    tries = ((alpha, weights(alpha)) for alpha in (trial.tikhonov, *larger))
    tikhonov, solved = first_representable(
        blank, (each for each in tries if not larger or trial.is_safe(each[1]))
    )
    shape = len(smooths), *blank.design.bank_addresses.shape[1:]
    return tikhonov, blank.solved(solved.T.reshape(shape), "direct solve")


def _solver(
    trial: Trial, smooths: Sequence[float], gram: Matrix, moments: Reals
) -> Callable[[float], Reals]:
    """From Tikhonov's α to the weights."""
    problems = {s: LeastSquares(gram, moments, trial.penalty(s)) for s in set(smooths)}
    return lambda tikhonov: each_at_its_own(
        smooths, lambda s: problems[s].solve(tikhonov * trial.task.row_count, smoothing=1)
    )


def first_representable(
    model: StaticMap, trials: Iterable[tuple[float, Reals]]
) -> tuple[float, Reals]:
    """The first Tikhonov α, with its weights, whose weights the design can hold."""
    for tikhonov, weights in trials:
        if model.can_represent(weights):
            return tikhonov, weights
    limit = 2**model.design.weight_headroom
    raise InputError(
        t"the weights would pass the design's ±{limit}; give a larger {Option('tikhonov')}"
    )
