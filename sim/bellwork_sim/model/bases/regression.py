"""Nonlinear terms, conditioning and inner products, for the models of a plant."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.regression import LEVEL, Regression
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes
from bellwork_hdl.pipeline.filters import LOW_PASS_GUARD_BITS

from ..integers import cut, interpolated
from .basis import BasisModel, Batch, Features, Freedom
from .dense import amplified, with_features
from .gram import Gram


class RegressionModel(BasisModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Regression)
        self._regression = design.basis
        self._gram = Gram(design, lags, design.bank_count, design.formats.overlap)
        self._smooth = np.zeros(design.basis.term_count + design.outputs, np.int64)

    def linear_terms(self, batch: Batch) -> Batch:
        raise NotImplementedError

    def condition(self, batch: Batch) -> Batch:
        basis, data, settings = self._regression, self.design.formats.data, batch.settings
        batch = self.linear_terms(batch)
        level = int(data.encode(LEVEL))
        terms = [np.full((len(batch.x), int(basis.constant)), level), batch.x]
        if basis.signs:
            terms.append(level * np.sign(_chosen(batch, "sign")))
        if basis.arrays:
            weighted = _chosen(batch, "array") * settings["array_scale"]
            inputs, _ = amplified(weighted[:, ::2] + weighted[:, 1::2], data)
            tables = basis.array_tables(self.design)
            terms += [interpolated(t, x - data.min)[:, None] for x in inputs.T for t in tables]
        batch = self._filtered(replace(batch, x=np.hstack(terms) - settings.get("offset", 0)))
        if basis.conditioning == "none":
            return batch

        matrix = np.diag(settings["scale"])
        matrix[np.tril_indices(len(matrix), -1)] = settings.get("mixing", 0)
        return with_features(batch, *amplified(batch.x @ matrix.T, data))

    def _filtered(self, batch: Batch) -> Batch:
        if not self._regression.filtering:
            return batch
        rows = 2 * np.hstack([batch.x, batch.target]) + 1 << LOW_PASS_GUARD_BITS - 1
        smooth, shift = self._smooth, int(batch.settings["filter"][0])
        for row, restart in zip(rows, batch.fields["restart"].tolist(), strict=True):
            row[:] = smooth = 0 * smooth if restart else smooth + (row - smooth >> shift)
        self._smooth = smooth
        x, target = np.hsplit(rows >> LOW_PASS_GUARD_BITS, [batch.x.shape[1]])
        return replace(batch, x=x, target=target)

    def features(self, batch: Batch) -> Features:
        formats, result = self.design.formats, self._gram.with_inner_products(batch.x)
        if not self._regression.freezing:
            return result
        free = 1 - (batch.settings["frozen"] >> np.arange(self.design.outputs)[:, None] & 1)
        products = batch.x[:, None] * self._gram.past
        sums = cut(products, 2 * formats.data.fraction, formats.sum_fraction) @ free.T
        banks = np.broadcast_to(free == 1, (len(batch.x), *free.shape))
        overlaps = cut(sums, formats.sum_fraction, formats.overlap.fraction)
        return replace(result, freedom=Freedom(banks, overlaps))


def _chosen(batch: Batch, kind: str) -> Codes:
    sources = np.minimum(batch.settings[f"{kind}_source"], batch.x.shape[1])
    return np.pad(batch.x, ((0, 0), (0, 1)))[:, sources] - batch.settings[f"{kind}_offset"]
