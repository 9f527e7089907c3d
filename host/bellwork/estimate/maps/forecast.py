"""What gradient descent will come to, worked out in float so that its settings can be chosen.

Nothing solved here reaches a device.
"""

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals

from ...models import StaticMap
from ..least_squares import LeastSquares, Matrix, normal_equations
from ..selection import GeneralisedCrossValidation

ROWS_A_CELL = 8
"""About this many of each cell's rows take part in the approach."""

_IMPLICIT_STEPS = 4
"""They stand in for the many small steps of a descent."""


class Forecast:
    """Descent from zero on Σ μ e² over `samples` plus `balance` times the same over `penalty`.

    μ is one over φ·φ, or over the rows' entry in `least_energies` if that is more. The `time` of a
    descent is the sum of the steps of all its passes.

    pace: how far a pass at a step of one takes the weight that most rows touch.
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
        self.pace = float(gram.diagonal().max())
        self._problem = LeastSquares(gram, moments, stiffness)
        self._approached: dict[float, Reals] = {}

    def solution(self, balance: float, time: float, slowing: float = 1.0) -> Reals:
        """For `validation` to read. `slowing` scales the steps that follow the approach."""
        if balance and time not in self._approached:
            self._approached[time] = self._descend(None, max(1, self.pace / ROWS_A_CELL), time / 4)
        return self._descend(self._approached[time] if balance else None, balance, time * slowing)

    def weights(self, balance: float, time: float, slowing: float = 1.0) -> Reals:
        """[weight, output]."""
        return self.validation.weights(self.solution(balance, time, slowing))

    def _descend(self, start: Reals | None, balance: float, time: float) -> Reals:
        return self._problem.solve(
            _IMPLICIT_STEPS / time, smoothing=balance, start=start, iterations=_IMPLICIT_STEPS
        )
