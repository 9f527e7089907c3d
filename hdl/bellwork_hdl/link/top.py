# amaranth: UnusedElaboratable=no
"""The link as one component, and joined to a core and to a UART."""

from amaranth import DomainRenamer, Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import AsyncFIFO
from amaranth.lib.wiring import In, Out

from ..core import Core
from ..design import Design
from ..errors import InputError
from ..parts import Parts
from ..registers import Preset
from .interpreter import Interpreter, core_side
from .options import LinkOptions
from .protocol import BAUD
from .transport import ITEM, Transport
from .uart import Uart

LINE = {
    "line_in": In(stream.Signature(8, always_ready=True)),
    "line_out": Out(stream.Signature(8)),
}
"""The bytes of the serial line."""


class Link(wiring.Component):
    """Everything between the bytes of a serial line and the ports of a core.

    The line is in the `sync` domain, and the core's side in `core_domain`, whose frequency
    `core_hz` the board reports to the host. The two domains must be reset together.
    """

    def __init__(
        self, design: Design, options: LinkOptions, *, core_hz: float, core_domain: str = "sync"
    ) -> None:
        self._transport = Transport(options)
        self._interpreter = Interpreter(design, options, core_hz)
        self._core_side = core_side(design, options)
        self._core_domain = core_domain
        super().__init__(LINE | self._core_side)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.transport = transport = self._transport
        m.submodules.interpreter = DomainRenamer(self._core_domain)(self._interpreter)
        interpreter = self._interpreter

        _forward(m, self, transport, LINE)
        _forward(m, self, interpreter, self._core_side)
        _cross(m, transport.commands, "sync", interpreter.commands, self._core_domain)
        _cross(m, interpreter.replies, self._core_domain, transport.replies, "sync")
        return m


class LinkedCore(wiring.Component):
    """A core behind its link: a whole board, less the UART."""

    def __init__(self, link: Link, core: wiring.Component, core_domain: str = "sync") -> None:
        if "samples" not in link.signature.members:
            raise InputError("a monitor feeds no core: connect its bus in a design of your own")
        self._link, self._core, self._core_domain = link, core, core_domain
        super().__init__(LINE)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        link, core = self._link, self._core
        m.submodules.link = link
        m.submodules.core = DomainRenamer(self._core_domain)(ResetInserter(link.core_reset)(core))
        _forward(m, self, link, LINE)
        wiring.connect(m, link.samples, core.i)
        wiring.connect(m, core.o, link.results)
        wiring.connect(m, link.bus, core.bus)
        return m


class BoardTop(wiring.Component):
    """A whole board, less its clocks and pins. The domains are those of `Link`."""

    rx: In(1, init=1)
    tx: Out(1, init=1)

    def __init__(
        self,
        design: Design,
        options: LinkOptions,
        *,
        link_hz: float,
        core_hz: float,
        baud: int = BAUD,
        parts: Parts | None = None,
        preset: Preset | None = None,
        core_domain: str = "sync",
    ) -> None:
        self._uart = Uart(link_hz / baud)
        self.core = Core(design, parts, preset)
        link = Link(design, options, core_hz=core_hz, core_domain=core_domain)
        self._linked = LinkedCore(link, self.core, core_domain)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uart = uart = self._uart
        m.submodules.linked = linked = self._linked
        m.d.comb += [uart.rx.eq(self.rx), self.tx.eq(uart.tx)]
        wiring.connect(m, uart.received, linked.line_in)
        wiring.connect(m, linked.line_out, uart.to_send)
        return m


def _forward(
    m: Module, outer: wiring.Component, inner: wiring.Component, members: dict[str, wiring.Member]
) -> None:
    for name, member in members.items():
        if member.is_signature:
            wiring.connect(m, wiring.flipped(getattr(outer, name)), getattr(inner, name))
        else:
            m.d.comb += getattr(outer, name).eq(getattr(inner, name))


def _cross(
    m: Module,
    source: stream.Interface,
    source_domain: str,
    sink: stream.Interface,
    sink_domain: str,
) -> None:
    if source_domain == sink_domain:
        wiring.connect(m, source, sink)
        return
    fifo = AsyncFIFO(width=ITEM.size, depth=4, w_domain=source_domain, r_domain=sink_domain)
    m.submodules[f"to_{sink_domain}"] = fifo
    wiring.connect(m, source, fifo.w_stream)
    wiring.connect(m, fifo.r_stream, sink)
