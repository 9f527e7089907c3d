"""Sends each sample round one pipeline several times, with other samples in the clocks between."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from amaranth.hdl import Mux, Shape, Signal, unsigned

from .bursts import kept
from .pipeline import Pipeline
from .timed import Delay, Timed

type Values = dict[str, Sequence[Timed]]


def in_rounds(
    pipe: Pipeline,
    inner: Pipeline,
    rounds: int,
    given: Values,
    shapes: Mapping[str, Shape],
    step: Callable[[Timed, Values], Values],
) -> Values:
    """`given`, after `rounds` of `step`, which takes the number of the round and builds in `inner`.

    `inner` is nested in `pipe`, and takes a sample in any clock. Values without a shape are flags.
    """
    assert inner.interval == 1 and rounds <= pipe.interval
    # The wires that lead here can be long, so they get a clock of their own.
    arriving = pipe.align([pipe.registered(x) for x in chain(*given.values())])
    start = arriving[0].time

    def register(x: Timed, name: str) -> Timed:
        signal = Signal(shapes.get(name, unsigned(1)), name=name, reset_less=True)
        return Timed(signal, x.fraction, name=name)

    held: Values = {name: [register(x, name) for x in values] for name, values in given.items()}
    number = Signal(range(rounds), name="round", reset_less=True)
    stepped = step(Timed(number, name="round") if rounds > 1 else Timed.steady(0), held)
    results = list(chain(*(stepped[name] for name in given)))

    # With a lap that has no factor in common with the interval, no two samples meet.
    soonest = inner.align(results, Delay.LUT)[0].time + 1
    lap = next(clocks for clocks in count(soonest) if math.gcd(clocks, pipe.interval) == 1)
    results = [kept(inner, x, lap - 1) for x in results]
    finished = inner.at(Timed(number, name="round"), lap - 1).value

    m, enters = inner.m, pipe.valid(start)
    again = inner.valid(lap - 1) & (finished != rounds - 1)
    m.d.sync += [inner.valid(0).eq(enters | again), number.eq(Mux(enters, 0, finished + 1))]
    for x, first, later in zip(chain(*held.values()), arriving, results, strict=True):
        m.d.sync += x.value.eq(Mux(enters, first.value, later.value))
    inner.finish()

    end = start + rounds * lap
    pipe.valid(end - lap + inner.length)
    leaving = (replace(x, time=end, life=1) for x in results)
    return {name: [next(leaving) for _ in values] for name, values in given.items()}
