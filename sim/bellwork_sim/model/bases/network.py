"""The features of a network that no weight affects: its inputs and the constant."""

import numpy as np

from bellwork_hdl.bases.network import HIDDEN_SHIFT, NetworkFormats

from ..integers import cut
from .basis import BasisModel, Batch, Features
from .units import derivative


class Model(BasisModel):
    def features(self, batch: Batch) -> Features:
        fraction = NetworkFormats.of(self.design).response.fraction
        order, axis = derivative(batch)
        x = cut(batch.x, self.design.formats.data.fraction, fraction)
        values = np.column_stack([x, np.full(len(x), 1 << fraction)])
        slopes = (axis[:, None] == np.arange(values.shape[1])) << fraction - HIDDEN_SHIFT
        direct = np.choose(order[:, None], [values, slopes, 0 * values])
        return Features([direct], None, direct[:, :0], None)
