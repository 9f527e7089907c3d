"""Gaussians on an even grid (Baldi, 9), of which only a window around the input is evaluated."""

import math
import operator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from amaranth.hdl import Cat, Mux, Value, unsigned
from amaranth.utils import ceil_log2

from ..errors import InputError, require_between
from ..fixed import Codes, Format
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
from ..tables import Interpolation
from .array import ActiveSize, Array
from .basis import Features, Sample

if TYPE_CHECKING:
    from ..design import Design

_KERNEL_ADDRESS_WIDTH = 10


class Gaussian(Array, frozen=True, kw_only=True, tag="gaussian", tag_field="kind"):
    """φ_k(u) = exp(-(u - k)² / 2σ²), with the position u and the width σ in grid steps.

    size: centres across an input's range. Half a window more lie past each end.
    window: centres that a sample touches along an axis. The cost follows this, not `size`.
    """

    size: int = 64
    window: int = 8
    sigma: float = 1.0

    @property
    def capacity(self) -> int:
        return self.size

    @property
    def cell_width(self) -> int:
        """The top bits of a position, which count whole grid steps."""
        return ceil_log2(self.size)

    def step_width(self, design: "Design") -> int:
        """The other bits."""
        return design.data_width - self.cell_width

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

    def check(self, design: "Design") -> None:
        require_between("size", self.size, 8, 4096)
        require_between("window", self.window, 6, 16)
        if self.window % 2:
            raise InputError(f"window must be even, not {self.window}")
        require_between(
            "sigma",
            self.sigma,
            0.75,
            self.window / 8,
            "the learner needs Gaussians that overlap smoothly and die away inside the window",
        )
        if self.step_width(design) < 2:
            raise InputError(f"{design.data_width}-bit data is too coarse for {self.size} centres")
        super().check(design)

    def active(self, design: "Design", size: int) -> ActiveSize:
        require_between("size", size, 2, self.size, "that is what the design holds")
        # The lowest code is left free, so that the core can tell an input below the range.
        start = design.formats.data.min
        return ActiveSize(start + 1, start + (size - 1 << self.step_width(design)), {})

    def bell(self, design: "Design") -> Interpolation:
        """One Gaussian, across the window."""
        return _bell(self, self.step_width(design), design.formats.feature)

    def kernel(self, design: "Design") -> tuple[Codes, int]:
        """φ(u)·φ(v) as a table of |u - v| (Baldi, 19), and the low bits that its address omits.

        The last entry is zero, and serves for every greater distance.
        """
        step_width = self.step_width(design)
        distance_width = step_width + ceil_log2(self.window)
        omitted = max(0, distance_width - _KERNEL_ADDRESS_WIDTH)
        distances = np.arange(1 << distance_width).reshape(-1, 1 << omitted).mean(axis=1)
        kernel = np.exp(-((distances / 2**step_width / (2 * self.sigma)) ** 2))
        kernel[-1] = 0
        return self.overlap_format(design).encode(self.axis_energy_range[0] * kernel), omitted

    def axis(
        self, pipe: Pipeline, design: "Design", sample: Sample, position: Timed, lags: int
    ) -> Features:
        step_width = self.step_width(design)
        cell = position.rewired(position.value[step_width:])
        within = position.rewired(position.value[:step_width])
        steps_width = ceil_log2(self.window)
        kernel, omitted = self.kernel(design)

        def locate(lead: Timed) -> Timed:
            """The row of a bank's centre in the window, above the input's whole steps past it."""
            shape = unsigned(steps_width + ceil_log2(self.axis_rows))
            place = pipe.logic(operator.add, cell, lead, cost=Delay.ADD, name="place", shape=shape)
            if self.window.bit_count() == 1:
                return place
            row, steps = np.divmod(np.arange(self.axis_weights), self.window)
            return lookup(pipe, (row << steps_width) + steps, place, 0, "place")

        def feature(steps: Timed) -> Timed:
            distance = pipe.logic(Cat, within, steps, cost=0, name="distance")
            return interpolate(pipe, self.bell(design), distance, "feature")

        def address(ahead: Value, behind: Value) -> Value:
            distance = Mux(ahead < 0, behind, ahead)[omitted:-1]
            return Mux(distance[ceil_log2(len(kernel)) :].any(), len(kernel) - 1, distance)

        def overlap(other: Timed) -> Timed:
            both_ways = subtract(pipe, position, other), subtract(pipe, other, position)
            entry = pipe.logic(address, *both_ways, cost=2 * Delay.LUT, name="separation")
            return lookup(pipe, kernel, entry, self.overlap_format(design).fraction, "overlap")

        places = each(pipe, locate, [Timed.steady(lead) for lead in range(self.window)][::-1])
        return Features(
            factors=[each(pipe, feature, [p.rewired(p.value[:steps_width]) for p in places])],
            rows=[p.rewired(p.value[steps_width:]) for p in places],
            overlaps=each(pipe, overlap, earlier(pipe, position, lags)),
            energy=None,
        )


@cache
def _bell(basis: Gaussian, step_width: int, feature: Format) -> Interpolation:
    return Interpolation.of(
        lambda code: np.exp(-(((code / 2**step_width - basis.window / 2) / basis.sigma) ** 2) / 2),
        basis.window << step_width,
        feature,
    )
