"""The Bernstein array."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import cut, nearest
from .array import ArrayModel
from .basis import Batch, Features
from .gram import Gram


class Model(ArrayModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Bernstein)
        self._basis = design.basis
        self._overlap = self._basis.overlap_format(design)
        self._grams = [Gram(design, lags, count, self._overlap) for count in self._basis.banks]

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        formats, fraction = self.design.formats, self._basis.working_format(self.design).fraction
        polynomials = np.zeros((len(position), self._basis.degree + 1), np.int64)
        degree = min(self._basis.degree, int(batch.settings["degree"][0]))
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
