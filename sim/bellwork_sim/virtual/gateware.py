"""The virtual board's top level: a byte stream in, and bytes out without back-pressure."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.link import BAUD, BoardTop, Link, LinkedCore, LinkOptions, Uart
from bellwork_hdl.registers import Preset

from .gate import GatedCore


class Top(wiring.Component):
    """The board with its UART left out or, given `host_baud`, wired to the host's UART."""

    i: In(stream.Signature(8))
    o_valid: Out(1)
    o_byte: Out(8)

    def __init__(
        self,
        design: Design,
        options: LinkOptions,
        preset: Preset | None,
        clock_hz: float,
        host_baud: float | None,
    ) -> None:
        self._design, self._options, self._preset = design, options, preset
        self._clock_hz, self._host_baud = clock_hz, host_baud
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, options, hz = self._design, self._options, self._clock_hz
        if self._host_baud is None:
            link = Link(design, options, core_hz=hz)
            core = GatedCore(Core(design, preset=self._preset))
            m.submodules.board = linked = LinkedCore(link, core)
            sink, source = linked.line_in, linked.line_out
        else:
            m.submodules.board = board = BoardTop(
                design, options, link_hz=hz, core_hz=hz, baud=BAUD, preset=self._preset
            )
            m.submodules.host = host = Uart(hz / self._host_baud)
            m.d.comb += [board.rx.eq(host.tx), host.rx.eq(board.tx)]
            sink, source = host.to_send, host.received

        m.d.comb += [
            sink.valid.eq(self.i.valid),
            sink.payload.eq(self.i.payload),
            self.i.ready.eq(sink.ready),
            self.o_valid.eq(source.valid),
            self.o_byte.eq(source.payload),
        ]
        if not source.signature.always_ready:
            m.d.comb += source.ready.eq(1)
        return m
