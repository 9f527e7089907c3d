"""Baldi's direct solve (18), for any basis that is linear in its weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals
from bellwork_sim.reference.baldi import DirectSolve

from .problem import Problem, first_held

MAX_WEIGHTS = 4200
_FEATURES_AT_ONCE = 1 << 22


class Direct(NamedTuple):
    """`score` is the log of the cross-validated error, and `weights` are shaped as the design's."""

    score: float
    tikhonov: float
    weights: Reals


def direct(problem: Problem, tikhonovs: Sequence[float]) -> Direct:
    """With the best of `tikhonovs` by cross-validation, among those that the design can hold."""
    model, count = problem.blank, len(problem.codes)
    shape = model.design.weight_addresses.shape[1:]
    total = int(np.prod(shape))
    a, b = sparse.csr_array((total, total)), np.zeros((total, problem.targets.shape[1]))
    for rows in np.array_split(np.arange(count), count * total // _FEATURES_AT_ONCE + 1):
        phi = model.basis.float_features(
            model.design, model.size, model.preset, problem.codes[rows]
        )
        if phi is None:
            raise InputError(f"a {model.basis.name} is not linear in its weights; use fit")
        few = sparse.csr_array(phi) if np.count_nonzero(phi) < phi.size / 8 else phi
        a += sparse.csr_array(few.T @ few)
        b += few.T @ problem.targets[rows]
        if len(touched := np.flatnonzero(a.diagonal())) > MAX_WEIGHTS:
            raise InputError(f"a direct solve takes at most {MAX_WEIGHTS} weights; use fit")

    power = np.mean(problem.targets**2, axis=0)
    system = DirectSolve(a[touched][:, touched].toarray() / count, b[touched] / count, power, count)
    scores = {alpha: float(np.log(system.validated_error(alpha)).mean()) for alpha in tikhonovs}
    best_first = sorted(scores, key=scores.__getitem__)
    tikhonov, solved = first_held(model, ((alpha, system.weights(alpha)) for alpha in best_first))
    weights = np.zeros_like(b)
    weights[touched] = solved
    return Direct(scores[tikhonov], tikhonov, weights.T.reshape(-1, *shape))
