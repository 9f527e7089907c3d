"""States and inputs, and derivatives made from the states."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.design import Design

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

    def linear_terms(self, batch: Batch) -> Batch:
        if not self._basis.differencing:
            return batch
        before = self._before.lagged(batch.x)[:, 0]
        fields = batch.fields.copy()
        fields["restart"][0] |= not self._started
        self._started = True
        batch = replace(batch, fields=fields)
        if not (states := min(batch.settings["differenced"][0], self._basis.states)):
            return batch

        is_state = np.arange(self._basis.input_count) < states
        changes = (batch.x - before)[:, : self._basis.states]
        rates, clipped = amplified(changes * batch.settings["rate_scale"], self.design.formats.data)
        return replace(
            batch,
            x=np.where(is_state, batch.x + before >> 1, before),
            target=rates,
            out_of_range=batch.out_of_range | clipped & (fields["restart"] == 0),
        )
