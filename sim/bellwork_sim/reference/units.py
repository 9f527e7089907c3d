"""Fixed units in floating point: sigmoids (Baldi, 21), and Gaussians at any centres (10)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from bellwork_hdl.bases.fixed_units import FixedUnits
from bellwork_hdl.bases.sigmoid import Sigmoid
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import Preset


def sigmoids(x: Reals, w: Reals, thresholds: Reals, order: int = 0, axis: int = 0) -> Reals:
    """f(w·x + θ), or its derivative by one input. `w` has a row for each input."""
    z = expit(x @ w + thresholds)
    if order == 0:
        return z
    slope = z * (1 - z) * w[axis]  # Bishop (27)
    return slope if order == 1 else slope * (1 - 2 * z) * w[axis]  # Bishop (28)


def gaussians(x: Reals, centres: Reals, sharpness: Reals, order: int = 0, axis: int = 0) -> Reals:
    """exp(-|x - c|² / 2σ²), or its derivative by one input. `sharpness` is 1 / σ."""
    d = (x[:, :, None] - centres) * sharpness
    factor = [d[:, axis] ** 0, -d[:, axis], d[:, axis] ** 2 - 1][order]
    return factor * sharpness**order * np.exp(-np.sum(d**2, axis=1) / 2)


def unit_features(
    design: Design, preset: Preset, codes: ArrayLike, orders: Sequence[int] = ()
) -> Reals:
    """What a design's loaded units give for rows of input codes, in the order of its weights."""
    basis = design.basis
    assert isinstance(basis, FixedUnits)
    x = design.formats.data.decode(codes).reshape(-1, basis.inputs)
    axis, order = next(((axis, n) for axis, n in enumerate(orders) if n), (0, 0))
    [in_use] = preset.words(design.registers["units"])
    by_input, [by_unit] = (
        r.format.decode(preset.words(design.registers[r.name])).reshape(-1, basis.units)[:, :in_use]
        for r in basis.parameters(design)
    )
    features = np.zeros((len(x), design.bank_count))
    if isinstance(basis, Sigmoid):
        features[:, : len(by_unit)] = 2 * sigmoids(x, by_input, by_unit, order, axis) - (order == 0)
        features[:, -1] = order == 0
    else:
        features[:, : len(by_unit)] = gaussians(x, by_input, by_unit, order, axis)
    return features * basis.derivative_length(design, preset) ** order if order else features
