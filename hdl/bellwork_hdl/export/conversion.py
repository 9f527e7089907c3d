"""From the codes of an ADC to those of a core, and from a core's to a DAC's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

from amaranth.hdl import Cat, Mux, Value

from ..errors import InputError
from ..fixed import Format
from ..pipeline import Delay, Pipeline, Timed, saturate, total

_GUARD_BITS = 3
"""They keep the error of the gain below 1/16 of a code over the whole range."""


class Units(NamedTuple):
    """A code stands for `at_zero + per_code * code`."""

    per_code: float
    at_zero: float = 0.0

    def span(self, codes: Format) -> tuple[float, float]:
        ends = [self.at_zero + self.per_code * code for code in (codes.min, codes.max)]
        return min(ends), max(ends)


@dataclass(frozen=True)
class Conversion:
    """`(gain * code + offset) >> shift`, saturated to the format `to`."""

    gain: int
    offset: int
    shift: int
    to: Format

    @classmethod
    def between(cls, source: Format, units: Units, to: Format, to_units: Units) -> Self:
        """To the code that stands for the nearest value."""
        (low, high), (to_low, to_high) = units.span(source), to_units.span(to)
        common = min(high, to_high) - max(low, to_low)
        if not common >= max(abs(units.per_code), abs(to_units.per_code)):
            raise InputError(
                f"{low:.12g} to {high:.12g} in steps of {units.per_code:g} cannot be converted to "
                f"{to_low:.12g} to {to_high:.12g} in steps of {to_units.per_code:g}"
            )
        shift = source.width + _GUARD_BITS
        scale = 2**shift / Fraction(to_units.per_code)
        offset = (Fraction(units.at_zero) - Fraction(to_units.at_zero)) * scale + 2 ** (shift - 1)
        return cls(round(Fraction(units.per_code) * scale), round(offset), shift, to)

    def __call__(self, code: int) -> int:
        return min(max(self.exact(code), self.to.min), self.to.max)

    def exact(self, code: int) -> int:
        """Before saturation."""
        return self.gain * code + self.offset >> self.shift

    def build(self, pipe: Pipeline, code: Timed) -> tuple[Timed, Timed]:
        """The new code, from adders alone, and whether it was clipped."""
        value = code.value if code.value.shape().signed else Cat(code.value, 0).as_signed()
        digits = list(_signed_digits(self.gain))
        terms = [code.rewired(~value if minus else value, self.shift - at) for at, minus in digits]
        # -x is ~x + 1, and the constant takes the ones.
        constant = self.offset + sum(1 << at for at, minus in digits if minus)
        exact = total(pipe, [*terms, Timed.steady(constant, self.shift)], "converted").floor(0)
        if self.to.signed:
            return saturate(pipe, exact, replace(self.to, fraction=0), "converted")

        def outside(code: Value) -> Value:
            return (code >> self.to.width).any()

        def limited(code: Value) -> Value:
            return Mux(code[-1], 0, Mux(outside(code), self.to.max, code))

        [exact] = pipe.align([exact], Delay.SATURATE)
        return (
            pipe.logic(limited, exact, cost=Delay.SATURATE, name="converted", shape=self.to.shape),
            pipe.logic(outside, exact, cost=Delay.LUT, name="clipped"),
        )


def _signed_digits(number: int) -> Iterator[tuple[int, bool]]:
    """The fewest powers of two that make `number`: each exponent, and whether it is subtracted."""
    exponent = 0
    while number:
        if number & 1:
            yield exponent, bool(number & 2)
            number += 1 if number & 2 else -1
        number, exponent = number >> 1, exponent + 1
