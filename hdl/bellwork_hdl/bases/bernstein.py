"""Bernstein polynomials (Baldi, 2) and their derivatives (6), by de Casteljau's recurrence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from amaranth.hdl import Mux, Value

from ..errors import require_between
from ..fields import FLAG
from ..fixed import Format, Reals
from ..pipeline import Delay, Pipeline, Timed, each, rounded, subtract, total
from ..registers import Access, Preset, Register
from .array import Array
from .basis import Context, Features, Sample
from .gram import with_inner_products
from .static import MAX_ORDER

MAX_DEGREE = 15


class Bernstein(Array, frozen=True, kw_only=True, tag="bernstein", tag_field="kind"):
    """B_n(k, x) = C(n, k) x^k (1 - x)^(n - k), for any degree n up to `degree` at run time."""

    degree: int = 7
    derivatives: bool = True

    @classmethod
    def with_capacity(cls, inputs: int, size: int | None) -> Self:
        usual, large = {1: (8, 16), 2: (6, 8)}.get(inputs, (4, 4))
        size = usual if size is None or size <= usual else max(size, large)
        return cls(inputs=inputs, degree=size - 1)

    @property
    def capacity(self) -> int:
        return self.degree + 1

    @property
    def axis_banks(self) -> int:
        return self.degree + 1

    @property
    def axis_weights(self) -> int:
        return self.degree + 1

    @property
    def axis_energy_range(self) -> tuple[float, float]:
        """The least is at x = 1/2."""
        return math.comb(2 * self.degree, self.degree) / 4**self.degree, 1.0

    def check(self, design: Context) -> None:
        require_between("degree", self.degree, 1, MAX_DEGREE)
        super().check(design)

    def registers(self, design: Context) -> Sequence[Register]:
        degree = Format(MAX_DEGREE.bit_length(), 0, signed=False)
        return [
            Register("degree", Access.SETTING, degree, "the degree in use", self.degree),
            Register("normalise", Access.SETTING, FLAG, "0 takes φ·φ as 1 for every sample", 1),
        ]

    def blank(self, design: Context, size: int, x: Reals | None = None) -> Preset:
        return Preset({"degree": (size - 1,)})

    def derivative_gain(self, size: int, order: int, preset: Preset | None = None) -> float:
        return math.perm(size - 1, order) * 2.0**order

    def working_format(self, design: Context) -> Format:
        """Of the polynomials of lower degree: four more bits than a feature has."""
        return Format(design.data_width + 5, design.data_width + 3)

    def axis(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        position: Timed,
        order: Timed,
        lags: int,
    ) -> Features:
        working, overlap = self.working_format(design), self.overlap_format(design)
        [in_use], [normalise] = sample.settings["degree"], sample.settings["normalise"]
        polynomials = [Timed.steady(1 << working.fraction, working.fraction)]
        for degree in range(1, self.degree + 1):
            # At x = 0 a level passes its input on, which is how a lower degree is chosen.
            x = pipe.logic(
                lambda x, in_use, degree=degree: Mux(in_use >= degree, x, 0),
                pipe.at(position, max(position.time, polynomials[0].time - 1)),
                in_use,
                # Left without a register, the gate joins the multiplier's own multiplexer.
                cost=0 if pipe.frugal else 2 * Delay.LUT,
                name="x",
            )
            polynomials = _raise_degree(pipe, polynomials, x, working)
            if self.derivatives and degree <= MAX_ORDER:
                polynomials = _or_difference(pipe, polynomials, order, in_use, working)

        feature = design.formats.feature
        features = each(
            pipe, lambda b: rounded(pipe, b, feature.fraction).narrowed(feature), polynomials
        )
        if not design.learns:
            return Features([features], (), (), None)
        result = with_inner_products(pipe, features, lags, overlap)
        assert result.energy is not None
        energy = pipe.logic(
            lambda code, on: Mux(on, code, 1 << overlap.fraction),
            result.energy,
            normalise,
            cost=Delay.LUT,
            name="energy",
            shape=overlap.shape,
        )
        return replace(result, energy=energy)


def _or_difference(
    pipe: Pipeline, polynomials: list[Timed], order: Timed, in_use: Timed, working: Format
) -> list[Timed]:
    """The polynomials of a low degree, or what a derivative of that order has in their place.

    B_n'(k) = n (B_(n-1)(k - 1) - B_(n-1)(k)). Taking that difference commutes with raising the
    degree, so it is taken first, where it is a constant. Halving it keeps φ·φ below one.
    """
    degree = len(polynomials) - 1

    def chosen(k: int, b: Timed) -> Timed:
        difference = (-1) ** (degree - k) * math.comb(degree, k) << working.fraction - degree

        def choose(b: Value, order: Value, in_use: Value) -> Value:
            return Mux(
                order < degree, b, Mux((order == degree) & (in_use >= degree), difference, 0)
            )

        return pipe.logic(
            choose, b, order, in_use, cost=2 * Delay.LUT, name="polynomial", shape=working.shape
        )

    return [chosen(k, b) for k, b in enumerate(polynomials)]


def _raise_degree(pipe: Pipeline, lower: list[Timed], x: Timed, working: Format) -> list[Timed]:
    """B_n(k) = B_(n-1)(k) - x B_(n-1)(k) + x B_(n-1)(k - 1).

    Each product is taken from one polynomial and given to the next, so the sum stays exactly one.
    From x = 1/2 on, all move up by one first and the factor is x - 1: a small factor keeps the
    bits that the multiplier does not see from adding up.
    """
    factor, upper = x.rewired(x.value.as_signed(), x.fraction), x.rewired(x.value[-1])

    def share(b: Timed) -> Timed:
        return pipe.multiply(b.floor(x.fraction), factor).narrowed(working)

    def passed_on(b: Timed, below: Timed, given: Timed, taken: Timed) -> Timed:
        kept = pipe.logic(Mux, upper, below, b, cost=Delay.LUT, name="kept", fraction=b.fraction)
        return total(pipe, [kept, subtract(pipe, taken, given)], "polynomial").narrowed(working)

    shares, none = each(pipe, share, lower), [Timed.steady(0, working.fraction)]
    return each(pipe, passed_on, lower + none, none + lower, shares + none, none + shares)
