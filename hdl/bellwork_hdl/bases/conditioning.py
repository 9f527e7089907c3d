"""The run-time map from raw codes to features that gradient descent can work with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..fixed import Format
from ..pipeline import Pipeline, Timed, dots, each, saturate, subtract, unfold
from ..registers import Access, Register

if TYPE_CHECKING:
    from ..design import Design

GAIN_FRACTION = 6
"""Gains need range more than precision: whatever they are, the weights make up for it."""

UNIT_GAIN = 1 << GAIN_FRACTION


def gain_format(design: "Design") -> Format:
    return Format(design.formats.operand_width, GAIN_FRACTION)


def scaling_registers(design: "Design", count: int, of: str, prefix: str = "") -> list[Register]:
    """Those of x' = (x - offset) * scale."""
    data, gain, setting = design.formats.data, gain_format(design), Access.SETTING
    return [
        Register(f"{prefix}offset", setting, data, f"taken from each {of}", 0, count),
        Register(f"{prefix}scale", setting, gain, f"then multiplies each {of}", UNIT_GAIN, count),
    ]


def centred(pipe: Pipeline, values: Sequence[Timed], offsets: Sequence[Timed]) -> list[Timed]:
    return [subtract(pipe, *pair, "centred") for pair in zip(values, offsets, strict=True)]


def limited(
    pipe: Pipeline, design: "Design", values: Sequence[Timed]
) -> tuple[list[Timed], list[Timed]]:
    """`values` as data, and for each whether it was clipped."""
    pairs = [saturate(pipe, x, design.formats.data, "feature") for x in values]
    return [x for x, _ in pairs], [clipped for _, clipped in pairs]


def scaled(
    pipe: Pipeline, design: "Design", values: Sequence[Timed], gains: Sequence[Timed]
) -> tuple[list[Timed], list[Timed]]:
    """Each of `values` times its gain, as data, and for each whether it was clipped."""
    flags: list[Timed] = []

    def scale(x: Timed, gain: Timed) -> Timed:
        result, clipped = saturate(pipe, pipe.multiply(x, gain), design.formats.data, "scaled")
        flags.extend(unfold(pipe, clipped))
        return result

    return each(pipe, scale, values, gains), flags


def decorrelated(
    pipe: Pipeline, values: Sequence[Timed], scales: Sequence[Timed], mixing: Sequence[Timed]
) -> list[Timed]:
    """A triangular matrix times `values`. `mixing` is what lies below its diagonal, by rows."""
    entries = iter(mixing)
    rows = [[*(next(entries) for _ in range(row)), scale] for row, scale in enumerate(scales)]
    values = pipe.align([pipe.registered(x) for x in values])
    exact = values[0].fraction + GAIN_FRACTION
    return [dots(pipe, [row], values[: len(row)], exact)[0] for row in rows]
