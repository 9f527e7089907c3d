"""Bishop's layer of sigmoids, whose own weights are learned too."""

from typing import Self

import numpy as np
from amaranth.utils import ceil_log2

from ..errors import require_between
from ..fixed import Codes, Reals
from ..registers import Preset
from .basis import Context
from .hidden_layer import HIDDEN_SHIFT
from .layer import Layer
from .spread import sigmoid_layer

MAX_UNITS = 32
MAX_OUTPUTS = 4


class Network(Layer, frozen=True, kw_only=True, tag="network", tag_field="kind"):
    """y_n = Σ_m w_nm (z_m - 1/2) + Σ_l w_nl x_l + w_n, with z_m = f(16 (Σ_l w_ml x_l + w_m)).

    The weights are a matrix. Its columns are the hidden units, the inputs and the constant. It has
    a row for each output, then one with each input's weights to the hidden units, and last their
    thresholds. A derivative is taken by 16 x.

    The features depend on weights, so a rule gets them from `hidden_layer`, not from `features`.
    """

    units: int = 8

    @classmethod
    def with_capacity(cls, inputs: int, size: int | None) -> Self:
        size = size or (8 if inputs == 2 else MAX_UNITS)  # 8 is the shipped design's.
        require_between("size", size, 1, MAX_UNITS)
        return cls(inputs=inputs, units=max(8, 1 << ceil_log2(size)))

    @property
    def usual_fold(self) -> int:
        return self.banks[0]

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.units + self.inputs + 1,)

    @property
    def hidden_sets(self) -> int:
        return self.inputs + 1

    @property
    def energy_range(self) -> tuple[float, float]:
        """Of the last layer's features."""
        return 1.0, self.units / 4 + self.inputs + 1

    def check(self, design: Context) -> None:
        super().check(design)
        require_between("units", self.units, 1, MAX_UNITS)
        require_between("a network's outputs", design.outputs, 1, MAX_OUTPUTS)
        reason = "less leaves no steep units, and more leaves no precise curvature"
        require_between("a network's weight_headroom", design.weight_headroom, 2, 4, reason)

    def initial_weights(self, design: Context) -> Codes:
        return self._spread(design, self.units)

    def blank(self, design: Context, size: int, x: Reals | None = None) -> Preset:
        return Preset(super().blank(design, size).settings, self._spread(design, size))

    def derivative_gain(self, size: int, order: int, preset: Preset | None = None) -> float:
        return float(2 << HIDDEN_SHIFT) ** order

    def _spread(self, design: Context, size: int) -> Codes:
        """The weights of `size` units at even places. Units that start alike would stay alike."""
        weights = np.zeros((design.outputs + self.hidden_sets, *self.banks))
        weights[design.outputs :, :size] = sigmoid_layer(size, self.inputs) / 2**HIDDEN_SHIFT
        return design.formats.weight.encode(weights)
