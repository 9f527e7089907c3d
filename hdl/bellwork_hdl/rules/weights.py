# amaranth: UnusedElaboratable=no
"""All the weights of a core, dealt out to one bank for each lane."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..pipeline import Delay, Pipeline, Tiling, Timed, accumulate, any_of, fold, select
from ..pipeline.clocks import delay_line
from ..specification import Specification
from .bank import InterleavedBank, WeightBank

PORT_LATENCY = 5
"""Clocks from a request on the weight port until `read_data` is valid, and the next may follow."""


def weight_port(design: Specification) -> wiring.Signature:
    """Reads or writes a weight every clock, while no sample is in flight."""
    return wiring.Signature(
        {
            "address": Out(ceil_log2(design.weight_span)),
            "write": Out(1),
            "write_data": Out(design.formats.weight.shape),
            "read_data": In(design.formats.weight.shape),
        }
    )


class Weights:
    """The weights as a matrix with a column for each element of the last factor of φ.

    `rows`, where a method takes it, says which weight of each of the design's banks is meant.
    If `interleaved`, an update has landed before the next sample of its channel reads the weights.
    """

    def __init__(
        self,
        pipe: Pipeline,
        design: Specification,
        change_width: int,
        fold: int = 0,
        *,
        interleaved: bool = False,
    ) -> None:
        self._pipe = pipe
        self._design = design
        columns = design.basis.banks[-1]
        rows = design.weight_sets * design.bank_count // columns
        self.tiling = Tiling(rows, columns, fold or pipe.fold)
        self._depth = (self.tiling.beats - 1 << design.row_width) + design.bank_depth
        kind = InterleavedBank if interleaved else WeightBank
        widths = design.weight_width, change_width, design.formats.tap.width
        self._banks = [kind(pipe.parts, self._depth, *widths) for _ in self.tiling.lanes]
        for lane, bank in enumerate(self._banks):
            pipe.m.submodules[f"weights_{lane}"] = bank
        self.read_latency = kind.READ_LATENCY
        self.latency = kind.latency(self._depth)
        """Clocks from a change to the first read that sees it."""

    def locate(self, row: int, column: int) -> tuple[int, int]:
        """The output and the bank of a cell of the matrix."""
        return divmod(row * self.tiling.columns + column, self._design.bank_count)

    def bursts(self, value: Callable[[int, int], Timed], time: int = 0) -> list[Timed]:
        """For each lane, the burst of `value(output, bank)`."""
        return self.tiling.bursts(self._pipe, lambda *cell: value(*self.locate(*cell)), time)

    def read(self, rows: Sequence[Timed], time: int) -> list[Timed]:
        """For each lane, its weights from `time` on, cut to the width of a multiplier."""
        fraction, beats = self._design.formats.tap.fraction, self.tiling.beats
        addresses = self._addresses(rows, time - self.read_latency)
        for bank, address in zip(self._banks, addresses, strict=True):
            self._pipe.m.d.comb += bank.read_address.eq(address)
        return [
            Timed(bank.weight, fraction, time, beats=beats, delay=bank.read_delay, name="weight")
            for bank in self._banks
        ]

    def update(
        self, rows: Sequence[Timed], changes: Sequence[Timed], port: wiring.PureInterface
    ) -> Timed:
        """Add a burst of changes to each lane, and serve `port`. Returns whether any clipped."""
        pipe, beats, time = self._pipe, self.tiling.beats, changes[0].time
        self.serve(port)
        lanes = zip(self._banks, self._addresses(rows, time - 1), changes, strict=True)
        clipped = [add_burst(pipe, *lane, beats) for lane in lanes]
        return any_of(pipe, accumulate(pipe, any_of(pipe, clipped, "clipped"), beats), "clipped")

    def serve(self, port: wiring.PureInterface) -> None:
        """Connect `port` to the side of the banks that updates use, for when there are none."""
        m, row_width = self._pipe.m, self._design.row_width
        row = Signal(row_width, reset_less=True)
        m.d.sync += row.eq(port.address)
        decoded = (self._decode(port.address[row_width:], lane) for lane in range(len(self._banks)))
        serve_banks(m, port, self._banks, ((chosen, Cat(row, beat)) for chosen, beat in decoded))

    def _addresses(self, rows: Sequence[Timed], time: int) -> list[Value]:
        pipe, beats = self._pipe, self.tiling.beats
        beat = fold(pipe, [Timed.steady(beat) for beat in range(beats)], time).value
        if not rows:
            return [beat] * len(self._banks)
        bursts = self.bursts(lambda _, bank: rows[bank], time)
        assert all(burst.time == time for burst in bursts)
        return [burst.value | beat << self._design.row_width for burst in bursts]

    def _decode(self, slot: Value, lane: int) -> tuple[Signal, Signal]:
        """A clock later: whether `lane` holds an output's bank, and on which beat."""
        m = self._pipe.m
        chosen = Signal(reset_less=True)
        beat = Signal(range(self.tiling.beats), reset_less=True)
        m.d.sync += chosen.eq(0)
        with m.Switch(slot):
            for index, cell in enumerate(self.tiling.lanes[lane]):
                if cell:
                    with m.Case(cell[0] * self.tiling.columns + cell[1]):
                        m.d.sync += [chosen.eq(1), beat.eq(index)]
        return chosen, beat


def serve_banks(
    m: Module,
    port: wiring.PureInterface,
    banks: Sequence[WeightBank],
    decoded: Iterable[tuple[Value, Value]],
) -> None:
    """Connect `port` to `banks`. An update that is driven later takes its place.

    For each bank, `decoded` follows the port's address by a clock: whether the bank holds that
    word, and where.
    """
    write = Signal()
    write_data = delay_line(m, port.write_data, 2)[-1]
    m.d.sync += write.eq(port.write)
    readable = []
    for bank, (chosen, address) in zip(banks, decoded, strict=True):
        reading = Signal(2, reset_less=True)
        m.d.sync += reading.eq(Cat(chosen, reading))
        m.d.comb += [
            bank.overwrite.eq(write & chosen),
            bank.update.eq(bank.overwrite),
            bank.address.eq(address),
            bank.change.eq(write_data << 1),
        ]
        readable.append((reading[-1], bank.old))
    _read_back(m, readable, port.read_data)


def add_burst(pipe: Pipeline, bank: WeightBank, address: Value, change: Timed, beats: int) -> Timed:
    """Add `change` to `bank`, at an `address` that comes a clock sooner. Flags what clipped."""
    time = change.time
    with pipe.m.If(pipe.during(range(time - 1, time - 1 + beats))):
        pipe.m.d.comb += [bank.update.eq(1), bank.address.eq(address)]
    with pipe.m.If(pipe.during(range(time, time + beats))):
        pipe.m.d.comb += bank.change.eq(change.value)
    return Timed(bank.clipped, time=time + 2, beats=beats, delay=Delay.SATURATE, name="clipped")


def _read_back(m: Module, choices: list[tuple[Value, Value]], read_data: Signal) -> None:
    """Select in two registered steps, since the banks lie all over the chip."""
    group = math.ceil(math.sqrt(len(choices)))
    gathered = Signal.like(read_data, reset_less=True)
    partial = []
    for start in range(0, len(choices), group):
        partial.append(Signal.like(read_data, name="read_part", reset_less=True))
        m.d.sync += partial[-1].eq(select(choices[start : start + group]))
    m.d.sync += gathered.eq(reduce(or_, partial))
    m.d.comb += read_data.eq(gathered)
