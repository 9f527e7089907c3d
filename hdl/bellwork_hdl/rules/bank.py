# amaranth: UnusedElaboratable=no
"""Memories of weights that take a rounded, saturating update every clock."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..parts import MOST_WORDS_IN_LOGIC, Buffer, Parts
from ..pipeline import Delay
from ..pipeline.arithmetic import clip, overflows
from ..pipeline.clocks import delay_line


def add_rounded(weight: Value, change: Value) -> Value:
    """`change` has one more fraction bit. A one below the weight rounds it, in the same adder."""
    return (Cat(1, weight).as_signed() + change).shift_right(1)


class WeightBank(wiring.Component):
    """Counting clocks from the one where `update` and `address` are given:

    0. `overwrite` says to start from zero instead of from the weight.
    1. `change` is given, with one more fraction bit than a weight has.
    2. `old` is the weight, if no other update is under way.
    3. `clipped` says whether the sum saturated.
    4. `weight` can show the result; a bank of one weight shows it a clock sooner.

    `weight` follows `read_address` by `READ_LATENCY` clocks. It has only the top `tap_width` bits.
    """

    READ_LATENCY = 1
    FORWARDS = True

    def __init__(
        self, parts: Parts, depth: int, width: int, change_width: int, tap_width: int
    ) -> None:
        self._parts = parts
        self._depth = depth
        super().__init__(
            {
                "update": In(1),
                "overwrite": In(1),
                "address": In(range(depth)),
                "change": In(signed(change_width)),
                "old": Out(signed(width)),
                "clipped": Out(1),
                "read_address": In(range(depth)),
                "weight": Out(signed(tap_width)),
            }
        )

    @staticmethod
    def latency(depth: int) -> int:
        """Clocks from `change` to `weight`."""
        return 2 if depth == 1 else 3

    @property
    def read_delay(self) -> int:
        """The logic that `weight` has passed."""
        return Delay.BLOCK_RAM if self._depth > MOST_WORDS_IN_LOGIC else Delay.RAM

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        update, address = delay_line(m, self.update, 3), delay_line(m, self.address, 3)
        overwrite, change = delay_line(m, self.overwrite, 1), delay_line(m, self.change, 1)

        # The sum is registered first and saturated after, which keeps the loop around it short.
        width = len(self.old)
        total = Signal(signed(max(width + 1, len(self.change))), reset_less=True)
        new = Signal.like(self.old)
        m.d.comb += [
            new.eq(clip(total, width)),
            self.clipped.eq(overflows(total, width) & update[3]),
        ]

        stored = Signal.like(self.old, reset_less=True)
        follows = Signal(reset_less=True)
        start = Mux(follows, new, stored)
        with m.If(update[2]):
            m.d.sync += total.eq(add_rounded(start, change[1]))

        if self._depth == 1:
            m.d.sync += follows.eq(~overwrite[1])
            m.d.comb += [self.weight.eq(new[-len(self.weight) :]), self.old.eq(new)]
            return m

        m.submodules.ram = ram = self._parts.ram(
            signed(width), self._depth, read_ports=2, transparent=self.FORWARDS
        )
        m.d.comb += [
            ram.write.en.eq(update[3]),
            ram.write.addr.eq(address[3]),
            ram.write.data.eq(new),
            ram.read[0].addr.eq(self.read_address),
            ram.read[1].addr.eq(self.address),
            self.weight.eq(self._newest(m, ram.read[0].data, new, update[2], address[2])),
            self.old.eq(stored),
        ]
        # The last two updates have not reached the memory yet.
        trails = Signal(reset_less=True)
        if self.FORWARDS:
            m.d.sync += [
                trails.eq(update[2] & (address[2] == address[0])),
                follows.eq(update[2] & (address[2] == address[1]) & ~overwrite[1]),
            ]
        m.d.sync += stored.eq(Mux(overwrite[1], 0, Mux(trails, new, ram.read[1].data)))
        return m

    def _newest(self, m: Module, read: Value, new: Value, update: Value, address: Value) -> Value:
        """The tap of a word that was `read`. The word at `address` will be `new` in a clock."""
        return read[-len(self.weight) :]


class SpacedBank(WeightBank):
    """The same for a small chip, where a word is left alone until it shows a result, at clock 5."""

    FORWARDS = False

    @staticmethod
    def latency(depth: int) -> int:
        return 4


class ForwardingBank(WeightBank):
    """The same for a short loop: at any depth, `weight` shows a result at clock 3."""

    @staticmethod
    def latency(depth: int) -> int:
        return 2

    def _newest(self, m: Module, read: Value, new: Value, update: Value, address: Value) -> Value:
        overtaken = Signal(reset_less=True)
        m.d.sync += overtaken.eq(update & (address == self.read_address))
        return Mux(overtaken, new, read)[-len(self.weight) :]


class InterleavedBank(WeightBank):
    """The same for a fast clock, where channels keep the uses of one weight far apart.

    Nothing is forwarded, so `weight` shows a result at clock 7, and the weight must be left alone
    until then. A change of zero does not count: the empty samples of a flush share one channel.
    """

    READ_LATENCY = Buffer.LATENCY

    @staticmethod
    def latency(depth: int) -> int:
        return 4 + Buffer.LATENCY

    @property
    def read_delay(self) -> int:
        return Delay.RAM

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        update, address = delay_line(m, self.update, 3), delay_line(m, self.address, 4)
        overwrite, change = delay_line(m, self.overwrite, 3), delay_line(m, self.change, 2)

        width = len(self.old)
        total = Signal(signed(max(width + 1, len(self.change))), reset_less=True)
        new = Signal.like(self.old, reset_less=True)
        moves, write = Signal(reset_less=True), Signal(reset_less=True)
        m.d.sync += [
            total.eq(add_rounded(self.old, change[1])),
            moves.eq(change[1].any()),
            new.eq(Mux(overwrite[3], change[2][1:], clip(total, width))),
            write.eq(update[3] & (moves | overwrite[3])),
        ]
        m.d.comb += self.clipped.eq(overflows(total, width) & update[3] & moves)

        readers = {"taps": (self.read_address, self.weight), "words": (self.address, self.old)}
        for name, (asked, answer) in readers.items():
            m.submodules[name] = copy = self._parts.buffer(len(answer), self._depth)
            m.d.comb += [
                copy.write.en.eq(write),
                copy.write.addr.eq(address[4]),
                copy.write.data.eq(new[-len(answer) :]),
                copy.address.eq(asked),
                answer.eq(copy.data),
            ]
        return m
