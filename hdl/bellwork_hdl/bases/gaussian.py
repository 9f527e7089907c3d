"""Gaussians on an even grid (Baldi, 9), of which only a window around the input is evaluated."""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Self

import numpy as np
from amaranth.hdl import Cat, Const, Mux, Value, unsigned
from amaranth.utils import ceil_log2
from numpy.polynomial import hermite_e

from ..errors import InputError, require_between
from ..fixed import Codes, Format, Reals
from ..pipeline import (
    Delay,
    Pipeline,
    Timed,
    each,
    earlier,
    interpolate,
    lookup,
    subtract,
)
from ..registers import Preset
from ..tables import Interpolation
from .array import Array, position_of
from .basis import Band, Context, Features, Sample

KERNEL_WIDTH = 10
KIND_WIDTH = 3

_SPARE_STEPS = 2
_MOMENTS = 4
_DERIVATIVE_SCALE = 0.99
"""Keeps a corrected second derivative inside [-1, 1], as the rule requires of a feature."""


class Gaussian(Array, frozen=True, kw_only=True, tag="gaussian", tag_field="kind"):
    """φ_k(u) = exp(-(u - k)² / 2σ²), with the position u and the width σ in grid steps.

    size: centres across an input's range. Half a window more lie past each end.
    window: centres that a sample touches along an axis. The cost follows this, not `size`.
    """

    size: int = 64
    window: int = 8
    sigma: float = 1.0
    derivatives: bool = True

    @classmethod
    def with_capacity(cls, inputs: int, size: int | None) -> Self:
        usual = {1: 64, 2: 32}.get(inputs, 8)
        # The weights take a power of two of addresses anyway.
        size = max(usual, 1 << ceil_log2(size or usual))
        return (
            cls(size=size) if inputs == 1 else cls(inputs=inputs, size=size, window=6, sigma=0.75)
        )

    @property
    def capacity(self) -> int:
        return self.size

    @property
    def cell_width(self) -> int:
        """The top bits of a position, which count whole grid steps."""
        return ceil_log2(self.size)

    def step_width(self, design: Context) -> int:
        """The other bits."""
        return design.data_width - self.cell_width

    @property
    def band_width(self) -> int | None:
        return self.window if self.inputs == 1 else None

    @property
    def axis_banks(self) -> int:
        return self.window

    @property
    def axis_weights(self) -> int:
        """Weight k has its centre at k - (window / 2 - 1)."""
        return (1 << self.cell_width) + self.window - 1

    @property
    def axis_energy_range(self) -> tuple[float, float]:
        return (self.sigma * math.sqrt(math.pi),) * 2

    def check(self, design: Context) -> None:
        require_between("size", self.size, 8, 4096)
        require_between("window", self.window, 6, 16)
        if self.window % 2:
            raise InputError(f"window must be even, not {self.window}")
        require_between(
            "sigma",
            self.sigma,
            0.75,
            self.window / 8,
            "the rule needs Gaussians that overlap smoothly and die away inside the window",
        )
        if self.step_width(design) < 2:
            raise InputError(f"{design.data_width}-bit data is too coarse for {self.size} centres")
        super().check(design)

    def grid_ends(self, design: Context, size: int) -> tuple[int, int]:
        start = design.formats.data.min + (self.spare_steps(size) << self.step_width(design))
        # The lowest code is left free, so that the core can tell an input below the range.
        return start + 1, start + (size - 1 << self.step_width(design))

    def spare_steps(self, size: int) -> int:
        """Left past each end of the range, where curvature rows can reach the outer weights."""
        return min(_SPARE_STEPS, ((1 << self.cell_width) - size) // 2)

    def derivative_gain(self, size: int, order: int, preset: Preset | None = None) -> float:
        return ((size - 1) / (_DERIVATIVE_SCALE * self.sigma)) ** order

    def units(self, within: Reals, order: int) -> Reals:
        """(0.99 σ)^order times a derivative of the window's units, the last centre first.

        `within` is the position's part of a step. A derivative magnifies what the window cuts
        off, so it gets the least correction that makes it exact for cubic maps.
        """
        z = np.add.outer(within, np.arange(self.window) - self.window / 2) / self.sigma
        units = _normal_derivative(z, order)
        if order:
            nodes, weights = hermite_e.hermegauss(_MOMENTS)
            integrand = self.sigma * weights * _hermite(nodes, order)
            powers = z[:, None] ** np.arange(_MOMENTS)[:, None]
            missing = integrand @ np.vander(nodes, increasing=True) - np.einsum(
                "tmk,tk->tm", powers, units
            )
            mix = np.linalg.solve(powers @ powers.mT, missing[:, :, None])
            units += (mix * powers).sum(axis=1)
        return _DERIVATIVE_SCALE**order * units

    def bell(self, design: Context) -> Interpolation:
        """One unit, across the window.

        With derivatives, each step's values are followed by its slopes and its curvatures, both
        at every other position.
        """
        return _bell(self, self.step_width(design), design.formats.feature)

    def distance_width(self, design: Context) -> int:
        """Bits in the distances at which two samples still overlap: those below 8σ."""
        return self.step_width(design) + ceil_log2(math.ceil(8 * self.sigma))

    def kernel(self, design: Context) -> Codes:
        """φ(u)·φ(v) = K(u - v) (Baldi, 19), by the top `KERNEL_WIDTH` bits of |u - v|.

        Derivatives of orders a and b overlap by (-1)^b K^(a + b)(u - v). Those follow in a second
        half, where the low `KIND_WIDTH` bits of the address are a sign and (a + b) modulo 4. Each
        half ends in zeros, which serve for every greater distance.
        """
        kinds = 1 << KIND_WIDTH

        def column(order: int, entries: int) -> Reals:
            codes = 2 ** self.distance_width(design) / entries
            middles = np.arange(entries) * codes + max(codes - 1, 0) / 2
            z = middles / 2 ** self.step_width(design) / (math.sqrt(2) * self.sigma)
            return (_DERIVATIVE_SCALE / math.sqrt(2)) ** order * _normal_derivative(z, order)

        halves = [column(0, 1 << KERNEL_WIDTH).reshape(-1, kinds)]
        if self.derivatives:
            columns = [s * column(n, len(halves[0])) for n in (4, 1, 2, 3) for s in (1, -1)]
            halves.append(np.column_stack(columns))
        table = self.axis_energy_range[0] * np.array(halves)
        table[:, -1] = 0
        return self.overlap_format(design).encode(table.ravel())

    def axis(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        position: Timed,
        order: Timed,
        lags: int,
    ) -> Features:
        steps_width = ceil_log2(self.window)
        cell, feature = self._window(pipe, design, position, order)

        def locate(lead: Timed) -> Timed:
            """The row of a bank's centre in the window, above the input's whole steps past it."""
            shape = unsigned(steps_width + ceil_log2(self.axis_rows))
            place = pipe.logic(operator.add, cell, lead, cost=Delay.ADD, name="place", shape=shape)
            if self.window.bit_count() == 1:
                return place
            row, steps = np.divmod(np.arange(self.axis_weights), self.window)
            return lookup(pipe, (row << steps_width) + steps, place, 0, "place")

        places = each(pipe, locate, [Timed.steady(lead) for lead in range(self.window)][::-1])
        return Features(
            factors=[each(pipe, feature, [p.rewired(p.value[:steps_width]) for p in places])],
            rows=[p.rewired(p.value[steps_width:]) for p in places],
            overlaps=self._overlaps(pipe, design, position, order, lags),
            energy=None,
        )

    def band(self, pipe: Pipeline, design: Context, sample: Sample) -> Band:
        order = self.order(pipe, sample, 0)
        cell, feature = self._window(pipe, design, position_of(sample.x[0]), order)
        steps = [Timed.steady(Const(n, range(self.window))) for n in reversed(range(self.window))]
        return Band(each(pipe, feature, steps), cell)

    def _window(
        self, pipe: Pipeline, design: Context, position: Timed, order: Timed
    ) -> tuple[Timed, Callable[[Timed], Timed]]:
        """The first weight touched, and the feature of the centre some steps before the last."""
        step_width = self.step_width(design)
        within = position.rewired(position.value[:step_width])
        if self.derivatives:
            within = pipe.logic(_in_table, within, order, cost=Delay.LUT, name="within")

        def feature(steps: Timed) -> Timed:
            distance = pipe.logic(Cat, within, steps, cost=0, name="distance")
            return interpolate(pipe, self.bell(design), distance, "feature")

        return position.rewired(position.value[step_width:]), feature

    def _overlaps(
        self, pipe: Pipeline, design: Context, position: Timed, order: Timed, lags: int
    ) -> list[Timed]:
        kernel, fraction = self.kernel(design), self.overlap_format(design).fraction
        omitted = self.distance_width(design) - KERNEL_WIDTH

        def address(ahead: Value, behind: Value, orders: Value, other_order: Value) -> Value:
            distance = Mux(ahead < 0, behind, ahead)[:-1].shift_right(omitted)
            fine, coarse = distance[:KIND_WIDTH], distance[KIND_WIDTH:KERNEL_WIDTH]
            far = distance[KERNEL_WIDTH:].any().replicate(KERNEL_WIDTH - KIND_WIDTH)
            kind = Cat(other_order[0] ^ (orders[0] & (ahead < 0)), orders[:2])
            return Cat(Mux(orders.any(), kind, fine), coarse | far, orders.any())

        def overlap(other: Timed, other_order: Timed) -> Timed:
            both_ways = subtract(pipe, position, other), subtract(pipe, other, position)
            orders = pipe.logic(operator.add, order, other_order, cost=Delay.LUT, name="orders")
            operands, cost = (*both_ways, orders, other_order), Delay.LUT + Delay.SATURATE
            entry = pipe.logic(address, *operands, cost=cost, name="separation")
            return lookup(pipe, kernel, entry, fraction, "overlap")

        order = pipe.at(order, pipe.registered(position).time)
        return each(pipe, overlap, earlier(pipe, position, lags), earlier(pipe, order, lags))


def _in_table(within: Value, order: Value) -> Value:
    return Mux(order.any(), Cat(within[1:], order[1], 1), within)


def _hermite(z: Reals, order: int) -> Reals:
    return (-1) ** order * hermite_e.HermiteE.basis(order)(z)


def _normal_derivative(z: Reals, order: int) -> Reals:
    """Of exp(-z² / 2)."""
    return _hermite(z, order) * np.exp(-(z**2) / 2)


@cache
def _bell(basis: Gaussian, step_width: int, feature: Format) -> Interpolation:
    within = np.arange(1 << step_width) / (1 << step_width)
    steps = [basis.units(within, 0)]
    if basis.derivatives:
        steps += [basis.units(within.reshape(-1, 2).mean(axis=1), order) for order in (1, 2)]
    exact = np.concatenate(steps).T
    # Lines between shared knots keep a derivative's moments, so its segments need not be short.
    tolerance = np.where(np.indices(exact.shape)[1] < len(within), 1.5, np.inf)
    return Interpolation.through(exact.ravel(), feature, tolerance.ravel())
