"""Between a continuous-time plant and what the trapezoidal rule sees of it."""

import numpy as np
import scipy

from bellwork_hdl.fixed import Reals

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(64)


def from_trapezoid(seen: Reals, dt: float) -> Reals:
    """M, such that a plant has [A B] = M [Â B̂] if Δx/dt = Â (x + Δx/2) + B̂ u. `seen` is Â.

    X = Â dt/2 is tanh(A dt/2), so M = atanh(X)/X, the mean of 1/(1 - t²X²) for t from 0 to 1.
    That needs no inverse of X, and takes a stack of matrices at once.
    """
    squared, identity = seen @ seen * (dt / 2) ** 2, np.eye(seen.shape[-1])
    upper = zip(_NODES[_NODES > 0], _NODE_WEIGHTS[_NODES > 0], strict=True)
    return np.sum([w * np.linalg.inv(identity - t**2 * squared) for t, w in upper], axis=0)


def hold_integrals(a: Reals, steps: Reals) -> Reals:
    """Γ = ∫ exp(As) ds over each step: a step changes x by Γ times the rate at its start."""
    size, longest = len(a), steps.max(initial=0)
    distinct, which = np.unique(np.round(steps / longest, 7) * longest, return_inverse=True)
    augmented = np.block([[a, np.eye(size)], [np.zeros((size, 2 * size))]])
    return scipy.linalg.expm(augmented * distinct[:, None, None])[which, :size, size:]
