"""Recursive least squares as the textbooks give it, on the inverse of the Gram matrix."""

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.fixed import Reals


def rls(
    features: Reals,
    targets: ArrayLike,
    ridge: float,
    *,
    forgetting: float = 1.0,
    row_weights: ArrayLike = 1.0,
) -> tuple[Reals, Reals]:
    """The errors before each sample is learned, and the last weights [output, term].

    After t samples the weights minimise Σ λ^(t - n) row_weights[n] e[n]² + λ^t ridge |w|².
    """
    errors = np.array(targets, float)
    w = np.zeros((*errors.shape[1:], features.shape[1]))
    inverse = np.eye(features.shape[1]) / ridge
    alphas = np.broadcast_to(row_weights, len(features))
    for t, (phi, alpha) in enumerate(zip(features, alphas, strict=True)):
        errors[t] -= w @ phi
        direction = inverse @ phi
        gain = alpha * direction / (forgetting + alpha * phi @ direction)
        w += np.multiply.outer(errors[t], gain)
        inverse = (inverse - np.outer(gain, direction)) / forgetting
    return errors, w
