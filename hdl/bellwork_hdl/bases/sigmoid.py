"""A fixed array of sigmoids, of which only the output weights learn (Baldi, 21)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..fixed import Format, Reals
from ..pipeline import Pipeline, Timed, total
from ..registers import Access, Preset, Register
from . import logistic
from .basis import Sample
from .fixed_units import FixedUnits, relative, steepness_format
from .spread import sigmoid_layer, steepness
from .units import Derivative

if TYPE_CHECKING:
    from ..design import Design


class Sigmoid(FixedUnits, frozen=True, kw_only=True, tag="sigmoid", tag_field="kind"):
    """φ_m = 2 f(w_m·x + θ_m) - 1, and a last feature that is constant."""

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.units + 1,)

    def parameters(self, design: Design) -> Sequence[Register]:
        w = steepness_format(design)
        threshold = Format(w.width + 2, w.fraction)
        return [
            Register("unit_weights", Access.SETTING, w, "w, input by input"),
            Register("thresholds", Access.SETTING, threshold, "θ"),
        ]

    def spread(self, size: int) -> tuple[Reals, Reals, float]:
        layer = sigmoid_layer(size, self.inputs)
        return layer[:-1], layer[-1], 1 / steepness(size, self.inputs)

    def derivative_length(self, design: Design, preset: Preset) -> float:
        """Twice the register, which keeps the features of derivatives near full scale."""
        return 2 * super().derivative_length(design, preset)

    def respond(
        self,
        pipe: Pipeline,
        design: Design,
        sample: Sample,
        derivative: Derivative | None,
        unit: Sequence[Timed],
        in_use: Timed,
    ) -> Timed:
        formats, feature = logistic.UnitFormats(design.formats, 1), design.formats.feature
        *weights, threshold = unit
        terms = [pipe.multiply(*pair) for pair in zip(weights, sample.x, strict=True)]
        terms = [term.floor(formats.activation.fraction) for term in (*terms, threshold)]
        level = logistic.level(pipe, formats, total(pipe, terms, "activation"), in_use)
        value = level.rewired(level.value, level.fraction - 1)
        if derivative is None:
            return value.narrowed(feature)

        w = relative(pipe, design, sample, derivative.on_axis(pipe, weights))
        z = logistic.slopes(pipe, formats, level, logistic.rise(pipe, formats, level, in_use), w)
        slope = z.first.rewired(z.first.value, z.first.fraction - 2)
        curvature = z.second.rewired(z.second.value, z.second.fraction - 3)
        return derivative.by_order(pipe, [value, slope, curvature], feature, "feature")

    def constants(self, pipe: Pipeline, design: Design, order: Derivative | None) -> list[Timed]:
        one, zero, feature = Timed.steady(1), Timed.steady(0), design.formats.feature
        if order is None:
            return [one.floor(feature.fraction)]
        return [order.by_order(pipe, [one, zero, zero], feature, "constant")]
