# amaranth: UnusedElaboratable=no
"""Sums, saturation, shifts and tables, on timed values."""

import heapq
import operator
from collections.abc import Callable, Sequence

from amaranth.hdl import Cat, Const, Mux, Shape, Value

from ..fixed import Codes, Format
from ..tables import Interpolation
from .pipeline import Pipeline, pick
from .timed import Delay, Timed

_WIDEST_IN_LOGIC = 5
"""A product with an operand of this many bits is a few adders, and not worth a multiplier."""


def total(pipe: Pipeline, terms: Sequence[Timed], name: str = "sum") -> Timed:
    """The exact sum, by a tree that adds the earliest terms first."""
    fraction = max(x.fraction for x in terms)
    aligned = [x.floor(fraction) for x in terms]
    waiting = [(x.time, x.delay, order, x, x.bounds) for order, x in enumerate(aligned)]
    heapq.heapify(waiting)
    while len(waiting) > 1:
        (*_, a, a_bounds), (*_, order, b, b_bounds) = (heapq.heappop(waiting) for _ in range(2))
        low, high = map(operator.add, a_bounds, b_bounds, strict=True)
        shape = Shape.cast(range(low, high + 1))
        x = pipe.logic(operator.add, a, b, cost=Delay.ADD, name=name, shape=shape)
        heapq.heappush(waiting, (x.time, x.delay, order, x, (low, high)))
    return waiting[0][3]


def subtract(pipe: Pipeline, a: Timed, b: Timed, name: str = "difference") -> Timed:
    fraction = max(a.fraction, b.fraction)
    return pipe.logic(operator.sub, a.floor(fraction), b.floor(fraction), cost=Delay.ADD, name=name)


def less(pipe: Pipeline, a: Timed, b: Timed, name: str) -> Timed:
    """a < b in one carry chain, where `<` is given two. Both have the same fraction."""
    return pipe.logic(lambda a, b: (a - b)[-1], a, b, cost=Delay.ADD, name=name, fraction=0)


def rounded(pipe: Pipeline, x: Timed, fraction: int) -> Timed:
    """To the nearest, with halves going up."""
    return total(pipe, [x.floor(fraction + 1), Timed.steady(1, fraction + 1)]).floor(fraction)


def overflows(value: Value, width: int) -> Value:
    """Whether the signed `value` needs more than `width` bits."""
    top = value[width - 1 :]
    return top.any() & ~top.all()


def limit_for(value: Value, width: int) -> Value:
    """The bits of the end of a `width`-bit range that lies on the side of the signed `value`."""
    return Cat((~value[-1]).replicate(width - 1), value[-1])


def clip(value: Value, width: int) -> Value:
    """The signed `value`, saturated to `width` bits."""
    if len(value) <= width:
        return value
    return Mux(overflows(value, width), limit_for(value, width), value[:width]).as_signed()


def saturate(pipe: Pipeline, x: Timed, to: Format, name: str) -> tuple[Timed, Timed]:
    """The signed `x`, rounded down and saturated to a format, and whether it was clipped."""
    [x] = pipe.align([x.floor(to.fraction)], Delay.SATURATE)
    value = pipe.logic(
        lambda code: clip(code, to.width), x, cost=Delay.SATURATE, name=name, shape=to.shape
    )
    clipped = pipe.logic(
        lambda code: overflows(code, to.width), x, cost=Delay.LUT, name="clipped", fraction=0
    )
    return value, clipped


def any_of(pipe: Pipeline, flags: Sequence[Timed], name: str) -> Timed:
    """Whether any of `flags` is not zero."""
    while True:
        flags = [
            pipe.logic(lambda *bits: Cat(bits).any(), *flags[i : i + 4], cost=Delay.LUT, name=name)
            for i in range(0, len(flags), 4)
        ]
        if len(flags) == 1:
            return flags[0]


def unless(pipe: Pipeline, flag: Timed, exception: Timed) -> Timed:
    return pipe.logic(lambda on, off: on & ~off, flag, exception, cost=Delay.LUT, name=flag.name)


def gated(pipe: Pipeline, x: Timed, condition: Timed) -> Timed:
    """`x` where `condition` holds, and otherwise zero."""
    return pipe.logic(lambda code, on: Mux(on, code, 0), x, condition, cost=Delay.LUT, name=x.name)


