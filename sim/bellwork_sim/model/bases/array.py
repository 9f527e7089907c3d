"""The tensor product of one array for each input."""

from collections.abc import Sequence

import numpy as np

from bellwork_hdl.bases.array import Array
from bellwork_hdl.bases.static import MAX_ORDER
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import cut
from .basis import Batch, Features
from .static import StaticModel


class ArrayModel(StaticModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Array)
        self._array = design.basis

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        raise NotImplementedError

    def order(self, batch: Batch, axis: int) -> Codes:
        """Which derivative each sample takes along an axis."""
        if not self._array.derivatives:
            return np.zeros(len(batch.x), np.int64)
        return np.minimum(batch.fields["order"][:, axis], MAX_ORDER).astype(np.int64)

    def features(self, batch: Batch) -> Features:
        positions = batch.x - self.design.formats.data.min
        axes = [self.axis(batch, axis, position) for axis, position in enumerate(positions.T)]
        rows = None
        for axis, stride in zip(axes, self._array.row_strides, strict=True):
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
            return self._array.overlap_format(self.design, axes).fraction

        result = overlaps[0]
        for count, overlap in enumerate(overlaps[1:], start=1):
            result = cut(result * overlap, fraction(count) + fraction(1), fraction(count + 1))
        return result
