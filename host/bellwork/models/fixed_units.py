"""Maps on units that the host places and loads."""

from dataclasses import replace
from typing import ClassVar

from amaranth.utils import ceil_log2

from bellwork_hdl.bases.fixed_units import MAX_UNITS, FixedUnits
from bellwork_hdl.design import Design
from bellwork_hdl.errors import require_between
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import Preset

from .bases.basis import MapBasis

_LANES = 4
"""Units worked on at once. A design then fits an ECP5 85F, and simulates quickly."""


class FixedUnitsMap(MapBasis):
    block: ClassVar[type[FixedUnits]]

    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        size = size or (32 if inputs == 1 else 64)
        require_between("size", size, 1, MAX_UNITS)
        block = self.block(inputs=inputs, units=max(16, 1 << ceil_log2(size)))
        return Design(block, outputs, fold=-(-block.banks[0] // _LANES))

    def start(self, design: Design, size: int) -> Preset:
        assert isinstance(design.basis, FixedUnits)
        return loaded(design, super().start(design, size), *design.basis.spread(size))

    def float_features(self, design: Design, size: int, preset: Preset, codes: Reals) -> Reals:
        from bellwork_sim.reference.units import unit_features  # SciPy is slow to import.

        return unit_features(design, preset, codes)

    def derivative_gain(self, design: Design, size: int, preset: Preset, order: int) -> float:
        assert isinstance(design.basis, FixedUnits)
        return (2 / design.basis.derivative_length(design, preset)) ** order


def loaded(
    design: Design, preset: Preset, by_input: Reals, by_unit: Reals, length: float
) -> Preset:
    """`preset` with other units, given as `FixedUnits.spread` gives them."""
    assert isinstance(design.basis, FixedUnits)
    units = design.basis.settings(design, by_input, by_unit, length)
    return replace(preset, settings={**preset.settings, **units})
