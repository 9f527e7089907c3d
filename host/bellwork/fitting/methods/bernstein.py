"""Fitting Bernstein polynomials."""

from collections.abc import Mapping, Sequence

import numpy as np

from bellwork_hdl.bases.array import Array
from bellwork_hdl.fixed import Codes, Reals
from bellwork_sim.reference.arrays import bernstein

from ...models.kinds.static import StaticMap
from ..linear import ArrayMethod

_AMPLE = {1: [8, 16], 2: [6, 8], 3: [4]}


class BernsteinMethod(ArrayMethod):
    """φ·φ varies with x, so a normalised step would weigh the rows unequally. It is turned off."""

    largest_step = 1.5

    def ample_sizes(self, inputs: int, rows: int) -> Sequence[int]:
        usual, *larger = _AMPLE[inputs]
        return [usual, *(size for size in larger if size**inputs <= rows)]

    def smaller_sizes(self, size: int) -> Sequence[int]:
        return range(size - 1, 1, -1)

    def settings(self) -> Mapping[str, int]:
        return {"normalise": 0}

    def least_energy(self, model: StaticMap) -> float:
        return 1.0

    def axis(self, model: StaticMap, position: Codes, order: int) -> tuple[Codes, Reals]:
        basis = model.design.basis
        assert isinstance(basis, Array)
        features = bernstein(position / 2**model.design.data_width, model.size - 1, order)
        return np.zeros_like(position), features / (basis.derivative_gain(model.size, order) or 1)

    def axis_weights(self, model: StaticMap) -> int:
        return model.size


plan = BernsteinMethod().plan
