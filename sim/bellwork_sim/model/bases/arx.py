"""Past inputs and outputs as the linear terms."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.design import Design

from .basis import Batch
from .dense import DelayLines
from .regression import RegressionModel


class Model(RegressionModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Arx)
        self._basis = basis = design.basis
        self._lines = [DelayLines(basis.signals, basis.taps, basis.dead_time) for _ in range(2)]

    def linear_terms(self, batch: Batch) -> Batch:
        basis, count = self._basis, len(batch.x)
        late = batch.fields["late"] if basis.late_targets else np.zeros(count)
        terms = np.zeros((count, basis.signals, basis.taps), np.int64)
        for flag, lines in enumerate(self._lines):
            terms[late == flag] = lines.taps(batch.x[late == flag], batch.settings)
        return replace(batch, x=terms.reshape(count, -1))
