"""Holds the samples that arrive while a core is busy with its bus."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..parts import Parts
from .counting import up_or_down

_SPACE_LAG = 3
"""Clocks before a push shows in `space`."""


class Backlog(wiring.Component):
    """A queue for at least `capacity` words, whose flags are registers and whose data never stalls.

    `push` only while there is `space`, and `pop` only while a word is `available`. That word is
    on `output` in the clock where `arriving` is high, `parts.buffer.LATENCY` after the `pop`.
    `busy` is high from the clock after a word's `push` until it has arrived.
    """

    def __init__(self, parts: Parts, width: int, capacity: int) -> None:
        self._buffer = parts.buffer(width, 1 << ceil_log2(capacity + _SPACE_LAG))
        super().__init__(
            {
                "space": Out(1),
                "push": In(1),
                "input": In(width),
                "available": Out(1),
                "pop": In(1),
                "arriving": Out(1),
                "output": Out(width),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.buffer = buffer = self._buffer
        write = buffer.write
        pushed = Signal()
        word = Signal.like(self.input, reset_less=True)
        level = Signal(range(buffer.depth + 1))
        popped = Signal(buffer.LATENCY)
        m.d.sync += [
            pushed.eq(self.push),
            word.eq(self.input),
            write.addr.eq(write.addr + pushed),
            buffer.address.eq(buffer.address + self.pop),
            level.eq(level + up_or_down(pushed, self.pop)),
            self.space.eq(level <= buffer.depth - _SPACE_LAG),
            self.available.eq(level[1:].any() | level[0] & ~self.pop),
            popped.eq(popped << 1 | self.pop),
            self.busy.eq(self.push | pushed | level.any() | popped[:-1].any()),
        ]
        m.d.comb += [
            write.en.eq(pushed),
            write.data.eq(word),
            self.arriving.eq(popped[-1]),
            self.output.eq(buffer.data),
        ]
        return m
