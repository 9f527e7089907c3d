"""The features of a `Network` and their gradients. Numbers in brackets are Bishop's equations."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..formats import Formats
from ..pipeline import Pipeline, Timed, gated, subtract, total
from ..pipeline.bursts import kept
from .basis import Sample
from .layer import Derivative
from .logistic import Slopes, UnitFormats, skewed, unit_level, unit_rise, unit_slopes

HIDDEN_SHIFT = 4
"""A hidden weight is 2**HIDDEN_SHIFT times what is stored, so a unit can be steep."""


def hidden_formats(core: Formats) -> UnitFormats:
    return UnitFormats(core, 2.0**core.weight_headroom)


@dataclass(frozen=True)
class Response:
    """What units give the outputs: z - 1/2, z' or z''.

    `gradient` is that of `feature`, by the weight from each input and then by the threshold.
    """

    feature: Timed
    gradient: Sequence[Timed] = ()


def direct_features(
    pipe: Pipeline, formats: UnitFormats, sample: Sample, derivative: Derivative | None
) -> list[Timed]:
    """The inputs and the constant, or their derivatives. They have no curvature (33)."""
    to, zero = formats.response, Timed.steady(0)
    values = [*sample.x, Timed.steady(1)]
    if derivative is None:
        return [value.floor(to.fraction) for value in values]
    slopes = [*(along.rewired(along.value, HIDDEN_SHIFT) for along in derivative.along), zero]
    return [
        derivative.by_order(pipe, [value, slope, zero], to, "direct")
        for value, slope in zip(values, slopes, strict=True)
    ]


def respond(
    pipe: Pipeline,
    formats: UnitFormats,
    x: Sequence[Timed],
    derivative: Derivative | None,
    weights: Sequence[Timed],
    in_use: Timed,
    *,
    learns: bool,
) -> Response:
    """One lane of units, a unit a clock, given their `weights` from each input and threshold."""
    *from_inputs, threshold = weights
    terms = [*(pipe.multiply(*pair) for pair in zip(from_inputs, x, strict=True)), threshold]
    fraction = formats.activation.fraction + HIDDEN_SHIFT
    stored = total(pipe, [term.floor(fraction) for term in terms], "activation")  # (4)
    activation = stored.rewired(stored.value, fraction - HIDDEN_SHIFT)
    level = unit_level(pipe, formats, activation, in_use)
    if derivative is None and not learns:
        return Response(level.floor(formats.response.fraction))

    rise = unit_rise(pipe, formats, level, in_use)
    if derivative is None:
        by_threshold = rise.narrowed(formats.gradient)
        by_input = [pipe.multiply(by_threshold, x_l).narrowed(formats.gradient) for x_l in x]
        return Response(level.floor(formats.response.fraction), [*by_input, by_threshold])

    w = kept(pipe, derivative.on_axis(pipe, from_inputs), level.time)
    z = unit_slopes(pipe, formats, level, rise, w)
    feature = derivative.by_order(pipe, [level, z.first, z.second], formats.response, "feature")
    if not learns:
        return Response(feature)
    return Response(feature, _gradient(pipe, formats, x, derivative, level, rise, z))


def _gradient(
    pipe: Pipeline,
    formats: UnitFormats,
    x: Sequence[Timed],
    derivative: Derivative,
    level: Timed,
    rise: Timed,
    z: Slopes,
) -> list[Timed]:
    """The braces of (32), and their like for a slope and for a value."""
    to = formats.gradient

    def twice(value: Timed) -> Timed:
        return value.rewired(value.value, value.fraction - 1).floor(to.fraction)

    bend = pipe.multiply(rise, z.skew).narrowed(to)  # (1 - 2z) z'
    bracket = subtract(  # (1 - 2z) z'' - 2 z'²
        pipe,
        skewed(pipe, level, z.second).floor(to.fraction),
        twice(pipe.multiply(z.first, z.first)),
    )
    by_threshold = derivative.by_order(pipe, [rise, bend, bracket], to, "by_threshold")

    # The weight that the derivative is along also multiplies the feature: the Kronecker term.
    as_factor = derivative.by_order(pipe, [Timed.steady(0), rise, twice(bend)], to, "as_factor")
    as_factor = as_factor.rewired(as_factor.value.shift_right(HIDDEN_SHIFT), to.fraction)
    by_input = [
        total(
            pipe,
            [pipe.multiply(by_threshold, x_l).floor(to.fraction), gated(pipe, as_factor, along)],
            "by_input",
        ).narrowed(to)
        for x_l, along in zip(x, derivative.along, strict=True)
    ]
    return [*by_input, by_threshold]
