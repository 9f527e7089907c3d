"""What is known of each basis that makes a fit quicker or better. A basis need not have any."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.fixed_units import MAX_UNITS, FixedUnits
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.bases.static import Static
from bellwork_hdl.fixed import Codes

from ...models import StaticMap
from .penalty import even_points

SMALLEST_SIZE = 4


def sizes_below(size: int) -> list[int]:
    """Two to each halving, from the largest."""
    ladder = (round(size / 2 ** (rung / 2)) for rung in range(1, 2 * size.bit_length()))
    return [smaller for smaller in ladder if smaller >= SMALLEST_SIZE]


class Tuning[B: Static = Any]:
    """The defaults suit any basis with fixed features."""

    largest_step: ClassVar[float] = 1.0
    modest_size: ClassVar[int] = 0
    """Only a stiff penalty calls for a smaller size than this."""

    finest_codes: ClassVar[float] = 2
    """A validated error of fewer codes is the core's own rounding, which no size can mend."""

    is_local: ClassVar[bool] = False
    """Whether rows leave all but the nearest units untouched."""

    def __init__(self, basis: B) -> None:
        self.basis = basis

    def ample_sizes(self, rows: int) -> Sequence[int]:
        """The usual size, and then larger ones, which are taken only on strong evidence."""
        return [self.basis.capacity]

    def degrees(self, rows: int) -> Sequence[int]:
        """Every size to try, if each is a model of its own, and not just a finer grid."""
        return ()

    def prepared(self, model: StaticMap) -> StaticMap:
        """A blank map, with any settings that it is to keep."""
        return model

    def while_learning(self, model: StaticMap) -> StaticMap:
        """That map, with any settings that hold only while it is fitted."""
        return model

    def least_energies(self, model: StaticMap) -> tuple[float, float]:
        """For data rows and for curvature rows: the step is divided by φ·φ, or by this if more."""
        return (self.basis.energy_range[0],) * 2

    def most_samples(self, size: int) -> float:
        """To learn in one fit. A sample costs more the more weights it touches."""
        return 4e6 / np.prod(self.basis.banks) ** 0.25

    @property
    def partial_gain(self) -> float:
        """The most that a core's sum along all axes but one can be, over the largest weight."""
        return 1.0

    def cells(self, size: int) -> int:
        """Into about this many parts the map can divide an input's range."""
        return size - 1

    def overhang(self, size: int) -> float:
        """How far the penalty goes on past each end of the range, as a share of it."""
        return 0.0


class GaussianTuning(Tuning[Gaussian]):
    modest_size = 16
    is_local = True

    def ample_sizes(self, rows: int) -> Sequence[int]:
        inputs = self.basis.inputs
        usual, *larger = {1: [64 << n for n in range(7)], 2: [32, 64], 3: [8, 12]}[inputs]
        if inputs > 1:
            usual = min(usual, max(SMALLEST_SIZE, round((8 * rows) ** (1 / inputs))))
        return [usual, *(size for size in larger if (2 * size) ** inputs <= 2 * rows)]

    @property
    def partial_gain(self) -> float:
        return (self.basis.sigma * math.sqrt(2 * math.pi)) ** (self.basis.inputs - 1)

    def overhang(self, size: int) -> float:
        """The data barely reaches the outer weights. Left alone, they make the ends ring."""
        return (self.basis.inputs == 1) * self.basis.spare_steps(size) / (size - 1)


class BernsteinTuning(Tuning[Bernstein]):
    """φ·φ varies with x, so a normalised step would weigh the rows unequally. It is turned off."""

    largest_step = 1.5

    def ample_sizes(self, rows: int) -> Sequence[int]:
        usual, *larger = {1: [8, 16], 2: [6, 8], 3: [4]}[self.basis.inputs]
        return [usual, *(size for size in larger if size**self.basis.inputs <= rows)]

    def degrees(self, rows: int) -> Sequence[int]:
        return range(2, self.ample_sizes(rows)[-1] + 1)

    def while_learning(self, model: StaticMap) -> StaticMap:
        return model.with_codes(normalise=0)

    def least_energies(self, model: StaticMap) -> tuple[float, float]:
        return 1.0, 1.0


class FixedUnitsTuning(Tuning[FixedUnits]):
    """The step is divided by the greatest φ·φ in range, so that all rows of a kind weigh alike."""

    finest_codes = 4

    def ample_sizes(self, rows: int) -> Sequence[int]:
        usual = 32 if self.basis.inputs == 1 else 64
        return [usual, *(size for size in (64, MAX_UNITS) if usual < size <= rows / 2)]

    def prepared(self, model: StaticMap) -> StaticMap:
        points = even_points(model, 64 * model.size)

        def greatest(orders: Codes | int) -> float:
            return max(1, model.float_features(points, orders).power(2).sum(axis=1).max())

        energies = [greatest(0)]
        if self.basis.derivatives:
            energies += [max(map(greatest, 2 * np.eye(self.basis.inputs, dtype=int)))]
        return model.with_codes(least_energy=model.design.formats.overlap.encode(energies))

    def least_energies(self, model: StaticMap) -> tuple[float, float]:
        energies = model.design.formats.overlap.decode(model.codes("least_energy"))
        return energies[0], energies[-1]

    def most_samples(self, size: int) -> float:
        return 1.6e7 / max(size, 32)

    def cells(self, size: int) -> int:
        return max(1, round(size ** (1 / self.basis.inputs)))


def tuning_for(basis: Static) -> Tuning:
    match basis:
        case Gaussian():
            return GaussianTuning(basis)
        case Bernstein():
            return BernsteinTuning(basis)
        case FixedUnits():
            return FixedUnitsTuning(basis)
    return Tuning(basis)
