"""Units that do not learn. The host loads their places and shapes into registers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from amaranth.hdl import Mux, Value
from amaranth.utils import ceil_log2

from ..errors import require_between
from ..fixed import Format, Reals
from ..pipeline import Delay, Pipeline, Timed, each, saturate
from ..registers import Access, Preset, Register, Settings
from .basis import Context, Features, Sample
from .gram import with_inner_products
from .layer import Derivative, Layer

MAX_UNITS = 128

LENGTH = Format(15, 14, signed=False)

_LENGTH = Register(
    "length",
    Access.SETTING,
    LENGTH,
    "derivatives are taken by x / length; no unit may be steeper than 1 / length",
)
_LANES = 4
"""Units worked on at once. A design then fits an ECP5 85F, and simulates quickly."""


class Placement(NamedTuple):
    """The parameters of some units, as [input, unit] and [unit], and the `length` for them."""

    by_input: Reals
    by_unit: Reals
    length: float


def steepness_format(design: Context) -> Format:
    """Of whatever multiplies an input inside a unit."""
    return Format.covering(255, design.formats.operand_width)


class FixedUnits(Layer, frozen=True, kw_only=True):
    """A subclass describes one unit, by two registers.

    The first has a word for each input and unit, input by input; the second a word for each unit.
    """

    @classmethod
    def with_capacity(cls, inputs: int, size: int | None) -> Self:
        size = size or (32 if inputs == 1 else 64)
        require_between("size", size, 1, MAX_UNITS)
        return cls(inputs=inputs, units=max(16, 1 << ceil_log2(size)))

    @property
    def usual_fold(self) -> int:
        return -(-self.banks[0] // _LANES)

    def parameters(self, design: Context) -> Sequence[Register]:
        """The two registers, without their counts and initial codes."""
        raise NotImplementedError

    def spread(self, size: int) -> Placement:
        """`size` units at even places."""
        raise NotImplementedError

    def placed(self, design: Context, size: int, x: Reals) -> Placement:
        """`size` units at the places that suit the inputs `x[row, input]`."""
        return self.spread(size)

    def respond(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        derivative: Derivative | None,
        unit: Sequence[Timed],
        in_use: Timed,
    ) -> Timed:
        """The feature of a unit, given its words of both registers."""
        raise NotImplementedError

    def constants(self, pipe: Pipeline, design: Context, order: Derivative | None) -> list[Timed]:
        """Features that follow those of the units."""
        return []

    @property
    def energy_range(self) -> tuple[float, float]:
        return 1.0, float(self.banks[0])

    def check(self, design: Context) -> None:
        super().check(design)
        require_between("units", self.units, 1, MAX_UNITS)

    def unit_registers(self, design: Context) -> Sequence[Register]:
        spread = self._loaded(design, self.spread(self.units))
        registers = [
            replace(register, init=spread[register.name], count=len(spread[register.name]))
            for register in [*self.parameters(design), *[_LENGTH] * self.derivatives]
        ]
        overlap, doc = design.formats.overlap, "the least φ·φ to divide by: of values, derivatives"
        one, count = int(overlap.encode(1)), 1 + self.derivatives
        least = Register("least_energy", Access.SETTING, overlap, doc, one, count)
        return [*registers, *[least] * design.learns]

    def blank(self, design: Context, size: int, x: Reals | None = None) -> Preset:
        units = self.spread(size) if x is None else self.placed(design, size, x)
        return super().blank(design, size).with_settings(self._loaded(design, units))

    def derivative_gain(self, size: int, order: int, preset: Preset | None = None) -> float:
        return (2 / self.derivative_length(preset or Preset())) ** order

    def derivative_length(self, preset: Preset) -> float:
        """A feature of some order is the derivative by x over this."""
        at_reset = replace(_LENGTH, init=_length_code(self.spread(self.units).length))
        return float(LENGTH.decode(preset.words(at_reset)[0]))

    def _loaded(self, design: Context, units: Placement) -> Settings:
        codes = {}
        rows = units.by_input, units.by_unit[None]
        for register, values in zip(self.parameters(design), rows, strict=True):
            padded = np.pad(values, ((0, 0), (0, self.units - len(units.by_unit))))
            codes[register.name] = tuple(register.format.encode(padded).ravel().tolist())
        return codes | ({"length": (_length_code(units.length),)} if self.derivatives else {})

    def features(self, pipe: Pipeline, design: Context, sample: Sample, lags: int) -> Features:
        derivative, units = Derivative.of(pipe, sample), self.units
        words = [word for r in self.parameters(design) for word in sample.settings[r.name]]
        rows = [words[start : start + units] for start in range(0, len(words), units)]

        def feature(index: Timed, *unit: Timed) -> Timed:
            [count] = sample.settings["units"]
            in_use = pipe.logic(Value.__lt__, index, count, cost=Delay.ADD, name="in_use")
            return self.respond(pipe, design, sample, derivative, unit, in_use)

        features = each(pipe, feature, [Timed.steady(index) for index in range(units)], *rows)
        features += self.constants(pipe, design, derivative)
        if not design.learns:
            return Features([features], (), (), None)

        result = with_inner_products(pipe, features, lags, design.formats.overlap)
        assert result.energy is not None
        return replace(result, energy=_at_least(pipe, sample, derivative, result.energy))


def _length_code(length: float) -> int:
    return min(int(length / LENGTH.lsb), LENGTH.max)


def _at_least(
    pipe: Pipeline, sample: Sample, derivative: Derivative | None, energy: Timed
) -> Timed:
    """A floor above every φ·φ weighs all samples alike. Whatever the floor, learning is stable."""
    least, *of_derivatives = sample.settings["least_energy"]
    if derivative is not None:
        least = pipe.logic(
            lambda value, other, order: Mux(order, other, value),
            least,
            *of_derivatives,
            derivative.order,
            cost=Delay.LUT,
            name="least",
        )
    cost = Delay.ADD + Delay.LUT
    return pipe.logic(lambda a, b: Mux(a > b, a, b), energy, least, cost=cost, name="energy")


def relative(pipe: Pipeline, design: Context, sample: Sample, steepness: Timed) -> Timed:
    """A steepness as a derivative sees it, within ±1."""
    product = pipe.multiply(steepness, sample.settings["length"][0])
    return saturate(pipe, product, relative_format(design), "relative")[0]


def relative_format(design: Context) -> Format:
    return Format(design.formats.operand_width, design.formats.operand_width - 1)
