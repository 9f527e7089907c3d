"""Baldi's arrays. Each function gives a row of features for each input."""

import numpy as np
from numpy.polynomial import HermiteE
from numpy.typing import ArrayLike
from scipy.special import comb

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Reals


def bernstein(x: ArrayLike, degree: int, order: int = 0) -> Reals:
    """Baldi (2), or a derivative of it, for x in [0, 1]."""
    if order > degree:
        return np.zeros((np.size(x), degree + 1))
    if order:
        return -degree * np.diff(bernstein(x, degree - 1, order - 1), prepend=0, append=0)
    column, k = np.asarray(x, float)[:, None], np.arange(degree + 1)
    return comb(degree, k) * column**k * (1 - column) ** (degree - k)


def gaussian(x: ArrayLike, centres: ArrayLike, sigma: ArrayLike, order: int = 0) -> Reals:
    """Baldi (9), scaled to a peak of one, or a derivative of that."""
    width = np.asarray(sigma, float)
    z = np.subtract.outer(np.asarray(x, float), np.asarray(centres, float)) / width
    return HermiteE.basis(order)(z) * np.exp(-(z**2) / 2) / (-width) ** order


def tensor_product(factors: list[Reals]) -> Reals:
    """Baldi (7) and (20). The last factor's index runs fastest."""
    result = factors[0]
    for factor in factors[1:]:
        result = (result[:, :, None] * factor[:, None]).reshape(len(result), -1)
    return result


def array_features(
    design: Design, codes: ArrayLike, size: int | None = None, orders: ArrayLike = 0
) -> Reals:
    """What a design's array gives for rows of input codes, in the order of its weights.

    `size` is the number of units in use, which matters only to a Bernstein array. `orders` is the
    samples' field `order`.
    """
    basis = design.basis
    assert isinstance(basis, Bernstein | Gaussian)
    positions = (design.formats.data.decode(codes).reshape(-1, basis.input_count) + 1) / 2

    def axis(position: Reals, order: int) -> Reals:
        if isinstance(basis, Bernstein):
            units = size or basis.capacity
            features = bernstein(position, units - 1, order)
            features /= basis.derivative_gain(units, order) or 1
            return np.pad(features, ((0, 0), (0, basis.capacity - units)))
        steps, half = position * 2**basis.cell_width, basis.window // 2
        centres = np.arange(basis.axis_weights) - (half - 1)
        offset = steps[:, None] - centres
        features = gaussian(steps, centres, basis.sigma, order) / basis.derivative_gain(2, order)
        return features * ((offset >= -half) & (offset < half))

    factors = []
    for position, order in zip(
        positions.T, np.broadcast_to(orders, positions.shape).T, strict=True
    ):
        factors.append(np.empty((len(position), basis.axis_weights)))
        for n in np.unique(order).tolist():
            factors[-1][order == n] = axis(position[order == n], n)
    return tensor_product(factors)
