"""The normalised LMS rule, one sample after another (Baldi, 1, 15 and 16)."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.fixed import Reals


def lms(
    features: Reals,
    targets: ArrayLike,
    step: float,
    *,
    least_energy: Reals | float = 0.0,
    delay: int = 0,
    weights: Reals | None = None,
) -> tuple[Reals, Reals]:
    """e = d - w·φ, then w += step e φ / max(φ·φ, least_energy). Returns the errors and weights.

    With a `delay`, each update arrives that many samples late, as in a plainly pipelined core.
    Weights have a row for each column of `targets`.
    """
    errors = np.array(targets, float)
    w = np.zeros((*errors.shape[1:], features.shape[1])) if weights is None else weights.copy()
    gains = step / np.maximum(np.einsum("ij,ij->i", features, features), least_energy)
    late: deque[Reals] = deque()
    for t, (phi, gain) in enumerate(zip(features, gains, strict=True)):
        errors[t] -= w @ phi
        late.append(np.multiply.outer(gain * errors[t], phi))
        if len(late) > delay:
            w += late.popleft()
    return errors, w + sum(late)
