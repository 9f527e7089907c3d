"""The features of a static design in floating point, in the order of its weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import singledispatch

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bellwork_hdl.bases.array import Array
from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.fixed_units import FixedUnits
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.bases.sigmoid import Sigmoid
from bellwork_hdl.bases.static import Static
from bellwork_hdl.bases.uneven import Uneven
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Reals
from bellwork_hdl.registers import Access, Preset

from ..model.bases import basis_model
from ..model.bases.basis import Batch
from .arrays import bernstein, gaussian
from .units import gaussians, sigmoids

type Touched = tuple[Codes, Reals]
"""The weights that each sample touches and their features, both as [sample, place]."""


def float_features(
    design: Design[Static], codes: ArrayLike, preset: Preset | None = None, orders: ArrayLike = 0
) -> scipy.sparse.csr_array:
    """[sample, weight], for positions [sample, input] as codes that need not be whole.

    `orders` is the samples' field `order`. The features must not depend on any weight.
    """
    basis = design.basis
    codes = np.reshape(codes, (-1, basis.inputs))
    orders = np.broadcast_to(orders, codes.shape)
    kinds = orders @ 4 ** np.arange(basis.inputs)
    weights = np.empty((len(codes), design.bank_count), np.int64)
    values = np.empty(weights.shape)
    for first in np.unique(kinds, return_index=True)[1]:
        alike = kinds == kinds[first]
        weights[alike], values[alike] = touched(
            basis, design, preset or Preset(), codes[alike], orders[first].tolist()
        )
    starts = np.arange(len(codes) + 1) * design.bank_count
    shape = len(codes), design.term_count
    return scipy.sparse.csr_array((values.ravel(), weights.ravel(), starts), shape)


@singledispatch
def touched(
    basis: Static, design: Design, preset: Preset, codes: Reals, orders: list[int]
) -> Touched:
    """A basis that has no formula here gets the rounded features of its bit-exact model."""
    samples = design.sample.zeros(len(codes))
    samples["x"] = np.rint(codes)
    if basis.derivatives:
        samples["order"] = orders
    names = [register.name for register in design.registers.with_access(Access.SETTING)]
    settings = {name: design.codes(preset, name) for name in names}
    batch = Batch.of(replace(design, warp_width=None), samples, settings)
    features = basis_model(design, 0).features(batch)

    weight_at = np.zeros((design.bank_count, basis.bank_depth), np.int64)
    weight_at[tuple(map(np.ravel, basis.placement()))] = np.arange(design.term_count)
    rows = np.zeros((1, 1), np.int64) if features.rows is None else features.rows
    factors = [design.formats.feature.decode(factor) for factor in features.factors]
    return weight_at[np.arange(design.bank_count), rows], _outer(np.multiply, factors)


@touched.register
def _(basis: Gaussian, design: Design, preset: Preset, codes: Reals, orders: list[int]) -> Touched:
    def axis(position: Reals, order: int) -> Touched:
        first, within = np.divmod(position * 2**basis.cell_width, 1)
        phases, which = np.unique(within, return_inverse=True)
        window = np.arange(basis.window)
        if order:  # A core's derivatives are corrected for what the window cuts off.
            units = basis.units(phases, order)[:, ::-1]
        else:
            units = gaussian(phases, window - (basis.window // 2 - 1), basis.sigma)
        return first.astype(np.int64)[:, None] + window, units[which]

    return _tensor_product(basis, design, axis, codes, orders)


@touched.register
def _(basis: Bernstein, design: Design, preset: Preset, codes: Reals, orders: list[int]) -> Touched:
    [degree] = design.codes(preset, "degree").tolist()

    def axis(position: Reals, order: int) -> Touched:
        units = bernstein(position, degree, order) / (basis.derivative_gain(degree + 1, order) or 1)
        return np.arange(basis.capacity)[None], np.pad(units, ((0, 0), (0, basis.degree - degree)))

    return _tensor_product(basis, design, axis, codes, orders)


@touched.register
def _(basis: Sigmoid, design: Design, preset: Preset, codes: Reals, orders: list[int]) -> Touched:
    def bipolar(x: Reals, w: Reals, thresholds: Reals, order: int, axis: int) -> Reals:
        return 2 * sigmoids(x, w, thresholds, order, axis) - (order == 0)

    weights, values = _layer(basis, design, preset, bipolar, codes, orders)
    values[:, -1] = not any(orders)
    return weights, values


@touched.register
def _(basis: Uneven, design: Design, preset: Preset, codes: Reals, orders: list[int]) -> Touched:
    return _layer(basis, design, preset, gaussians, codes, orders)


def _tensor_product(
    basis: Array,
    design: Design,
    axis: Callable[[Reals, int], Touched],
    codes: Reals,
    orders: list[int],
) -> Touched:
    """Baldi (7) and (20), of the units that `axis` gives at positions in [0, 1)."""
    positions = (design.formats.data.decode(codes) + 1) / 2
    weights, units = zip(*map(axis, positions.T, orders, strict=True), strict=True)
    strides = basis.axis_weights ** np.arange(basis.inputs)[::-1]
    offsets = [own * stride for own, stride in zip(weights, strides, strict=True)]
    return _outer(np.add, offsets), _outer(np.multiply, list(units))


def _outer(operation: np.ufunc, factors: list[np.ndarray]) -> np.ndarray:
    """Row by row, and flattened. The last factor's index runs fastest."""
    result = factors[0]
    for factor in factors[1:]:
        result = operation(result[:, :, None], factor[:, None]).reshape(len(result), -1)
    return result


def _layer(
    basis: FixedUnits,
    design: Design,
    preset: Preset,
    units: Callable[[Reals, Reals, Reals, int, int], Reals],
    codes: Reals,
    orders: list[int],
) -> Touched:
    axis, order = next(((axis, n) for axis, n in enumerate(orders) if n), (0, 0))
    [in_use] = design.codes(preset, "units")
    by_input, [by_unit] = (
        r.format.decode(design.codes(preset, r.name)).reshape(-1, basis.units)[:, :in_use]
        for r in basis.parameters(design)
    )
    values = np.zeros((len(codes), design.bank_count))
    values[:, :in_use] = units(design.formats.data.decode(codes), by_input, by_unit, order, axis)
    return np.arange(design.bank_count)[None], values * basis.derivative_length(preset) ** order
