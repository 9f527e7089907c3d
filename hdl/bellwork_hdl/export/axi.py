"""A core with AXI4-Stream for its samples and results, and AXI4-Lite for its bus."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..core import Core
from ..design import Design
from ..parts import Parts
from ..registers import Preset
from .adapter import Adapter
from .axi_lite import AddressMap, AxiLiteBridge
from .ports import Pinout, Port


def beat_layout(ports: Sequence[Port]) -> data.FlexibleLayout:
    """As C lays out a struct of 8-, 16- and 32-bit members, padded to a power of two for DMA."""
    lanes, end = {}, 0
    for port in ports:
        width = max(8, 1 << ceil_log2(port.format.width))
        start = -(-end // width) * width
        lanes[port.name], end = data.Field(width, start), start + width
    return data.FlexibleLayout(1 << ceil_log2(end), lanes)


class AxiCore(wiring.Component):
    """A beat on `s_axis` is a sample, and one on `m_axis` its result, with the same `tlast`.

    Each code has a lane of `tdata` to itself. Results are sign-extended to fill theirs. The
    streams add no clock to the core's, and no path leads from an input to an output.
    """

    CLOCK, RESET, RESET_LEVEL = "aclk", "aresetn", 0

    def __init__(
        self,
        design: Design,
        parts: Parts | None = None,
        preset: Preset | None = None,
        pinout: Pinout | None = None,
    ) -> None:
        self.pinout = pinout = pinout or Pinout.of(design)
        self.core = Core(design, parts, preset, shell=Adapter(design, pinout, ["last"]).shell)
        self.addresses = AddressMap(design)
        self.sample_beat, self.result_beat = beat_layout(pinout.sample), beat_layout(pinout.result)
        self._bridge = AxiLiteBridge(self.addresses)
        members: dict[str, wiring.Member] = {}
        for prefix, flow, beat in (
            ("s_axis", In, self.sample_beat),
            ("m_axis", Out, self.result_beat),
        ):
            members |= {
                f"{prefix}_tdata": flow(beat.size),
                f"{prefix}_tlast": flow(1),
                f"{prefix}_tvalid": flow(1),
                f"{prefix}_tready": flow.flip()(1),
            }
        lite = self._bridge.axi.signature.members
        super().__init__(members | {f"s_axi_{name}": member for name, member in lite.items()})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        m.submodules.bridge = bridge = self._bridge
        wiring.connect(m, bridge.bus, core.bus)
        for name, member in bridge.axi.signature.members.items():
            inner, outer = getattr(bridge.axi, name), getattr(self, f"s_axi_{name}")
            m.d.comb += outer.eq(inner) if member.flow is Out else inner.eq(outer)

        m.d.comb += [
            core.i.payload.last.eq(self.s_axis_tlast),
            core.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.i.ready),
            self.m_axis_tlast.eq(core.o.payload.last),
            self.m_axis_tvalid.eq(core.o.valid),
            core.o.ready.eq(self.m_axis_tready),
        ]
        sample, result = self.sample_beat(self.s_axis_tdata), self.result_beat(self.m_axis_tdata)
        m.d.comb += [core.i.payload[name].eq(sample[name]) for name, _ in self.sample_beat]
        m.d.comb += [result[name].eq(core.o.payload[name]) for name, _ in self.result_beat]
        return m
