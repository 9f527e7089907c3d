"""Arrays of bell-shaped units: one for each input, joined by a tensor product (Baldi, 7 and 20)."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from amaranth.hdl import Cat, Const, Mux

from ..errors import require_between
from ..fixed import Codes, Format
from ..pipeline import Delay, Pipeline, Timed, each
from .basis import Context, Features, Sample
from .static import MAX_ORDER, ORDER, Static

MAX_INPUTS = 3
MAX_BANKS = 512


def position_of(x: Timed) -> Timed:
    """An input in [-1, 1), as a position in [0, 1)."""
    return x.rewired(Cat(x.value[:-1], ~x.value[-1]), len(x.value))


class Array(Static, frozen=True, kw_only=True):
    """A subclass describes one axis. All axes are alike."""

    @property
    def axis_banks(self) -> int:
        raise NotImplementedError

    @property
    def axis_weights(self) -> int:
        raise NotImplementedError

    @property
    def axis_energy_range(self) -> tuple[float, float]:
        raise NotImplementedError

    def axis(
        self,
        pipe: Pipeline,
        design: Context,
        sample: Sample,
        position: Timed,
        order: Timed,
        lags: int,
    ) -> Features:
        """The features of one input, given as a `position` in [0, 1), derived `order` times."""
        raise NotImplementedError

    def overlap_format(self, design: Context, axes: int = 1) -> Format:
        """Of an inner product along some of the axes."""
        return design.formats.inner_product(self.axis_energy_range[1] ** axes)

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.axis_banks,) * self.inputs

    @property
    def axis_rows(self) -> int:
        return -(-self.axis_weights // self.axis_banks)

    @property
    def row_strides(self) -> list[int]:
        """Powers of two, so that the rows of the axes join without a multiplier."""
        width = (self.axis_rows - 1).bit_length()
        return [1 << width * axis for axis in reversed(range(self.inputs))]

    @property
    def bank_depth(self) -> int:
        return (self.axis_rows - 1) * sum(self.row_strides) + 1

    @property
    def energy_range(self) -> tuple[float, float]:
        low, high = self.axis_energy_range
        return low**self.inputs, high**self.inputs

    def placement(self) -> tuple[Codes, Codes]:
        # Neighbours lie in different banks, so a window touches each bank once.
        rows, banks = np.divmod(np.indices((self.axis_weights,) * self.inputs), self.axis_banks)
        bank = np.ravel_multi_index(tuple(banks), self.banks)
        return np.asarray(bank), np.tensordot(self.row_strides, rows, 1)

    def check(self, design: Context) -> None:
        require_between("inputs", self.inputs, 1, MAX_INPUTS)
        require_between("the weights that a sample touches", math.prod(self.banks), 2, MAX_BANKS)

    def features(self, pipe: Pipeline, design: Context, sample: Sample, lags: int) -> Features:
        positions = [position_of(x) for x in sample.x]
        axes = [
            self.axis(pipe, design, sample, position, self.order(pipe, sample, axis), lags)
            for axis, position in enumerate(positions)
        ]

        def product(columns: Sequence[Sequence[Timed]]) -> list[Timed]:
            result = list(columns[0])
            for count, column in enumerate(columns[1:] if result else (), start=2):
                to = self.overlap_format(design, count)
                result = [x.narrowed(to) for x in each(pipe, pipe.multiply, result, column)]
            return result

        def joined(rows: Sequence[Timed]) -> Timed:
            return pipe.logic(lambda *parts: Cat(parts[::-1]), *rows, cost=0, name="row")

        energies = [[axis.energy] for axis in axes if axis.energy is not None]
        return Features(
            factors=[axis.factors[0] for axis in axes],
            rows=[joined(rows) for rows in itertools.product(*(axis.rows for axis in axes))],
            overlaps=product([axis.overlaps for axis in axes]),
            energy=product(energies)[0] if energies else None,
        )

    def order(self, pipe: Pipeline, sample: Sample, axis: int) -> Timed:
        if not self.derivatives:
            return Timed.steady(Const(0, ORDER.shape))
        asked = sample.fields["order"][axis]
        return pipe.logic(lambda n: Mux(n[1], MAX_ORDER, n), asked, cost=Delay.LUT, name="order")
