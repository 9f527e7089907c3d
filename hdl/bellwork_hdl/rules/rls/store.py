# amaranth: UnusedElaboratable=no
"""Memories for the words of a triangle."""

from amaranth.hdl import Module, Signal, Value

from ...pipeline import Pipeline, Timed, accumulate, any_of
from ...pipeline.bursts import counting
from ..bank import ForwardingBank, SpacedBank
from ..weights import add_burst


class Store:
    """A bank that holds consecutive words of the bus from `base` on, and gives them in bursts.

    With `rows`, it holds a burst for each row, at a multiple of a power of two.
    """

    def __init__(
        self, pipe: Pipeline, base: int, beats: int, widths: tuple[int, int, int], rows: int = 1
    ) -> None:
        self._pipe, self._base, self.beats = pipe, base, beats
        self._beat_width = (beats - 1).bit_length()
        self._depth = (rows - 1 << self._beat_width) + beats
        # Rows that take turns come back to a word too seldom to need forwarding.
        bank = ForwardingBank if rows == 1 else SpacedBank
        self.bank = bank(pipe.parts, self._depth, *widths)
        pipe.m.submodules[f"words_from_{base}"] = self.bank
        self.latency = self.bank.latency(self._depth)
        """Clocks from a change to the first read that sees it."""

    def decode(self, m: Module, address: Value) -> tuple[Value, Value]:
        """A clock later: whether it holds the word at that `address` of the bus, and where."""
        chosen, place = Signal(reset_less=True), Signal(range(self._depth), reset_less=True)
        m.d.sync += [
            chosen.eq((address >= self._base) & (address < self._base + self._depth)),
            place.eq(address - self._base),
        ]
        return chosen, place

    def read(self, row: Timed, time: int, fraction: int, name: str) -> Timed:
        bank = self.bank
        self._pipe.m.d.comb += bank.read_address.eq(self._address(row, time - bank.READ_LATENCY))
        return Timed(bank.weight, fraction, time, 1, self.beats, bank.read_delay, name)

    def add(self, row: Timed, change: Timed) -> Timed:
        """`change` has one more fraction bit than a word. Returns whether any word clipped."""
        pipe, address = self._pipe, self._address(row, change.time - 1)
        clipped = add_burst(pipe, self.bank, address, change, self.beats)
        return any_of(pipe, accumulate(pipe, clipped, self.beats), "clipped")

    def place(self, row: Value, beat: Value | int) -> Value:
        """Of a word in the bank."""
        return row << self._beat_width | beat

    def _address(self, row: Timed, time: int) -> Value:
        beat = counting(self._pipe, range(self.beats), time).value
        return self.place(self._pipe.at(row, time, self.beats).value, beat)
