"""Predicts the result of gradient descent in floating point, to choose the size, λ and passes.

Nothing solved here reaches a device.
"""

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals

from ...models import StaticMap
from ..least_squares import LeastSquares, Matrix, normal_equations
from ..selection import GeneralisedCrossValidation

ROWS_A_CELL = 8
"""Rows kept from each cell of the grid during the approach, a fit's first phase."""

_IMPLICIT_STEPS = 4
"""They stand in for the many small steps of a descent."""


class Forecast:
    """Descent from zero on Σ μ e² over `samples` plus `step_ratio` times the same over `penalty`.

    μ is one over φ·φ, or over the rows' entry in `least_energies` if that is more. The `time` of a
    descent is the sum of the steps of all its passes.

    max_rate: how far a pass at a step of one takes the weight that most rows touch.
    """

    def __init__(
        self,
        model: StaticMap,
        samples: Records,
        penalty: Records,
        least_energies: tuple[float, float],
    ) -> None:
        def equations(features: Matrix, targets: Matrix, least: float) -> tuple[Matrix, Reals]:
            gains = 1 / np.maximum((features * features).sum(axis=1), least)
            return normal_equations(features, targets, gains)

        data, features = model.design.formats.data, model.float_features(samples["x"])
        targets = data.decode(samples["target"][:, : len(model.outputs)])
        self.validation = GeneralisedCrossValidation(features, targets, data.lsb)
        gram, moments = equations(features, self.validation.targets, least_energies[0])
        stiffness = None
        if len(penalty):
            curvatures = model.float_features(penalty["x"], penalty["order"])
            stiffness, _ = equations(curvatures, penalty["target"], least_energies[1])
        self.max_rate = float(gram.diagonal().max())
        self._problem = LeastSquares(gram, moments, stiffness)
        self._approached: dict[float, Reals] = {}

    def solution(self, step_ratio: float, time: float, step_scale: float = 1.0) -> Reals:
        """For `validation` to read. `step_scale` scales the steps that follow the approach."""
        if step_ratio and time not in self._approached:
            self._approached[time] = self._descend(
                None, max(1, self.max_rate / ROWS_A_CELL), time / 4
            )
        return self._descend(
            self._approached[time] if step_ratio else None, step_ratio, time * step_scale
        )

    def weights(self, step_ratio: float, time: float, step_scale: float = 1.0) -> Reals:
        """[weight, output]."""
        return self.validation.weights(self.solution(step_ratio, time, step_scale))

    def _descend(self, start: Reals | None, step_ratio: float, time: float) -> Reals:
        return self._problem.solve(
            _IMPLICIT_STEPS / time, smoothing=step_ratio, start=start, iterations=_IMPLICIT_STEPS
        )
