"""Fitting Gaussians on an even grid."""

from collections.abc import Sequence

import numpy as np

from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.fixed import Codes, Reals

from ...models.kinds.static import StaticMap
from ..linear import SMALLEST_SIZE, ArrayMethod

_AMPLE = {1: [64 << n for n in range(7)], 2: [32, 64], 3: [8, 12]}


class GaussianMethod(ArrayMethod):
    modest_size = 16

    def ample_sizes(self, inputs: int, rows: int) -> Sequence[int]:
        usual, *larger = _AMPLE[inputs]
        if inputs > 1:
            usual = min(usual, max(SMALLEST_SIZE, round((8 * rows) ** (1 / inputs))))
        return [usual, *(size for size in larger if (2 * size) ** inputs <= 2 * rows)]

    def axis(self, model: StaticMap, position: Codes, order: int) -> tuple[Codes, Reals]:
        basis = _basis(model)
        step = 1 << basis.step_width(model.design)
        first, within = np.divmod(position, step)
        phases, which = np.unique(within, return_inverse=True)
        return first, basis.units(phases / step, order)[which, ::-1]

    def axis_weights(self, model: StaticMap) -> int:
        basis = _basis(model)
        return model.size + 2 * basis.spare_steps(model.size) + basis.window - 1

    def overhang(self, model: StaticMap) -> float:
        """The data barely reaches the outer weights. Left alone, they make the ends ring."""
        return (len(model.inputs) == 1) * _basis(model).spare_steps(model.size) / (model.size - 1)


def _basis(model: StaticMap) -> Gaussian:
    assert isinstance(model.design.basis, Gaussian)
    return model.design.basis


plan = GaussianMethod().plan
