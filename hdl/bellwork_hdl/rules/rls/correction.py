# amaranth: UnusedElaboratable=no
"""A sweep over a sample's rows once its error e is known, which is only after the last of them.

Learning moves the equation of row i by g[i] e, and so does adding g[i] e to its target's column.
That takes a wild target back. It also lets a row that is full learn while its other columns, which
hold the covariance, stay as they are. Those would otherwise come to describe the latest inputs
alone, and a map would lose the parts that these no longer visit.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Cat, Mux, Signal, Value

from ...guards import Verdict, tamed
from ...pipeline import Delay, Pipeline, Timed, gated, subtract
from ...pipeline.bursts import counting
from ..weights import add_burst
from .row import Eliminated, Gain, Row


class Correction:
    """Keeps the gain of each row that a sample passes, by how many rows are `left` after it."""

    def __init__(self, row: Row, done: Eliminated, left: Signal, rows: int) -> None:
        self._row, self._rows, pipe = row, rows, row.pipe
        kept = pipe.align([done.gain.mantissa, done.gain.exponent, done.full], Delay.RAM)
        word = Cat(x.value for x in kept)
        pipe.m.submodules.gains = self._ram = pipe.parts.ram(
            word.shape(), rows, read_ports=1, transparent=False
        )
        pipe.m.d.comb += [
            self._ram.write.en.eq(pipe.valid(kept[0].time)),
            self._ram.write.addr.eq(left),
            self._ram.write.data.eq(word),
        ]

    def apply(
        self,
        pipe: Pipeline,
        errors: Sequence[Timed],
        verdicts: Sequence[Verdict],
        sound: Timed,
        last_row: Value,
    ) -> int:
        """Returns when it has landed in `pipe`. An error that was clipped is not `sound`."""
        deltas = []
        for error, verdict in zip(errors, verdicts, strict=True):
            learned = tamed(pipe, error, verdict)
            excess = subtract(pipe, learned, error, "excess").narrowed(self._row.formats.core.error)
            deltas.append((gated(pipe, learned, sound), excess))
        start = max(delta.time for pair in deltas for delta in pair) + 1
        sweep = self._row.pipe.meanwhile(pipe.valid(start), interval=pipe.interval)

        def held(delta: Timed) -> Timed:
            """Until the next sample's."""
            return replace(pipe.at(delta, start), time=0, life=math.inf)

        end = start + max(
            self._sweep(sweep, output, *map(held, pair), last_row=last_row)
            for output, pair in enumerate(deltas)
        )
        pipe.valid(end)
        return end

    def _sweep(
        self, pipe: Pipeline, output: int, learned: Timed, excess: Timed, *, last_row: Value
    ) -> int:
        """One output's column, from the last row back. A full row has learned nothing yet."""
        [store], rows, number_format = self._row.lanes, self._rows, self._row.formats.mantissa
        start = output * rows + 1
        left = counting(pipe, range(rows), start)
        with pipe.m.If(pipe.during(range(start, start + rows))):
            pipe.m.d.comb += self._ram.read[0].addr.eq(left.value)
        word = Timed(self._ram.read[0].data, time=start + 1, beats=rows, delay=Delay.RAM)
        width, full = number_format.width, word.rewired(word.value[-1])
        mantissa = word.rewired(word.value[:width].as_signed(), number_format.fraction)
        gain = Gain(mantissa, word.rewired(word.value[width:-1]), mantissa)
        delta = pipe.logic(
            Mux, full, learned, excess, cost=Delay.LUT, name="delta", fraction=learned.fraction
        )
        change = pipe.registered(replace(self._row, pipe=pipe).change(gain, delta, Timed.steady(0)))

        back = counting(pipe, range(rows), change.time - 1).value
        add_burst(pipe, store.bank, store.address(last_row - back, output), change, rows)
        return change.time + rows + store.latency
