"""Frames on a stream of bytes: a delimiter, escapes and a CRC-32."""

import functools
import operator
import zlib

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .protocol import CRC_BYTES, DELIMITER, ESCAPE, ESCAPE_MASK

_ONES = (1 << 8 * CRC_BYTES) - 1
_RESIDUE = zlib.crc32(bytes(CRC_BYTES)) ^ _ONES
"""What the register holds after any message and its CRC, such as the empty one."""

TO_FRAME = data.StructLayout({"byte": 8, "end": 1})
"""A frame is its bytes, and then an item that has `end` set and no byte."""
DEFRAMED = data.StructLayout({"byte": 8, "end": 1, "intact": 1})
"""As `TO_FRAME`. The bytes may be trusted only if their `end` comes with `intact`."""


def _next_crc(crc: Value, byte: Value) -> Value:
    # The same gates as `amaranth.lib.crc`, in 8 word operations: its hundreds of one-bit
    # operations would be most of the virtual board's time.
    columns = (zlib.crc32(bytes([1 << bit]), _ONES) ^ _ONES for bit in range(8))
    terms = (Mux(bit, column, 0) for bit, column in zip(crc[:8] ^ byte, columns, strict=True))
    return functools.reduce(operator.xor, terms, crc[8:])


class Deframer(wiring.Component):
    """Takes a byte on any clock. Whatever came before, a delimiter leaves it `idle`."""

    i: In(stream.Signature(8, always_ready=True))
    o: Out(stream.Signature(DEFRAMED, always_ready=True))
    idle: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()

        escaped = Signal()
        crc = Signal(8 * CRC_BYTES, init=_ONES)
        # Any four bytes may turn out to be the CRC, so the newest four are held back.
        held = Signal(8 * CRC_BYTES, reset_less=True)
        filled = Signal(CRC_BYTES)
        byte = self.i.payload ^ Mux(escaped, ESCAPE_MASK, 0)

        m.d.comb += self.idle.eq(~escaped & (crc == _ONES) & (filled == 0))
        m.d.sync += self.o.valid.eq(0)
        with m.If(self.i.valid):
            m.d.sync += [escaped.eq(0), self.o.p.end.eq(self.i.payload == DELIMITER)]
            with m.If(self.i.payload == DELIMITER):
                m.d.sync += [
                    self.o.valid.eq(1),
                    self.o.p.intact.eq((crc == _RESIDUE) & filled[-1] & ~escaped),
                    crc.eq(_ONES),
                    filled.eq(0),
                ]
            with m.Elif(self.i.payload == ESCAPE):
                m.d.sync += escaped.eq(1)
            with m.Else():
                m.d.sync += [
                    Cat(self.o.p.byte, held).eq(Cat(held, byte)),
                    Cat(filled, self.o.valid).eq(Cat(1, filled)),
                    crc.eq(_next_crc(crc, byte)),
                ]

        return m


class Framer(wiring.Component):
    """A byte a clock, two for an escape, and six clocks to end a frame."""

    i: In(stream.Signature(TO_FRAME))
    o: Out(stream.Signature(8))

    def elaborate(self, platform: object) -> Module:
        m = Module()

        crc = Signal(8 * CRC_BYTES, init=_ONES)
        trailer = Signal(range(CRC_BYTES + 2))  # bytes still to send, the delimiter among them
        escaped = Signal()
        byte = Signal(8)
        m.d.comb += byte.eq(Mux(trailer, ~crc[:8], self.i.p.byte))

        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += self.o.valid.eq(1)
            with m.If(trailer == 1):
                m.d.sync += [self.o.payload.eq(DELIMITER), trailer.eq(0), crc.eq(_ONES)]
            with m.Elif((trailer == 0) & (~self.i.valid | self.i.p.end)):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [self.o.valid.eq(0), trailer.eq(Mux(self.i.valid, CRC_BYTES + 1, 0))]
            with m.Elif(byte.matches(DELIMITER, ESCAPE) & ~escaped):
                m.d.sync += [self.o.payload.eq(ESCAPE), escaped.eq(1)]
            with m.Else():
                m.d.sync += [self.o.payload.eq(byte ^ Mux(escaped, ESCAPE_MASK, 0)), escaped.eq(0)]
                with m.If(trailer):
                    m.d.sync += [crc.eq(crc[8:]), trailer.eq(trailer - 1)]
                with m.Else():
                    m.d.comb += self.i.ready.eq(1)
                    m.d.sync += crc.eq(_next_crc(crc, byte))

        return m
