"""Tapped delay lines."""

import numpy as np

from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.design import Design

from ..integers import History, cut
from .basis import BasisModel, Batch, Features
from .dense import DelayLines, amplified, with_features


class Model(BasisModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Fir)
        self._basis = basis = design.basis
        self._lines = DelayLines(basis.inputs, max(basis.taps, lags + 1), basis.dead_time)
        self._products = History(basis.taps - 1, lags + 1)

    def condition(self, batch: Batch) -> Batch:
        if not self._basis.scaling:
            return batch
        products = (batch.x - batch.settings["offset"]) * batch.settings["scale"]
        return with_features(batch, *amplified(products, self.design.formats.data))

    def features(self, batch: Batch) -> Features:
        formats, taps, order = self.design.formats, self._basis.taps, batch.settings["order"][0]
        lines = self._lines.taps(batch.x, batch.settings)
        features = (lines[:, :, :taps] * (np.arange(taps) <= order)).reshape(len(lines), -1)

        by_lag = lines[:, :, :1] * lines[:, :, : self.lags + 1]
        products = cut(by_lag, 2 * formats.data.fraction, formats.sum_fraction).sum(axis=1)
        sums = products + self._products.lagged(products)[:, :order].sum(axis=1)
        dots = cut(sums, formats.sum_fraction, formats.overlap.fraction)
        return Features([features], None, dots[:, 1:], dots[:, 0])
