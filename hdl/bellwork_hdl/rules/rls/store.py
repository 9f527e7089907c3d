# amaranth: UnusedElaboratable=no
"""Memories for the words of a triangle."""

from typing import NamedTuple

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.utils import ceil_log2

from ...pipeline import Pipeline, Timed, accumulate, any_of
from ...pipeline.bursts import counting
from ..bank import WeightBank
from ..weights import add_burst


class Place(NamedTuple):
    """Words of the bus: `beats` in each of `rows`, which start `2**spacing` apart from `base`."""

    base: int
    beats: int
    rows: int
    spacing: int


class Store:
    """A bank that holds the words of a `Place`, and gives those of a row in a burst."""

    def __init__(
        self, pipe: Pipeline, place: Place, bank: type[WeightBank], widths: tuple[int, int, int]
    ) -> None:
        self._pipe, self._place, self.beats = pipe, place, place.beats
        self._beat_width = ceil_log2(place.beats)
        self._depth = place.rows << self._beat_width
        self.bank = bank(pipe.parts, self._depth, *widths)
        pipe.m.submodules[f"words_from_{place.base}"] = self.bank
        self.latency = self.bank.latency(self._depth)
        """Clocks from a change to the first read that sees it."""

    def decode(self, m: Module, address: Value) -> tuple[Value, Value]:
        """A clock later: whether it holds the word at that `address` of the bus, and where."""
        base, beats, rows, spacing = self._place
        first_row, first_beat = divmod(base, 1 << spacing)
        beat, row = address[:spacing], address[spacing:]
        assert beats == 1 or first_beat == 0
        in_rows = (row >= first_row) & (row < first_row + rows)
        chosen, where = Signal(reset_less=True), Signal(range(self._depth), reset_less=True)
        m.d.sync += [
            chosen.eq(in_rows & (beat[self._beat_width :] == first_beat)),
            where.eq(Cat(beat[: self._beat_width], row - first_row)),
        ]
        return chosen, where

    def read(self, row: Timed, time: int, fraction: int, name: str) -> Timed:
        bank, address = self.bank, self._burst_address(row, time - self.bank.READ_LATENCY)
        self._pipe.m.d.comb += bank.read_address.eq(address)
        return Timed(bank.weight, fraction, time, 1, self.beats, bank.read_delay, name)

    def add(self, row: Timed, change: Timed) -> Timed:
        """`change` has one more fraction bit than a word. Returns whether any word clipped."""
        pipe, address = self._pipe, self._burst_address(row, change.time - 1)
        clipped = add_burst(pipe, self.bank, address, change, self.beats)
        return any_of(pipe, accumulate(pipe, clipped, self.beats), "clipped")

    def address(self, row: Value, beat: Value | int) -> Value:
        """Of a word in the bank."""
        return row << self._beat_width | beat

    def _burst_address(self, row: Timed, time: int) -> Value:
        beat = counting(self._pipe, range(self.beats), time).value
        return self.address(self._pipe.at(row, time, self.beats).value, beat)
