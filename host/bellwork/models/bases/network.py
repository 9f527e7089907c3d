"""Maps by a network of sigmoids, both of whose layers learn."""

from dataclasses import replace

from amaranth.utils import ceil_log2

from bellwork_hdl.bases.network import MAX_UNITS, Network
from bellwork_hdl.design import Design
from bellwork_hdl.errors import require_between
from bellwork_hdl.registers import Preset

from .basis import MapBasis


class NetworkMap(MapBasis):
    name = "network"
    block = Network

    def shipped(self, inputs: int) -> str:
        return "sigmoid-network"

    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        require_between("size", size or MAX_UNITS, 1, MAX_UNITS)
        block = Network(inputs=inputs, units=max(8, 1 << ceil_log2(size or MAX_UNITS)))
        return Design(block, outputs, fold=block.banks[0])

    def start(self, design: Design, size: int) -> Preset:
        assert isinstance(design.basis, Network)
        weights = design.basis.initial_weights(design, size)
        return replace(super().start(design, size), weights=weights)


BASIS = NetworkMap()
