# amaranth: UnusedElaboratable=no
"""A delay line in memory, for chips that are short of flip-flops."""

from amaranth.hdl import Module, Signal
from amaranth.lib import memory

from .timed import Timed

_FEWEST_WORDS = 16
"""Yosys would build anything smaller from flip-flops after all."""


def through_ring(m: Module, x: Timed, time: int) -> Signal:
    """The codes of `x`, delayed to a `time` at least two clocks later."""
    clocks, shape = time - x.time, x.value.shape()
    now = Signal(range(max(clocks, _FEWEST_WORDS)), name=f"{x.name}_ring", reset_less=True)
    late = Signal(shape, name=f"{x.name}_{time}", reset_less=True)
    # No word is read as it is written, so Yosys need add no logic for that case.
    ring = memory.Memory(shape=shape, depth=1 << len(now), init=[], attrs={"no_rw_check": 1})
    m.submodules += ring
    write, read = ring.write_port(), ring.read_port(domain="comb")
    m.d.comb += [
        write.en.eq(1),
        write.addr.eq(now),
        write.data.eq(x.value),
        read.addr.eq(now - (clocks - 1)),
    ]
    m.d.sync += [now.eq(now + 1), late.eq(read.data)]
    return late
