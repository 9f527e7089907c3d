"""The self-test's samples, made on the chip: white noise into a fixed plant."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from ..design import Design

NOISE_WIDTH = 32
SHIFTS = (13, 17, 5)
"""Left, right, left: Marsaglia's xorshift generator of period 2**32 - 1."""


def seeds(design: Design) -> list[int]:
    """One generator for every two inputs."""
    count = -(-design.basis.input_count // 2)
    return [0x9E3779B9 * (number + 1) % (1 << NOISE_WIDTH) for number in range(count)]


class Stimulus(wiring.Component):
    """A sample every clock, with target[k] = x[k]/2 + x[k + 1]/4, indices modulo the inputs.

    The plant is linear and static because every basis can learn that. Fields that a basis adds
    to a sample are zero.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        super().__init__({"o": Out(stream.Signature(design.sample.layout, always_valid=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()

        states = [Signal(NOISE_WIDTH, init=seed, name="noise") for seed in seeds(self._design)]
        first, second, third = SHIFTS
        for state in states:
            mixed = state ^ state.shift_left(first)[:NOISE_WIDTH]
            mixed ^= mixed.shift_right(second)
            with m.If(self.o.ready):
                m.d.sync += state.eq(mixed ^ mixed.shift_left(third))

        sample, inputs = self.o.payload, self._design.basis.input_count
        x = [Cat(states).word_select(n, 16)[: self._design.data_width] for n in range(inputs)]
        x = [code.as_signed() for code in x]
        m.d.comb += [sample.learn.eq(1), *(sample.x[n].eq(x[n]) for n in range(inputs))]
        for k in range(self._design.outputs):
            plant = x[k % inputs].shift_right(1) + x[(k + 1) % inputs].shift_right(2)
            m.d.comb += sample.target[k].eq(plant)

        return m
