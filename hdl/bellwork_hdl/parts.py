# amaranth: UnusedElaboratable=no
"""Multipliers and memories in portable form. A family subclasses them to use its primitives."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Shape, Signal, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from .fixed import Codes

MOST_WORDS_IN_LOGIC = 32
"""A deeper memory goes into block RAM."""


class Multiplier(wiring.Component):
    """`product = a * b`, signed, one clock later for each side that is registered.

    While `load_b` is low, the input register of `b` keeps its value.
    """

    def __init__(
        self, a_width: int, b_width: int, *, register_inputs: bool, register_output: bool
    ) -> None:
        self.register_inputs = register_inputs
        self.register_output = register_output
        super().__init__(
            {
                "a": In(signed(a_width)),
                "b": In(signed(b_width)),
                "load_b": In(1, init=1),
                "product": Out(signed(a_width + b_width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a = Signal.like(self.a, reset_less=True)
        b = Signal.like(self.b, reset_less=True)
        product = Signal.like(self.product, reset_less=True)
        self.take_operands(m, a, b)
        m.d["sync" if self.register_output else "comb"] += product.eq(a * b)
        m.d.comb += self.product.eq(product)
        return m

    def take_operands(self, m: Module, a: Signal, b: Signal) -> None:
        """Drive `a` and `b` as the input stage, in the fabric."""
        if self.register_inputs:
            m.d.sync += [a.eq(self.a), b.eq(Mux(self.load_b, self.b, b))]
        else:
            m.d.comb += [a.eq(self.a), b.eq(self.b)]


class Rom(wiring.Component):
    """`data = table[address]`, `LATENCY` clocks later."""

    LATENCY = 2

    def __init__(self, table: Codes, shape: Shape) -> None:
        self.table = table
        super().__init__({"address": In(ceil_log2(len(table))), "data": Out(shape)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = memory.Memory(
            shape=self.data.shape(), depth=1 << len(self.address), init=self.table.tolist()
        )
        port = table.read_port()
        data = Signal.like(self.data, reset_less=True)
        m.d.comb += [port.addr.eq(self.address), self.data.eq(data)]
        m.d.sync += data.eq(port.data)
        return m


class Ram(wiring.Component):
    """One write port, and read ports that answer in the next clock.

    transparent: whether they see that write. If not, a word must not be used as it is written.
    """

    def __init__(
        self, shape: Shape, depth: int, *, read_ports: int, transparent: bool = True
    ) -> None:
        self._transparent = transparent
        self.depth = depth
        ports = {"addr_width": ceil_log2(depth), "shape": shape}
        super().__init__(
            {
                "write": In(memory.WritePort.Signature(**ports).flip()),
                "read": In(memory.ReadPort.Signature(**ports).flip()).array(read_ports),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.cells = cells = memory.Memory(
            shape=self.write.data.shape(), depth=self.depth, init=[]
        )
        write = cells.write_port()
        wiring.connect(m, wiring.flipped(self.write), write)
        for read in self.read:
            if self._transparent:
                wiring.connect(m, wiring.flipped(read), cells.read_port(transparent_for=[write]))
                continue
            # Yosys adds logic to give the old word, unless it is told so of a port that it infers.
            cells.attrs["no_rw_check"] = 1
            port, data = cells.read_port(domain="comb"), Signal.like(read.data, reset_less=True)
            m.d.comb += [port.addr.eq(read.addr), read.data.eq(data)]
            m.d.sync += data.eq(port.data)
        return m


class Buffer(wiring.Component):
    """A deep memory. `data` follows `address` by `LATENCY` clocks, and sees earlier writes only."""

    LATENCY = 2

    def __init__(self, width: int, depth: int) -> None:
        self.depth = depth
        write = memory.WritePort.Signature(addr_width=ceil_log2(depth), shape=width)
        super().__init__(
            {"write": In(write.flip()), "address": In(range(depth)), "data": Out(width)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.cells = cells = memory.Memory(shape=len(self.data), depth=self.depth, init=[])
        wiring.connect(m, wiring.flipped(self.write), cells.write_port())
        port = cells.read_port()
        data = Signal.like(self.data, reset_less=True)
        m.d.comb += [port.addr.eq(self.address), self.data.eq(data)]
        m.d.sync += data.eq(port.data)
        return m


@dataclass(frozen=True)
class Parts:
    """What a core is built from. The choice changes neither its bits nor its timing in clocks."""

    multiplier: type[Multiplier] = Multiplier
    rom: type[Rom] = Rom
    ram: type[Ram] = Ram
    buffer: type[Buffer] = Buffer
