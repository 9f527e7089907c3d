"""Holds a record on the chip, so that passes over it need not cross the line."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..design import Design
from .options import LinkOptions
from .ram import LinkRam


class RecordBuffer(wiring.Component):
    """Writes or reads the word at `address`, and asks for the next address with `advance`.

    A word is a sample, or in SPRAM one byte of it. `o` gives a word a clock, and starts only
    once it is ready, so that a buffer that is being written is never read. `restart` forgets
    the words that were read ahead.
    """

    def __init__(self, design: Design, options: LinkOptions) -> None:
        self._width = 8 if options.spram else design.sample.layout.size
        self._depth = options.record_depth * options.record_stride(design)
        self._spram = options.spram
        super().__init__(
            {
                "restart": In(1),
                "address": In(range(self._depth)),
                "advance": Out(1),
                "write": In(1),
                "written": In(self._width),
                "o": Out(stream.Signature(self._width)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = LinkRam(self._width, self._depth, spram=self._spram)
        # Block RAM takes most of a fast clock to answer, so its word has a register to itself.
        word = Signal(self._width, reset_less=True)
        fetched = Signal()
        m.d.comb += [
            ram.w_en.eq(self.write),
            ram.w_addr.eq(self.address),
            ram.w_data.eq(self.written),
            ram.r_en.eq(self.o.ready),
            ram.r_addr.eq(self.address),
            self.o.payload.eq(word),
            self.advance.eq(self.o.ready | self.write),
        ]

        with m.If(self.o.ready):
            m.d.sync += [word.eq(ram.r_data), Cat(fetched, self.o.valid).eq(Cat(1, fetched))]
        with m.If(self.restart):
            m.d.sync += [fetched.eq(0), self.o.valid.eq(0)]
        return m
