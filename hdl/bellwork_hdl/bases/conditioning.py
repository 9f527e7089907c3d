"""The run-time map from raw codes to features that gradient descent can work with."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..fixed import Format
from ..pipeline import (
    Pipeline,
    Timed,
    any_of,
    dots,
    each,
    rounded,
    saturate,
    subtract,
    unfold,
    unless,
)
from ..registers import Access, Register
from .basis import Context, Sample

GAIN_FRACTION = 6
"""Gains need range more than precision: whatever they are, the weights make up for it."""

UNIT_GAIN = 1 << GAIN_FRACTION


def gain_format(design: Context) -> Format:
    return Format(design.formats.operand_width, GAIN_FRACTION)


def scaling_registers(design: Context, count: int, of: str, prefix: str = "") -> list[Register]:
    """Those of x' = (x - offset) * scale."""
    data, gain, setting = design.formats.data, gain_format(design), Access.SETTING
    return [
        Register(f"{prefix}offset", setting, data, f"taken from each {of}", 0, count),
        Register(f"{prefix}scale", setting, gain, f"then multiplies each {of}", UNIT_GAIN, count),
    ]


def centred(pipe: Pipeline, values: Sequence[Timed], offsets: Sequence[Timed]) -> list[Timed]:
    return [subtract(pipe, *pair, "centred") for pair in zip(values, offsets, strict=True)]


def limited(
    pipe: Pipeline, design: Context, function: Callable[..., Timed], *columns: Sequence[Timed]
) -> tuple[list[Timed], list[Timed]]:
    """Like `each`, with the results rounded to data. Also gives whether each was clipped."""
    data = design.formats.data
    flags: list[Timed] = []

    def limit(*operands: Timed) -> Timed:
        wide = rounded(pipe, function(*operands), data.fraction)
        result, clipped = saturate(pipe, wide, data, "conditioned")
        flags.extend(unfold(pipe, clipped))
        return result

    return each(pipe, limit, *columns), flags


def with_features(
    pipe: Pipeline, sample: Sample, x: Sequence[Timed], clipped: Sequence[Timed]
) -> Sample:
    """The sample with a new `x`. If that was clipped, its equation is false and is not learned."""
    outside = any_of(pipe, [sample.out_of_range, *clipped], "out_of_range")
    return replace(sample, x=x, learn=unless(pipe, sample.learn, outside), out_of_range=outside)


def decorrelated(
    pipe: Pipeline, values: Sequence[Timed], scales: Sequence[Timed], mixing: Sequence[Timed]
) -> list[Timed]:
    """A triangular matrix times `values`. `mixing` is what lies below its diagonal, by rows."""
    entries = iter(mixing)
    rows = [[*(next(entries) for _ in range(row)), scale] for row, scale in enumerate(scales)]
    values = pipe.align([pipe.registered(x) for x in values])
    exact = values[0].fraction + GAIN_FRACTION
    return [dots(pipe, [row], values[: len(row)], exact)[0] for row in rows]
