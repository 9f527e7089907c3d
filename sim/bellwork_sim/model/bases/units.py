"""What layers of units have in common."""

from typing import NamedTuple

import numpy as np

from bellwork_hdl.bases.logistic import UnitFormats
from bellwork_hdl.fixed import Codes

from ..integers import cut, interpolated, saturated
from .basis import Batch


def derivative(batch: Batch) -> tuple[Codes, Codes]:
    """Each sample's order, and the input that it is along."""
    if "order" not in (batch.fields.dtype.names or ()):
        return np.zeros(len(batch.x), np.int64), np.zeros(len(batch.x), np.int64)
    asked = batch.fields["order"].astype(np.int64)
    axis = (asked > 0).argmax(axis=1)
    return np.minimum(asked[np.arange(len(asked)), axis], 2), axis


class Slopes(NamedTuple):
    first: Codes
    second: Codes
    skew: Codes


class Logistic:
    """Sigmoid units. Attributes count the fraction bits of what they name."""

    def __init__(self, formats: UnitFormats, weight_fraction: int) -> None:
        self._activation, self._curve = formats.activation, formats.curve
        self._weight = weight_fraction
        self.level = formats.core.feature.fraction
        self.rise = formats.rise.fraction
        self.slope = formats.slope.fraction
        self.skew = formats.skew.fraction
        self.response = formats.response.fraction

    def levels(self, activations: Codes) -> Codes:
        position = saturated(activations, self._activation) - self._activation.min
        return interpolated(self._curve, position)

    def rises(self, levels: Codes) -> Codes:
        return (1 << self.rise - 2) - cut(levels * levels, 2 * self.level, self.rise)

    def slopes(self, levels: Codes, rises: Codes, w: Codes) -> Slopes:
        skew = cut(~levels * w, self.level - 1 + self._weight, self.skew)
        first = cut(rises * w, self.rise + self._weight, self.slope)
        return Slopes(first, cut(first * skew, self.slope + self.skew, self.response), skew)
