"""Spreads an input that spans decades over an even grid: Baldi's density of centres (10, 11).

    position = centre + gain · sign(d) · log₂(1 + |d| / knee),  where d = x - origin

That is linear within a knee of the origin, and logarithmic beyond. It comes before all else, so
the limits, the guards and the basis see only positions.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from amaranth.hdl import Cat, Const, Mux, Value, signed

from .fixed import Format
from .formats import Formats
from .pipeline import (
    Delay,
    Pipeline,
    Timed,
    by_leading_one,
    interpolate,
    saturate,
    shifted,
    subtract,
    total,
)
from .registers import Access, Register
from .specification import Specification
from .tables import Interpolation

_MANTISSA_GUARD_BITS = 2


def octaves_format(formats: Formats) -> Format:
    """Of the logarithm of a code."""
    return Format.covering(31, formats.operand_width - 1, signed=False)


def signed_octaves(formats: Formats) -> Format:
    return Format(formats.operand_width, octaves_format(formats).fraction)


def gain_format(formats: Formats) -> Format:
    return Format(formats.operand_width - 1, formats.operand_width - 1, signed=False)


def mantissa_width(formats: Formats) -> int:
    """The bits after a leading one that its logarithm is taken from."""
    return octaves_format(formats).fraction + _MANTISSA_GUARD_BITS


@cache
def mantissa_logarithm(formats: Formats) -> Interpolation:
    codes, fraction = 1 << mantissa_width(formats), octaves_format(formats).fraction
    result = Format(fraction + 2, fraction)
    return Interpolation.of(lambda code: np.log2(1 + (code + 0.5) / codes), codes, result)


def warp_registers(design: Specification) -> list[Register]:
    if design.warp_width is None:
        return []
    formats, x = design.formats, design.input_format
    described = {
        "warp_origin": (x, "the input about which the warp is linear"),
        "warp_knee": (Format(x.width, x.fraction, signed=False), "how far it is linear"),
        "warp_floor": (octaves_format(formats), "log₂ of the knee's code"),
        "warp_gain": (gain_format(formats), "positions an octave, or 0 for no warp"),
        "warp_centre": (formats.data, "the position of the origin"),
    }
    return [
        Register(name, Access.SETTING, number_format, doc, 0, design.basis.input_count)
        for name, (number_format, doc) in described.items()
    ]


def positions(
    pipe: Pipeline,
    design: Specification,
    fields: Mapping[str, Sequence[Timed]],
    settings: Mapping[str, Sequence[Timed]],
) -> Sequence[Timed]:
    """Of a sample's inputs. Those that are not warped are positions already."""
    if design.warp_width is None:
        return fields["x"]
    [on_grid] = fields.get("on_grid", [Timed.steady(0)])
    words = (settings[register.name] for register in warp_registers(design))
    return [
        _position(pipe, design.formats, on_grid, *each)
        for each in zip(fields["x"], *words, strict=True)
    ]


def _position(
    pipe: Pipeline,
    formats: Formats,
    on_grid: Timed,
    x: Timed,
    origin: Timed,
    knee: Timed,
    floor: Timed,
    gain: Timed,
    centre: Timed,
) -> Timed:
    data = formats.data
    d = subtract(pipe, x, origin, "from_origin")
    below = d.rewired(d.value[-1])
    distance = _negated_if(pipe, below, d)
    logarithm = _log2(pipe, formats, total(pipe, [distance.narrowed(_unsigned(x)), knee]))
    octaves = subtract(pipe, logarithm, floor, "octaves").narrowed(signed_octaves(formats))
    offset = pipe.multiply(octaves, gain).floor(data.fraction)

    def chosen(warped: Value, given: Value, on_grid: Value, gain: Value) -> Value:
        return Mux(on_grid | ~gain.any(), given, warped)

    warped = total(pipe, [_negated_if(pipe, below, offset), centre], "warped")
    # Narrowed first, since it has long to wait.
    given, _ = saturate(pipe, x, data, "x")
    operands = saturate(pipe, warped, data, "warped")[0], given, on_grid, gain
    return pipe.logic(chosen, *operands, cost=Delay.LUT, name="position")


def _unsigned(x: Timed) -> Format:
    return Format(len(x.value), x.fraction, signed=False)


def _negated_if(pipe: Pipeline, condition: Timed, x: Timed) -> Timed:
    def negated(code: Value, condition: Value) -> Value:
        return (code ^ condition.replicate(len(code))) + condition

    cost, shape = Delay.LUT + Delay.ADD, signed(len(x.value))
    return pipe.logic(negated, x, condition, cost=cost, name=x.name, shape=shape)


def _log2(pipe: Pipeline, formats: Formats, x: Timed) -> Timed:
    """Of the unsigned code of `x`. That of 0 is taken as that of 1."""
    width, x = mantissa_width(formats), pipe.registered(x)
    octave = by_leading_one(pipe, x.rewired(x.value[1:]), range(len(x.value)))
    leading = shifted(pipe, x.rewired(Cat(Const(0, width), x.value)), octave, Value.shift_right)
    mantissa = leading.rewired(leading.value[:width])
    return total(pipe, [octave, interpolate(pipe, mantissa_logarithm(formats), mantissa, "log")])
