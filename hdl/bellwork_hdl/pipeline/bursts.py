"""Long bursts: counting their beats, and keeping them in memory until they are needed."""

from dataclasses import replace

from amaranth.hdl import Mux, Signal

from .pipeline import Pipeline
from .ring import through_ring
from .timed import Timed

_LONGEST_IN_REGISTERS = 4


def counting(pipe: Pipeline, numbers: range, time: int) -> Timed:
    """The burst of `numbers`."""
    if len(numbers) == 1:
        return Timed.steady(numbers[0])
    count = Signal(range(numbers.stop), name="column", reset_less=True)
    pipe.m.d.sync += count.eq(Mux(pipe.valid(time - 1), numbers.start, count + 1))
    return Timed(count, time=time, beats=len(numbers), name="column")


def kept(pipe: Pipeline, x: Timed, until: int) -> Timed:
    """`x` at the time `until`, or as soon as it is ready. A stream waits in a memory."""
    streams = x.beats > 1 or (pipe.interval == 1 and x.life == 1 and len(x.value) > 1)
    if not streams or until - x.time <= _LONGEST_IN_REGISTERS:
        return pipe.at(x, max(until, x.time))
    x = pipe.registered(x)
    return replace(x, value=through_ring(pipe.m, x, until), time=until)
