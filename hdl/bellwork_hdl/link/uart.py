"""Eight data bits, no parity, one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ..errors import InputError

MIN_CLOCKS_PER_BIT = 4


class Uart(wiring.Component):
    """Each edge is timed from the start bit, so `clocks_per_bit` need not be whole.

    `received` has no back-pressure. A character with a bad stop bit is dropped.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)
    received: Out(stream.Signature(8, always_ready=True))
    to_send: In(stream.Signature(8))

    def __init__(self, clocks_per_bit: float) -> None:
        if clocks_per_bit < MIN_CLOCKS_PER_BIT - 0.1:
            raise InputError(
                f"the link's clock must be at least {MIN_CLOCKS_PER_BIT} times the baud rate, "
                f"not {clocks_per_bit:.2f} times"
            )
        self._period = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._receive(m)
        self._transmit(m)
        return m

    def _receive(self, m: Module) -> None:
        line = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)

        # The start edge is seen half a clock late on average, which truncating makes up for.
        start, *data, stop = (int((bit + 0.5) * self._period) for bit in range(10))
        age = Signal(range(stop + 1))
        byte = self.received.payload

        m.d.sync += self.received.valid.eq(0)
        with m.If((age != 0) | ~line):
            m.d.sync += age.eq(age + 1)
        with m.Switch(age):
            with m.Case(start):
                with m.If(line):
                    m.d.sync += age.eq(0)
            with m.Case(*data):
                m.d.sync += byte.eq(Cat(byte[1:], line))
            with m.Case(stop):
                m.d.sync += [age.eq(0), self.received.valid.eq(line)]

    def _transmit(self, m: Module) -> None:
        *edges, end = (round((bit + 1) * self._period) - 1 for bit in range(10))
        age = Signal(range(end + 1), init=end)
        bits = Signal(8)

        m.d.comb += self.to_send.ready.eq(age == end)
        with m.If(~self.to_send.ready):
            m.d.sync += age.eq(age + 1)
            with m.If(age.matches(*edges)):
                m.d.sync += Cat(self.tx, bits).eq(Cat(bits, 1))
        with m.Elif(self.to_send.valid):
            m.d.sync += [age.eq(0), self.tx.eq(0), bits.eq(self.to_send.payload)]
