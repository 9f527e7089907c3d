"""Arrays of bell-shaped units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.array import Array
from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import KERNEL_WIDTH, KIND_WIDTH, Gaussian
from bellwork_hdl.bases.static import MAX_ORDER
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import History, cut, interpolated, nearest
from .basis import BasisModel, Batch, Features, Gram


class ArrayModel[B: Array](BasisModel[B]):
    """The tensor product of one array for each input."""

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        raise NotImplementedError

    def order(self, batch: Batch, axis: int) -> Codes:
        """Which derivative each sample takes along an axis."""
        if not self.basis.derivatives:
            return np.zeros(len(batch.x), np.int64)
        return np.minimum(batch.fields["order"][:, axis], MAX_ORDER).astype(np.int64)

    def features(self, batch: Batch) -> Features:
        positions = batch.x - self.design.formats.data.min
        axes = [self.axis(batch, axis, position) for axis, position in enumerate(positions.T)]
        rows = None
        for axis, stride in zip(axes, self.basis.row_strides, strict=True):
            if axis.rows is not None:
                before = np.zeros((len(batch.x), 1), np.int64) if rows is None else rows
                rows = (before[:, :, None] + stride * axis.rows[:, None]).reshape(len(before), -1)
        energies = [axis.energy for axis in axes if axis.energy is not None]
        return Features(
            [axis.factors[0] for axis in axes],
            rows,
            self._product([axis.overlaps for axis in axes]),
            self._product(energies) if energies else None,
        )

    def _product(self, overlaps: Sequence[Codes]) -> Codes:
        def fraction(axes: int) -> int:
            return self.basis.overlap_format(self.design, axes).fraction

        result = overlaps[0]
        for count, overlap in enumerate(overlaps[1:], start=1):
            result = cut(result * overlap, fraction(count) + fraction(1), fraction(count + 1))
        return result


class GaussianModel(ArrayModel[Gaussian], of=Gaussian):
    def __init__(self, design: Design[Gaussian], lags: int) -> None:
        super().__init__(design, lags)
        self._kernel = self.basis.kernel(design)
        self._past = [History(lags, 2) for _ in range(self.basis.inputs)]

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        window, step = self.basis.window, 1 << self.basis.step_width(self.design)
        now = np.column_stack([position, self.order(batch, axis)])
        position, order = now[:, :1], now[:, 1:]
        first, within = np.divmod(position, step)
        weight = first + (np.arange(window) - first) % window
        entry = np.where(order, (step * (order + 1) + within) // 2, within)
        entry = entry + (first + window - 1 - weight) * (step << self.basis.derivatives)
        features = interpolated(self.basis.bell(self.design), entry)

        past = self._past[axis].lagged(now)
        overlaps = self._overlaps(position - past[:, :, 0], order, past[:, :, 1])
        return Features([features], weight // window, overlaps, None)

    def _overlaps(self, ahead: Codes, order: Codes, other_order: Codes) -> Codes:
        half, kinds = 1 << KERNEL_WIDTH, 1 << KIND_WIDTH
        distance = cut(np.abs(ahead), self.basis.distance_width(self.design), KERNEL_WIDTH)
        distance = np.minimum(distance, half - 1)
        orders = order + other_order
        negated = (other_order + orders * (ahead < 0)) % 2
        derived = half + distance - distance % kinds + orders % 4 * 2 + negated
        return self._kernel[np.where(orders, derived, distance)]


class BernsteinModel(ArrayModel[Bernstein], of=Bernstein):
    def __init__(self, design: Design[Bernstein], lags: int) -> None:
        super().__init__(design, lags)
        self._overlap = self.basis.overlap_format(design)
        self._grams = [Gram(design, lags, count, self._overlap) for count in self.basis.banks]

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        formats, fraction = self.design.formats, self.basis.working_format(self.design).fraction
        polynomials = np.zeros((len(position), self.basis.degree + 1), np.int64)
        degree = min(self.basis.degree, int(batch.settings["degree"][0]))
        order = self.order(batch, axis)[:, None]
        polynomials[:, :1] = (order <= degree) << fraction
        width = self.design.data_width
        factor = formats.data.from_bits(position)[:, None]
        for level in range(degree):
            difference = np.roll(polynomials, 1, axis=1) - polynomials >> 1
            shares = cut(cut(polynomials, fraction, width) * factor, 2 * width, fraction)
            kept = np.where(factor < 0, np.roll(polynomials, 1, axis=1), polynomials)
            raised = kept + np.roll(shares, 1, axis=1) - shares
            polynomials = np.where(level < order, difference, raised)
        features = nearest(polynomials, fraction, formats.feature.fraction)

        result = self._grams[axis].with_inner_products(features)
        if batch.settings["normalise"]:
            return result
        return replace(result, energy=self._overlap.encode(np.ones(len(features))))
