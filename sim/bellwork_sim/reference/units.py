"""Fixed units in floating point: sigmoids (Baldi, 21), and Gaussians at any centres (10)."""

import numpy as np
import scipy

from bellwork_hdl.fixed import Reals


def sigmoids(x: Reals, w: Reals, thresholds: Reals, order: int = 0, axis: int = 0) -> Reals:
    """f(w·x + θ), or its derivative by one input. `w` has a row for each input."""
    z = scipy.special.expit(x @ w + thresholds)
    if order == 0:
        return z
    slope = z * (1 - z) * w[axis]  # Bishop (27)
    return slope if order == 1 else slope * (1 - 2 * z) * w[axis]  # Bishop (28)


def gaussians(x: Reals, centres: Reals, sharpness: Reals, order: int = 0, axis: int = 0) -> Reals:
    """exp(-|x - c|² / 2σ²), or its derivative by one input. `sharpness` is 1 / σ."""
    d = (x[:, :, None] - centres) * sharpness
    factor = [d[:, axis] ** 0, -d[:, axis], d[:, axis] ** 2 - 1][order]
    return factor * sharpness**order * np.exp(-np.sum(d**2, axis=1) / 2)
