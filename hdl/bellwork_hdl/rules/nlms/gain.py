"""The gain μ = step / φ·φ of one sample."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.utils import ceil_log2

from ...fixed import Codes
from ...formats import EXPONENT_SHIFT, EXPONENTS, ROUNDING_MARGIN, Formats
from ...pipeline import Delay, Pipeline, Timed, floating, gated, lookup, pick

_TABLE_ADDRESS_WIDTH = 10


@dataclass(frozen=True, eq=False)
class Reciprocals:
    """A table of 1 / φ·φ, addressed as a floating-point number.

    The address's top bits count octaves up from bit `lowest_bit` of the energy's code. The rest
    are the `mantissa_width` bits after its leading one. Less energy than that has address zero.
    """

    table: Codes
    lowest_bit: int
    octaves: int
    mantissa_width: int


@cache
def reciprocals(formats: Formats) -> Reciprocals:
    low, high = formats.energy_range
    lowest_bit, highest_bit = (
        int(code).bit_length() - 1 for code in formats.overlap.encode([low, high * ROUNDING_MARGIN])
    )
    octaves = highest_bit - lowest_bit + 1
    mantissa_width = min(lowest_bit, _TABLE_ADDRESS_WIDTH - ceil_log2(octaves))
    octave, mantissa = np.divmod(np.arange(octaves << mantissa_width), 1 << mantissa_width)
    energy = formats.overlap.decode(
        (1 + (mantissa + 0.5) / 2**mantissa_width) * 2.0 ** (lowest_bit + octave)
    )
    table = formats.reciprocal.encode(1 / np.maximum(energy, low))
    return Reciprocals(table, lowest_bit, octaves, mantissa_width)


@dataclass(frozen=True)
class Gain:
    """μ, which is zero unless the sample is learned.

    `value` is in fixed point. For the weights, where a small step must keep its precision, it is
    also given as `mantissa / 2**(exponent * EXPONENT_SHIFT)`.
    """

    value: Timed
    mantissa: Timed
    exponent: Timed


def gain(pipe: Pipeline, formats: Formats, step: Timed, learn: Timed, energy: Timed | None) -> Gain:
    if energy is None:
        code = int(formats.reciprocal.encode(1 / formats.energy_range[0]))
        reciprocal = Timed.steady(code, formats.reciprocal.fraction)
    else:
        reciprocal = _reciprocal(pipe, formats, energy)
    learn = pipe.at(learn, max(learn.time, reciprocal.time - 1))
    product = pipe.multiply(gated(pipe, step, learn), reciprocal, "gain")

    width, spare = formats.gain.width, (EXPONENTS - 1) * EXPONENT_SHIFT
    wide = product.floor(formats.gain.fraction + spare)
    wide = wide.rewired(wide.value[: width + spare], wide.fraction)
    return Gain(wide.narrowed(formats.gain), *floating(pipe, wide, formats.gain, EXPONENT_SHIFT))


def _reciprocal(pipe: Pipeline, formats: Formats, energy: Timed) -> Timed:
    scale = reciprocals(formats)
    energy = energy.narrowed(formats.overlap)

    def octave_of(code: Value) -> Value:
        """Counted from one. Zero is below the table, where sums that were cut can be negative."""
        octave: Value = Const(0)
        for n in range(scale.octaves):
            octave = Mux(code[scale.lowest_bit + n], n + 1, octave)
        return Mux(code < 0, 0, octave)

    def address(code: Value, octave: Value) -> Value:
        entries = [
            Cat(
                code[: scale.lowest_bit + n][-scale.mantissa_width :],
                Const(n, range(scale.octaves)),
            )
            for n in range(scale.octaves)
        ]
        return pick([Const(0), *entries], octave)

    octave = pipe.logic(octave_of, energy, cost=2 * Delay.LUT, name="octave")
    entry = pipe.logic(address, energy, octave, cost=Delay.mux(scale.octaves), name="energy")
    return lookup(pipe, scale.table, entry, formats.reciprocal.fraction, "reciprocal")
