"""Bishop's network with one layer of sigmoids. Its datapath is `bellwork_hdl.network`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from amaranth.utils import ceil_log2

from ..errors import InputError, require_between
from ..fixed import Codes, Format
from ..pipeline import Pipeline
from ..registers import Access, Register
from .basis import Sample
from .logistic import UnitFormats
from .spread import sigmoid_layer
from .static import ActiveSize
from .units import Units

if TYPE_CHECKING:
    from ..design import Design

MAX_UNITS = 32
MAX_OUTPUTS = 4

HIDDEN_SHIFT = 4
"""A hidden weight is 2**HIDDEN_SHIFT times what is stored, so a unit can be steep."""

RATE = Format(28, 24, signed=False)
"""μ, or μλ."""

MANTISSA = Format(10, 10, signed=False)
"""The leading bits of a rate."""


class Network(Units, frozen=True, kw_only=True, tag="network", tag_field="kind"):
    """y_n = Σ_m w_nm (z_m - 1/2) + Σ_l w_nl x_l + w_n, with z_m = f(16 (Σ_l w_ml x_l + w_m)).

    The weights are a matrix. Its columns are the hidden units, the inputs and the constant. It has
    a row for each output, then one with each input's weights to the hidden units, and last their
    thresholds. A derivative is taken by 16 x.
    """

    units: int = 8

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.units + self.inputs + 1,)

    @property
    def shared_sets(self) -> int:
        return self.inputs + 1

    @property
    def energy_range(self) -> tuple[float, float]:
        """Of the last layer's features."""
        return 1.0, self.units / 4 + self.inputs + 1

    def check(self, design: Design) -> None:
        super().check(design)
        require_between("units", self.units, 1, MAX_UNITS)
        require_between("a network's outputs", design.outputs, 1, MAX_OUTPUTS)
        reason = "less leaves no steep units, and more leaves no precise curvature"
        require_between("a network's weight_headroom", design.weight_headroom, 2, 4, reason)
        if design.lookahead:
            raise InputError("a network has no lookahead: each update lands before the next sample")

    def registers(self, design: Design) -> Sequence[Register]:
        registers = [
            replace(r, format=RATE, init=0) if r.name == "smoothing_step" else r
            for r in super().registers(design)
        ]
        shift, doc = Format(3, 0, signed=False), "μ is the step over 2 to this power"
        step_shift = Register("step_shift", Access.SETTING, shift, doc, _shift(self.units))
        return [*registers, step_shift] if design.learns else registers

    def condition(self, pipe: Pipeline, design: Design, sample: Sample) -> Sample:
        """The datapath chooses between the steps itself."""
        return sample

    def initial_weights(self, design: Design, size: int | None = None) -> Codes:
        """`size` units, evenly spread. Units that start alike would stay alike."""
        size = size or self.units
        weights = np.zeros(design.weight_addresses.shape)
        weights[design.outputs :, :size] = sigmoid_layer(size, self.inputs) / 2**HIDDEN_SHIFT
        return design.formats.weight.encode(weights)

    def active(self, design: Design, size: int) -> ActiveSize:
        active = super().active(design, size)
        shift = {"step_shift": _shift(size)} if design.learns else {}
        return replace(active, settings=active.settings | shift)

    def derivative_gain(self, size: int, order: int) -> float:
        return float(2 << HIDDEN_SHIFT) ** order


def _shift(units: int) -> int:
    """The squared gradient of an output is near half the number of units, which normalises μ."""
    return max(1, ceil_log2(units) - 1)


class NetworkFormats(UnitFormats):
    @classmethod
    def of(cls, design: Design) -> NetworkFormats:
        return cls(design.formats, 2.0**design.weight_headroom)

    @property
    def blame(self) -> Format:
        """Δ, a hidden unit's share of the errors."""
        return self._covering(1)

    @property
    def leverage(self) -> Format:
        """A bound on the gradient of the outputs by one unit's stored weights."""
        return self._covering(64)

    @property
    def energy(self) -> Format:
        """The squared gradient of the outputs."""
        return Format(32, 12, signed=False)
