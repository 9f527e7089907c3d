"""Units that do not learn. The host loads their places and shapes into registers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from amaranth.hdl import Mux, Value

from ..errors import require_between
from ..fixed import Format, Reals
from ..pipeline import Delay, Pipeline, Timed, each, saturate
from ..registers import Access, Preset, Register
from .basis import Features, Sample
from .gram import with_inner_products
from .units import Derivative, Units

if TYPE_CHECKING:
    from ..design import Design

MAX_UNITS = 128

LENGTH = Format(15, 14, signed=False)


def steepness_format(design: Design) -> Format:
    """Of whatever multiplies an input inside a unit."""
    return Format.covering(255, design.formats.operand_width)


class FixedUnits(Units, frozen=True, kw_only=True):
    """A subclass describes one unit, by two registers.

    The first has a word for each input and unit, input by input; the second a word for each unit.
    """

    def parameters(self, design: Design) -> Sequence[Register]:
        """The two registers, without their counts and initial codes."""
        raise NotImplementedError

    def spread(self, size: int) -> tuple[Reals, Reals, float]:
        """Both parameters of `size` evenly placed units, and the length that suits them."""
        raise NotImplementedError

    def respond(
        self,
        pipe: Pipeline,
        design: Design,
        sample: Sample,
        derivative: Derivative | None,
        unit: Sequence[Timed],
        in_use: Timed,
    ) -> Timed:
        """The feature of a unit, given its words of both registers."""
        raise NotImplementedError

    def constants(self, pipe: Pipeline, design: Design, order: Derivative | None) -> list[Timed]:
        """Features that follow those of the units."""
        return []

    @property
    def energy_range(self) -> tuple[float, float]:
        return 1.0, float(self.banks[0])

    def check(self, design: Design) -> None:
        super().check(design)
        require_between("units", self.units, 1, MAX_UNITS)

    def registers(self, design: Design) -> Sequence[Register]:
        codes = self.settings(design, *self.spread(self.units))
        doc = "derivatives are taken by x / length; no unit may be steeper than 1 / length"
        own = [*self.parameters(design), Register("length", Access.SETTING, LENGTH, doc)]
        loaded = [
            Register(r.name, r.access, r.format, r.doc, codes[r.name], len(codes[r.name]))
            for r in own
            if r.name in codes
        ]
        overlap, doc = design.formats.overlap, "the least φ·φ to divide by: of values, derivatives"
        one, count = int(overlap.encode(1)), 1 + self.derivatives
        least = Register("least_energy", Access.SETTING, overlap, doc, one, count)
        return [*super().registers(design), *loaded, *[least] * design.learns]

    def settings(
        self, design: Design, by_input: Reals, by_unit: Reals, length: float
    ) -> Mapping[str, tuple[int, ...]]:
        """The codes that load units. `by_input` has a row for each input."""
        codes = {}
        for register, rows in zip(self.parameters(design), (by_input, by_unit[None]), strict=True):
            padded = np.pad(rows, ((0, 0), (0, self.units - len(by_unit))))
            codes[register.name] = tuple(register.format.encode(padded).ravel().tolist())
        if self.derivatives:
            codes["length"] = (min(int(length / LENGTH.lsb), LENGTH.max),)
        return codes

    def derivative_length(self, design: Design, preset: Preset) -> float:
        """A feature of some order is the derivative by x over this."""
        return float(LENGTH.decode(preset.words(design.registers["length"])[0]))

    def features(self, pipe: Pipeline, design: Design, sample: Sample, lags: int) -> Features:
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


def relative(pipe: Pipeline, design: Design, sample: Sample, steepness: Timed) -> Timed:
    """A steepness as a derivative sees it, within ±1."""
    product = pipe.multiply(steepness, sample.settings["length"][0])
    return saturate(pipe, product, relative_format(design), "relative")[0]


def relative_format(design: Design) -> Format:
    return Format(design.formats.operand_width, design.formats.operand_width - 1)
