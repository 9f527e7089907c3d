"""The windowed Gaussian array."""

import numpy as np

from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import History, interpolated
from .array import ArrayModel
from .basis import Batch, Features


class Model(ArrayModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Gaussian)
        self._basis = design.basis
        self._kernel, self._omitted = self._basis.kernel(design)
        self._past = [History(lags) for _ in range(self._basis.inputs)]

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        window, step = self._basis.window, 1 << self._basis.step_width(self.design)
        position = position[:, None]
        first = position // step
        weight = first + (np.arange(window) - first) % window
        from_window_start = position - (weight + 1 - window) * step
        features = interpolated(self._basis.bell(self.design), from_window_start)

        distance = np.abs(position - self._past[axis].lagged(position[:, 0])) >> self._omitted
        overlaps = self._kernel[np.minimum(distance, len(self._kernel) - 1)]
        return Features([features], weight // window, overlaps, None)
