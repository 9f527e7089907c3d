# amaranth: UnusedElaboratable=no
"""Long bursts: counting their beats, and keeping them for the way back through the network."""

from dataclasses import replace

from amaranth.hdl import Mux, Signal
from amaranth.utils import ceil_log2

from ..pipeline import Delay, Pipeline, Timed

_LONGEST_IN_REGISTERS = 4


def counting(pipe: Pipeline, numbers: range, time: int) -> Timed:
    """The burst of `numbers`."""
    if len(numbers) == 1:
        return Timed.steady(numbers[0])
    count = Signal(range(numbers.stop), name="column", reset_less=True)
    pipe.m.d.sync += count.eq(Mux(pipe.valid(time - 1), numbers.start, count + 1))
    return Timed(count, time=time, beats=len(numbers), name="column")


def kept(pipe: Pipeline, x: Timed, until: int) -> Timed:
    """`x` at the time `until`, or as soon as it is ready. A burst waits in a memory."""
    if x.beats == 1 or until - x.time <= _LONGEST_IN_REGISTERS:
        return pipe.at(x, max(until, x.time))
    x = pipe.registered(x)
    depth = 1 << ceil_log2(until - x.time)
    pipe.m.submodules += (ring := pipe.parts.ram(x.value.shape(), depth, read_ports=1))
    written = Signal(range(depth), name=f"{x.name}_written")
    read = Signal(range(depth), name=f"{x.name}_read", init=(x.time + 1 - until) % depth)
    pipe.m.d.sync += [written.eq(written + 1), read.eq(read + 1)]
    pipe.m.d.comb += [
        ring.write.en.eq(1),
        ring.write.addr.eq(written),
        ring.write.data.eq(x.value),
        ring.read[0].addr.eq(read),
    ]
    return replace(x, value=ring.read[0].data, time=until, delay=Delay.RAM)
