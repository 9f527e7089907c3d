"""The windowed Gaussian array."""

import numpy as np

from bellwork_hdl.bases.gaussian import KERNEL_WIDTH, KIND_WIDTH, Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import History, cut, interpolated
from .array import ArrayModel
from .basis import Batch, Features


class Model(ArrayModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, Gaussian)
        self._basis = design.basis
        self._kernel = self._basis.kernel(design)
        self._past = [History(lags, 2) for _ in range(self._basis.inputs)]

    def axis(self, batch: Batch, axis: int, position: Codes) -> Features:
        window, step = self._basis.window, 1 << self._basis.step_width(self.design)
        now = np.column_stack([position, self.order(batch, axis)])
        position, order = now[:, :1], now[:, 1:]
        first, within = np.divmod(position, step)
        weight = first + (np.arange(window) - first) % window
        entry = np.where(order, (step * (order + 1) + within) // 2, within)
        entry = entry + (first + window - 1 - weight) * (step << self._basis.derivatives)
        features = interpolated(self._basis.bell(self.design), entry)

        past = self._past[axis].lagged(now)
        overlaps = self._overlaps(position - past[:, :, 0], order, past[:, :, 1])
        return Features([features], weight // window, overlaps, None)

    def _overlaps(self, ahead: Codes, order: Codes, other_order: Codes) -> Codes:
        half, kinds = 1 << KERNEL_WIDTH, 1 << KIND_WIDTH
        distance = cut(np.abs(ahead), self._basis.distance_width(self.design), KERNEL_WIDTH)
        distance = np.minimum(distance, half - 1)
        orders = order + other_order
        negated = (other_order + orders * (ahead < 0)) % 2
        derived = half + distance - distance % kinds + orders % 4 * 2 + negated
        return self._kernel[np.where(orders, derived, distance)]
