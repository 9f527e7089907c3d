"""The smallest form of a core: a wire for each code, valid and ready, and no bus."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..core import Core
from ..design import Design
from ..parts import Parts
from ..registers import Preset
from .adapter import Adapter
from .ports import Pinout


class PlainCore(wiring.Component):
    """Samples come in on `i_NAME`, and results go out on `o_NAME`, for each port of `pinout`.

    The settings are those of `preset` for good. In place of each counter of faults there is a
    pulse, `event_NAME`.
    """

    CLOCK, RESET, RESET_LEVEL = "clk", "rst", 1

    def __init__(
        self,
        design: Design,
        parts: Parts | None = None,
        preset: Preset | None = None,
        pinout: Pinout | None = None,
    ) -> None:
        self.pinout = pinout = pinout or Pinout.of(design)
        self.core = Core(design, parts, preset, bus=False, shell=Adapter(design, pinout).shell)
        ignored = {"samples"} if design.learns else {"samples", "weight_saturations"}
        self.events = [name for name in self.core.events.signature.members if name not in ignored]
        super().__init__(
            {"i_valid": In(1), "i_ready": Out(1)}
            | {f"i_{port.name}": In(port.format.shape) for port in pinout.sample}
            | {"o_valid": Out(1), "o_ready": In(1)}
            | {f"o_{port.name}": Out(port.format.shape) for port in pinout.result}
            | {f"event_{name}": Out(1) for name in self.events}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        m.d.comb += [
            core.i.valid.eq(self.i_valid),
            self.i_ready.eq(core.i.ready),
            self.o_valid.eq(core.o.valid),
            core.o.ready.eq(self.o_ready),
        ]
        for port in self.pinout.sample:
            m.d.comb += core.i.payload[port.name].eq(getattr(self, f"i_{port.name}"))
        for port in self.pinout.result:
            m.d.comb += getattr(self, f"o_{port.name}").eq(core.o.payload[port.name])
        for name in self.events:
            m.d.comb += getattr(self, f"event_{name}").eq(getattr(core.events, name))
        return m
