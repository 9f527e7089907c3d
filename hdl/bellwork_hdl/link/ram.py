"""The link's buffers, in inferred memory or in an iCE40 UP5K's SPRAM."""

from amaranth import Cat, ClockSignal, Instance, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from .options import SPRAM_BYTES


class LinkRam(wiring.Component):
    """`r_data` follows a read by one clock, and holds until the next.

    SPRAM is a byte wide and has one port: a write takes precedence, and spoils `r_data`.
    """

    def __init__(self, width: int, depth: int, *, spram: bool) -> None:
        self._width, self._depth, self._spram = width, depth, spram
        super().__init__(
            {
                "w_en": In(1),
                "w_addr": In(range(depth)),
                "w_data": In(width),
                "r_en": In(1),
                "r_addr": In(range(depth)),
                "r_data": Out(width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        return self._instantiated() if self._spram else self._inferred()

    def _inferred(self) -> Module:
        m = Module()
        m.submodules.memory = cells = memory.Memory(shape=self._width, depth=self._depth, init=[])
        write, read = cells.write_port(), cells.read_port()
        m.d.comb += [
            write.en.eq(self.w_en),
            write.addr.eq(self.w_addr),
            write.data.eq(self.w_data),
            read.en.eq(self.r_en),
            read.addr.eq(self.r_addr),
            self.r_data.eq(read.data),
        ]
        return m

    def _instantiated(self) -> Module:
        # Yosys infers no SPRAM for a memory with initial contents, which Amaranth's always have.
        m = Module()
        address = Signal(range(4 * SPRAM_BYTES))
        m.d.comb += address.eq(Mux(self.w_en, self.w_addr, self.r_addr))
        half, row, block = address[0], address[1:15], address[15:]

        outputs = [Signal(16, name=f"out{n}") for n in range(-(-self._depth // SPRAM_BYTES))]
        for number, output in enumerate(outputs):
            m.submodules[f"spram{number}"] = Instance(
                "SB_SPRAM256KA",
                i_CLOCK=ClockSignal(),
                i_CHIPSELECT=(self.w_en | self.r_en) & (block == number),
                i_WREN=self.w_en,
                i_MASKWREN=Mux(half, 0b1100, 0b0011),
                i_ADDRESS=row,
                i_DATAIN=self.w_data.replicate(2),
                i_STANDBY=0,
                i_SLEEP=0,
                i_POWEROFF=1,  # active low
                o_DATAOUT=output,
            )

        lane = Signal(range(2 * len(outputs)))
        with m.If(self.r_en):
            m.d.sync += lane.eq(Cat(half, block))
        m.d.comb += self.r_data.eq(Cat(outputs).word_select(lane, 8))
        return m
