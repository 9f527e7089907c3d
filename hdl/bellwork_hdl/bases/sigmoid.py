"""A fixed array of sigmoids, of which only the output weights learn (Baldi, 21)."""

from collections.abc import Sequence

from ..fixed import Format
from ..pipeline import Pipeline, Timed, total
from ..registers import Access, Preset, Register
from .basis import Context, Sample
from .fixed_units import FixedUnits, Placement, relative, steepness_format
from .layer import Derivative
from .logistic import UnitFormats, unit_level, unit_rise, unit_slopes
from .spread import sigmoid_layer, steepness


class Sigmoid(FixedUnits, frozen=True, kw_only=True, tag="sigmoid", tag_field="kind"):
    """φ_m = 2 f(w_m·x + θ_m) - 1, and a last feature that is constant."""

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.units + 1,)

    def parameters(self, design: Context) -> Sequence[Register]:
        w = steepness_format(design)
        threshold = Format(w.width + 2, w.fraction)
        return [
            Register("unit_weights", Access.SETTING, w, "w, input by input"),
            Register("thresholds", Access.SETTING, threshold, "θ"),
        ]

    def spread(self, size: int) -> Placement:
        layer = sigmoid_layer(size, self.inputs)
        return Placement(layer[:-1], layer[-1], 1 / steepness(size, self.inputs))

    def derivative_length(self, preset: Preset) -> float:
        """Twice the register, which keeps the features of derivatives near full scale."""
        return 2 * super().derivative_length(preset)

    def respond(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        derivative: Derivative | None,
        unit: Sequence[Timed],
        in_use: Timed,
    ) -> Timed:
        formats, feature = UnitFormats(design.formats, 1), design.formats.feature
        *weights, threshold = unit
        terms = [pipe.multiply(*pair) for pair in zip(weights, sample.x, strict=True)]
        terms = [term.floor(formats.activation.fraction) for term in (*terms, threshold)]
        level = unit_level(pipe, formats, total(pipe, terms, "activation"), in_use)
        value = level.rewired(level.value, level.fraction - 1)
        if derivative is None:
            return value.narrowed(feature)

        w = relative(pipe, design, sample, derivative.on_axis(pipe, weights))
        z = unit_slopes(pipe, formats, level, unit_rise(pipe, formats, level, in_use), w)
        slope = z.first.rewired(z.first.value, z.first.fraction - 2)
        curvature = z.second.rewired(z.second.value, z.second.fraction - 3)
        return derivative.by_order(pipe, [value, slope, curvature], feature, "feature")

    def constants(self, pipe: Pipeline, design: Context, order: Derivative | None) -> list[Timed]:
        one, zero, feature = Timed.steady(1), Timed.steady(0), design.formats.feature
        if order is None:
            return [one.floor(feature.fraction)]
        return [order.by_order(pipe, [one, zero, zero], feature, "constant")]
