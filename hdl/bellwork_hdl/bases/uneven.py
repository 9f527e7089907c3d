"""Gaussians whose centres have any density μ (Baldi, 10), each with a width of its own."""

from collections.abc import Sequence
from functools import cache
from typing import ClassVar

import numpy as np

from ..fixed import Format, Reals
from ..formats import Formats
from ..pipeline import Pipeline, Timed, gated, interpolate, rounded, saturate, subtract, total
from ..registers import Access, Register
from ..tables import Interpolation
from .basis import Context, Sample
from .fixed_units import FixedUnits, Placement, relative, relative_format, steepness_format
from .layer import Derivative
from .spread import along_a_line, in_clusters, scattered, spacing

_MOST_ROWS = 4096
"""That the centres are placed by."""


class Uneven(FixedUnits, frozen=True, kw_only=True, tag="uneven", tag_field="kind"):
    """φ_m = exp(-|d|² / 2), where d = (x - c_m) / σ_m."""

    follows_data: ClassVar[bool] = True

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.units,)

    def parameters(self, design: Context) -> Sequence[Register]:
        return [
            Register("centres", Access.SETTING, design.formats.feature, "c, input by input"),
            Register("sharpness", Access.SETTING, steepness_format(design), "1 / σ"),
        ]

    def spread(self, size: int) -> Placement:
        sigma = spacing(size, self.inputs)
        return Placement(scattered(size, self.inputs).T, np.full(size, 1 / sigma), sigma)

    def placed(self, design: Context, size: int, x: Reals) -> Placement:
        if size < 4:
            return self.spread(size)
        x = np.random.default_rng(0).permutation(x)[:_MOST_ROWS]
        centres, widths = along_a_line(x[:, 0], size) if self.inputs == 1 else in_clusters(x, size)
        sharpness = steepness_format(design)
        widths = np.maximum(widths, 1 / sharpness.decode(sharpness.max))
        return Placement(centres.T, 1 / widths, widths.min())

    def respond(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        derivative: Derivative | None,
        unit: Sequence[Timed],
        in_use: Timed,
    ) -> Timed:
        formats, fine = design.formats, relative_format(design)
        *centre, sharpness = unit

        def distance(x: Timed, c: Timed) -> Timed:
            product = pipe.multiply(subtract(pipe, x, c), sharpness)
            return saturate(pipe, product, distance_format(formats), "distance")[0]

        to = square_format(formats)
        distances = [distance(*pair) for pair in zip(sample.x, centre, strict=True)]
        squares = [pipe.multiply(d, d).floor(to.fraction) for d in distances]
        square, _ = saturate(pipe, total(pipe, squares), to, "square")
        value = interpolate(pipe, bell(formats), square.rewired(square.value[:-1]), "bell")
        value = gated(pipe, value, in_use)
        if derivative is None:
            return value

        # φ' = -d φ / σ and φ'' = (d² - 1) φ / σ², with σ counted in lengths.
        one, d = Timed.steady(1), derivative.on_axis(pipe, distances)
        bend = subtract(pipe, derivative.on_axis(pipe, squares), one)
        minus_d = d.rewired(~d.value, d.fraction)
        factor = derivative.by_order(pipe, [one, minus_d, bend], factor_format(formats), "factor")
        k = relative(pipe, design, sample, sharpness)
        scale = Format(fine.width, fine.fraction - 1)
        scales = derivative.by_order(pipe, [one, k, pipe.multiply(k, k)], scale, "scale")
        shape = pipe.multiply(factor, value).narrowed(scale)
        feature = rounded(pipe, pipe.multiply(shape, scales), formats.feature.fraction)
        return feature.narrowed(formats.feature)


def distance_format(formats: Formats) -> Format:
    """Of d, which is cut off at 8."""
    return Format.covering(7, formats.operand_width)


def square_format(formats: Formats) -> Format:
    """Of |d|², which is cut off at 32, where φ is zero."""
    return Format.covering(31, formats.data_width + 4)


def factor_format(formats: Formats) -> Format:
    """Of d² - 1."""
    return Format.covering(63, formats.operand_width)


@cache
def bell(formats: Formats) -> Interpolation:
    """φ as a function of |d|²."""
    square = square_format(formats)
    return Interpolation.of(
        lambda code: np.exp(-square.decode(code + 0.5) / 2), square.max + 1, formats.feature
    )