def lookup(pipe: Pipeline, table: Codes, address: Timed, fraction: int, name: str) -> Timed:
    [address] = pipe.align([address], Delay.BLOCK_WIRE)
    rom = pipe.parts.rom(table, _shape_of(table))
    pipe.m.submodules += rom
    pipe.m.d.comb += rom.address.eq(address.value)
    time = address.time + rom.LATENCY
    return Timed(rom.data, fraction, time, beats=address.beats, delay=Delay.BLOCK_WIRE, name=name)


def interpolate(pipe: Pipeline, curve: Interpolation, position: Timed, name: str) -> Timed:
    """The value of `curve` at the unsigned code `position`."""
    segment = position.rewired(position.value[curve.offset_width :])
    if not curve.offset_width:
        return lookup(pipe, curve.start, segment, curve.fraction, name).narrowed(curve.result)

    offset = position.rewired(position.value[: curve.offset_width], curve.offset_width)
    rise_width = Shape.cast(range(curve.rise.min(initial=-1), curve.rise.max() + 1)).width
    packed = (curve.start << rise_width) + curve.rise % (1 << rise_width)
    line = lookup(pipe, packed, segment, curve.fraction, name)
    start = line.rewired(line.value.shift_right(rise_width), curve.fraction)
    rise = line.rewired(line.value[:rise_width].as_signed(), curve.fraction)
    if curve.offset_width > _WIDEST_IN_LOGIC:
        terms = [pipe.multiply(rise, offset)]
    else:
        terms = [
            gated(pipe, rise.rewired(rise.value, rise.fraction + place), offset.rewired(bit))
            for place, bit in enumerate(reversed(list(offset.value)), start=1)
        ]
    return total(pipe, [*terms, start], name).narrowed(curve.result)


def _shape_of(table: Codes) -> Shape:
    return Shape.cast(range(min(int(table.min()), 0), max(int(table.max()), 1) + 1))


def by_leading_one(pipe: Pipeline, x: Timed, by_length: Sequence[int]) -> Timed:
    """`by_length[n]`, where the code of `x` is n bits long."""

    def search(code: Value, results: Sequence[int]) -> Value:
        if not len(code):
            return Const(results[0])
        half = len(code) // 2
        low, high = search(code[:half], results), search(code[half + 1 :], results[half + 1 :])
        return Mux(code[half:].any(), high, low)

    return pipe.logic(
        lambda code: search(code, by_length), x, cost=4 * Delay.LUT, name="octave", fraction=0
    )


def shifted(pipe: Pipeline, x: Timed, by: Timed, shift: Callable[[Value, int], Value]) -> Timed:
    """A barrel shifter, two bits of the amount at a time."""
    for place in range(0, len(by.value), 2):

        def stage(code: Value, amount: Value, place: int = place) -> Value:
            return pick([shift(code, n << place) for n in range(4)], amount[place : place + 2])

        x = pipe.logic(stage, x, by, cost=Delay.mux(4), name=x.name)
    return x


def floating(pipe: Pipeline, x: Timed, to: Format, shift: int) -> tuple[Timed, Timed]:
    """A mantissa and an exponent, with x = mantissa / 2**(exponent * shift).

    `x` has the range of the mantissa's format, and a multiple of `shift` more fraction bits.
    """
    spare = x.fraction - to.fraction
    exponents = range(spare // shift + 1)

    def spare_groups(code: Value) -> Value:
        exponent: Value = Const(0)
        for n in exponents[1:]:
            top = code[-n * shift - to.signed :]
            exponent = Mux(overflows(top, 1) if to.signed else top.any(), exponent, n)
        return exponent

    def normalised(code: Value, exponent: Value) -> Value:
        return pick([code[spare - n * shift :][: to.width] for n in exponents], exponent)

    exponent = pipe.logic(spare_groups, x, cost=2 * Delay.LUT, name="exponent", fraction=0)
    cost = Delay.mux(len(exponents))
    mantissa = pipe.logic(
        normalised, x, exponent, cost=cost, name="mantissa", fraction=to.fraction, shape=to.shape
    )
    return mantissa, exponent
