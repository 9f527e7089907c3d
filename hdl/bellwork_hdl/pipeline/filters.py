# amaranth: UnusedElaboratable=no
"""Delays, sums and filters over the samples for which `when` holds. A reset empties them."""

from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Cat, Const, Mux, Signal, signed

from ..fixed import Format
from .arithmetic import gated
from .pipeline import Pipeline, pick
from .timed import Delay, Timed

LOW_PASS_SHIFT = Format(3, 0, signed=False)
LOW_PASS_GUARD_BITS = 8
"""One more than the longest shift, so that what a shift drops stays below half a code."""


def lagged(pipe: Pipeline, values: Sequence[Timed], by: Timed, when: Timed) -> list[Timed]:
    """`values` of the sample `by` back, which is a setting, or zeros until there is one."""
    m = pipe.m
    *values, by, when = pipe.align([pipe.registered(x) for x in [*values, by, when]])
    word = Cat(x.value for x in values)
    m.submodules += (ring := pipe.parts.ram(word.shape(), 1 << len(by.value), read_ports=1))
    written, wrapped = Signal(len(by.value)), Signal()
    m.d.comb += [
        ring.write.addr.eq(written),
        ring.write.data.eq(word),
        ring.write.en.eq(pipe.valid(when.time) & when.value),
        ring.read[0].addr.eq(written - by.value),
    ]
    with m.If(ring.write.en):
        m.d.sync += [written.eq(written + 1), wrapped.eq(wrapped | written.all())]
    exists = Signal(reset_less=True)
    m.d.sync += exists.eq(wrapped | (written >= by.value))

    old, start, time = [], 0, when.time + 1
    for x in values:
        code = ring.read[0].data[start : start + len(x.value)].as_signed()
        old.append(Timed(code, x.fraction, time, delay=Delay.RAM, name=x.name))
        start += len(x.value)
    return [gated(pipe, x, Timed(exists, time=time, name="exists")) for x in old]


def sliding_sums(
    pipe: Pipeline, values: Sequence[Timed], reach: Timed, when: Timed, width: int
) -> list[Timed]:
    """Each of `values`, summed over this sample and `reach` earlier ones, in `width` bits.

    That is the difference of two running totals. They wrap, but it does not, and it is right
    from the first sample after a change of `reach`.
    """
    *values, when = pipe.align([*values, pipe.registered(when)], Delay.ADD)
    before = []
    for x in values:
        running = Signal(signed(width), name=f"{x.name}_total")
        with pipe.m.If(pipe.valid(x.time) & when.value):
            pipe.m.d.sync += running.eq(running + x.value)
        before.append(Timed(running, x.fraction, x.time, name=running.name))
    return [
        pipe.logic(
            lambda end, start: end - start,
            replace(now, time=now.time + 1),
            start,
            cost=Delay.ADD,
            name="sliding_sum",
            shape=signed(width),
        )
        for now, start in zip(before, lagged(pipe, before, reach, when), strict=True)
    ]


def low_pass(pipe: Pipeline, x: Timed, shift: Timed, clear: Timed, when: Timed) -> Timed:
    """For a signed x, s += (x - s) / 2**shift, or s = 0 on `clear`. Each beat has its own s."""
    x, clear, when = pipe.align([pipe.registered(value) for value in (x, clear, when)])
    # Half a code on the way in makes the cut on the way out a rounding.
    half = Const(1 << LOW_PASS_GUARD_BITS - 1, LOW_PASS_GUARD_BITS)
    fine = x.rewired(Cat(half, x.value).as_signed(), x.fraction + LOW_PASS_GUARD_BITS)
    states = [Signal(fine.value.shape(), name=f"{x.name}_smooth") for _ in range(x.beats)]
    gap = fine.value - states[0]
    shares = [gap.shift_right(bits) for bits in range(LOW_PASS_SHIFT.max + 1)]
    new = Mux(clear.value, 0, states[0] + pick(shares, shift.value))
    with pipe.m.If(pipe.during(range(x.time, x.time + x.beats)) & when.value):
        pipe.m.d.sync += [s.eq(later) for s, later in zip(states, [*states[1:], new], strict=True)]
    life = pipe.interval if x.beats == 1 else 1
    return replace(fine, value=states[-1], time=x.time + 1, life=life).floor(x.fraction)
