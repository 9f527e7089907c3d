"""Predicts the result of gradient descent in floating point, to choose the size, λ and passes.

Nothing solved here reaches a device.
"""

import numpy as np
import scipy

from bellwork_hdl.fixed import Codes, Reals

from ...models import StaticMap
from ..least_squares import LeastSquares, Matrix, normal_equations
from ..selection import GeneralisedCrossValidation, MarginalLikelihood
from .groups import pooling

ROWS_A_CELL = 8
"""Rows kept from each cell of the grid during the approach, a fit's first phase."""

_IMPLICIT_STEPS = 4
"""They stand in for the many small steps of a descent."""


def gains(features: Matrix, least_energy: float) -> Reals:
    """μ for each row: one over φ·φ, or over `least_energy` if that is more."""
    return 1 / np.maximum((features * features).sum(axis=1), least_energy)


class Forecast:
    """Descent from zero on Σ μ e² over some rows, plus `step_ratio` times wᵀ `penalty` w.

    The rows of a group count as their mean. The `time` of a descent is the sum of the steps of all
    its passes.

    max_rate: how far a pass at a step of one takes the weight that most rows touch.
    """

    def __init__(
        self,
        model: StaticMap,
        positions: Reals,
        targets: Reals,
        groups: Codes,
        penalty: Matrix | None,
        least_energy: float,
    ) -> None:
        features, pool, lsb = (
            model.float_features(positions),
            pooling(groups),
            model.design.formats.data.lsb,
        )
        of_rows = gains(features, least_energy)
        self.max_rate = float((of_rows @ features.power(2)).max())
        features, targets, of_groups = pool @ features, pool @ targets, pool.power(2) @ of_rows
        self.group_count, self._gain = len(targets), float(of_groups.mean())

        self.validator = GeneralisedCrossValidation(features, targets, lsb)
        equations = normal_equations(features, self.validator.targets, of_groups)
        self._problem = LeastSquares(*equations, penalty)
        # Curvature along each input leaves free whatever is linear in each.
        self.likelihood = MarginalLikelihood(
            self._problem, of_groups @ targets**2, len(targets), 2 ** len(model.inputs), lsb**2 / 12
        )
        self._approached: dict[float, Reals] = {}

    def solution(self, step_ratio: float, time: float, step_scale: float = 1.0) -> Reals:
        """For `validator` to read. `step_scale` scales the steps that follow the approach."""
        if step_ratio and time not in self._approached:
            self._approached[time] = self._descend(
                None, max(1, self.max_rate / ROWS_A_CELL), time / 4
            )
        return self._descend(
            self._approached[time] if step_ratio else None, step_ratio, time * step_scale
        )

    def minimum(self, step_ratio: float, ridge: float) -> Reals:
        """The solution that endless descent reaches, with `ridge` |w|² added to Σ e²."""
        return self._problem.solve(ridge * self._gain, smoothing=step_ratio)

    def uncertainty(self, step_ratio: float, features: scipy.sparse.csr_array) -> Reals:
        """The posterior variance of the map at some rows, over that of the noise (Wahba, 1983)."""
        rows = features.T.toarray()
        responses = self._problem.with_moments(rows).solve(smoothing=step_ratio)
        return self._gain * (rows * responses).sum(axis=0)

    def _descend(self, start: Reals | None, step_ratio: float, time: float) -> Reals:
        return self._problem.solve(
            _IMPLICIT_STEPS / time, smoothing=step_ratio, start=start, iterations=_IMPLICIT_STEPS
        )
