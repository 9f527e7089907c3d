"""Baldi's arrays. Each function gives a row of features for each input."""

import numpy as np
import scipy
from numpy.polynomial import HermiteE
from numpy.typing import ArrayLike

from bellwork_hdl.fixed import Reals


def bernstein(x: ArrayLike, degree: int, order: int = 0) -> Reals:
    """Baldi (2), or a derivative of it, for x in [0, 1]."""
    if order > degree:
        return np.zeros((np.size(x), degree + 1))
    if order:
        return -degree * np.diff(bernstein(x, degree - 1, order - 1), prepend=0, append=0)
    column, k = np.asarray(x, float)[:, None], np.arange(degree + 1)
    return scipy.special.comb(degree, k) * column**k * (1 - column) ** (degree - k)


def gaussian(x: ArrayLike, centres: ArrayLike, sigma: ArrayLike, order: int = 0) -> Reals:
    """Baldi (9), scaled to a peak of one, or a derivative of that."""
    width = np.asarray(sigma, float)
    z = np.subtract.outer(np.asarray(x, float), np.asarray(centres, float)) / width
    return HermiteE.basis(order)(z) * np.exp(-(z**2) / 2) / (-width) ** order
