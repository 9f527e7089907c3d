"""Baldi's arrays. Each function gives a row of features for each input."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Reals


def bernstein(x: ArrayLike, degree: int) -> Reals:
    """Baldi (2), for x in [0, 1]."""
    column, k = np.asarray(x, float)[:, None], np.arange(degree + 1)
    return comb(degree, k) * column**k * (1 - column) ** (degree - k)


def gaussian(x: ArrayLike, centres: ArrayLike, sigma: ArrayLike) -> Reals:
    """Baldi (9), scaled to a peak of one."""
    distance = np.subtract.outer(np.asarray(x, float), np.asarray(centres, float))
    return np.exp(-((distance / np.asarray(sigma)) ** 2) / 2)


def tensor_product(factors: list[Reals]) -> Reals:
    """Baldi (7) and (20). The last factor's index runs fastest."""
    result = factors[0]
    for factor in factors[1:]:
        result = (result[:, :, None] * factor[:, None]).reshape(len(result), -1)
    return result


def array_features(design: Design, codes: ArrayLike, size: int | None = None) -> Reals:
    """What a design's array gives for rows of input codes, in the order of its weights.

    `size` is the number of units in use, which matters only to a Bernstein array.
    """
    basis = design.basis
    positions = (design.formats.data.decode(codes).reshape(-1, basis.input_count) + 1) / 2

    def axis(position: Reals) -> Reals:
        if isinstance(basis, Bernstein):
            units = size or basis.capacity
            return np.pad(bernstein(position, units - 1), ((0, 0), (0, basis.capacity - units)))
        assert isinstance(basis, Gaussian)
        steps, half = position * 2**basis.cell_width, basis.window // 2
        centres = np.arange(basis.axis_weights) - (half - 1)
        offset = steps[:, None] - centres
        return gaussian(steps, centres, basis.sigma) * ((offset >= -half) & (offset < half))

    return tensor_product([axis(position) for position in positions.T])
