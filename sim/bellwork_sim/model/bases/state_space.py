"""States and inputs, and derivatives made from the states."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.design import Design
from bellwork_hdl.pipeline.filters import LOW_PASS_GUARD_BITS

from ..integers import History
from .basis import Batch
from .dense import amplified
from .regression import RegressionModel


class Model(RegressionModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, StateSpace)
        self._basis = design.basis
        self._before = History(1, self._basis.input_count)
        self._started = False
        self._smooth = np.zeros(self._basis.term_count + design.outputs, np.int64)

    def linear_terms(self, batch: Batch) -> Batch:
        if not self._basis.differencing:
            return batch
        before = self._before.lagged(batch.x)[:, 0]
        fields = batch.fields.copy()
        fields["restart"][0] |= not self._started
        self._started = True
        batch = replace(batch, fields=fields)
        if not batch.settings["from_states"][0]:
            return batch

        is_state = np.arange(self._basis.input_count) < self._basis.states
        changes = (batch.x - before)[:, is_state]
        rates, clipped = amplified(changes * batch.settings["rate_scale"], self.design.formats.data)
        return replace(
            batch,
            x=np.where(is_state, batch.x + before >> 1, before),
            target=rates,
            out_of_range=batch.out_of_range | clipped & (fields["restart"] == 0),
        )

    def filtered(self, batch: Batch) -> Batch:
        if not self._basis.differencing:
            return batch
        rows = np.hstack([batch.x, batch.target]) << LOW_PASS_GUARD_BITS
        smooth, shift = self._smooth, int(batch.settings["filter"][0])
        for row, restart in zip(rows, batch.fields["restart"].tolist(), strict=True):
            row[:] = smooth = 0 * smooth if restart else smooth + (row - smooth >> shift)
        self._smooth = smooth
        x, target = np.hsplit(rows >> LOW_PASS_GUARD_BITS, [batch.x.shape[1]])
        return replace(batch, x=x, target=target)
