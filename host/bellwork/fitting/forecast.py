"""What gradient descent will come to, worked out in float so that its settings can be chosen.

Nothing solved here reaches a device.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Format, Reals

from .steps import ROWS_A_CELL

_PROBES = 32
_IMPLICIT_STEPS = 4
_CAUTION = 0.8
"""On few rows plain GCV now and then smooths far too little, so parameters cost a little more."""

Features = Callable[[Records], tuple[sparse.csr_array, Reals]]
"""Gives φ for each sample, and the gain μ that a step of one gives it."""


class Forecast:
    """Descent from zero on Σ μ e² over `samples` plus `balance` times the same over `penalty`.

    Its `time` is the sum of the steps of all passes.
    """

    def __init__(
        self, features: Features, samples: Records, targets: Reals, penalty: Records, data: Format
    ) -> None:
        self._floor = data.lsb**2
        self._targets = targets
        self._features, gains = features(samples)
        weighted = self._features.T * gains
        curvatures, curvature_gains = features(penalty)
        self._gram, self._stiffness = _bands(
            weighted @ self._features, (curvatures.T * curvature_gains) @ curvatures
        )
        # Signed sums of rows estimate the trace of the hat matrix (Girard, 1989).
        row, signs = np.arange(len(samples)), np.random.default_rng(0).choice([-1, 1], len(samples))
        probes = sparse.csr_array((signs, (row, row % _PROBES)))
        self._probes = (self._features.T @ probes).toarray()
        self._pulls = np.column_stack([weighted @ targets, (weighted @ probes).toarray()])
        self._starts: dict[float, Reals] = {}

    @property
    def pace(self) -> float:
        """How far a pass at a step of one would take the weight that most rows touch."""
        return float(self._gram[0].max())

    def weights(self, balance: float, time: float, slowing: float = 1.0) -> Reals:
        """[weight, output]. `slowing` scales the steps that follow the approach."""
        return self._learn(balance, time, slowing)[:, : self._targets.shape[1]]

    def scores(self, balance: float, time: float) -> Reals:
        """For each output, the log of its squared error by generalised cross-validation."""
        noise, share = self._noise(balance, time)
        # A map that all but interpolates leaves too few residuals to trust: lean on the high side.
        doubt = np.sqrt(2 / max((1 - share) * len(self._targets), 1))
        validated = noise / (1 - share) * (1 + _CAUTION * share) * np.exp(2 * doubt)
        return np.log(validated + self._floor)

    def uncertainty(self, balance: float, time: float) -> Reals:
        """For each output, the mean square by which noise and rounding move the map."""
        noise, share = self._noise(balance, time)
        return noise * share + self._floor / 12

    def _noise(self, balance: float, time: float) -> tuple[Reals, float]:
        """The variance of each output's noise, and the degrees of freedom used, by the row."""
        weights, echoes = np.hsplit(self._learn(balance, time), [self._targets.shape[1]])
        share = min(float(np.vdot(self._probes, echoes)) / len(self._targets), 1 - 1e-6)
        return np.mean((self._targets - self._features @ weights) ** 2, axis=0) / (1 - share), share

    def _learn(self, balance: float, time: float, slowing: float = 1.0) -> Reals:
        start = np.zeros_like(self._pulls)
        if balance and time not in self._starts:
            self._starts[time] = self._descend(start, max(1, self.pace / ROWS_A_CELL), time / 4)
        return self._descend(self._starts[time] if balance else start, balance, time * slowing)

    def _descend(self, weights: Reals, balance: float, time: float) -> Reals:
        """A few implicit steps stand in for many small ones."""
        inertia = _IMPLICIT_STEPS / time
        bands = self._gram + balance * self._stiffness
        bands[0] += max(inertia, 1e-12 * bands[0].max())
        factor = linalg.cholesky_banded(bands, lower=True, check_finite=False), True
        for _ in range(_IMPLICIT_STEPS):
            weights = linalg.cho_solve_banded(
                factor, self._pulls + inertia * weights, check_finite=False
            )
        return weights


def _bands(*matrices: sparse.sparray) -> Reals:
    """Symmetric matrices as their lower diagonals, all of one shape."""
    lower = [sparse.tril(matrix, format="coo") for matrix in matrices]
    width = max((part.row - part.col).max(initial=0) for part in lower) + 1
    bands = np.zeros((len(lower), width, lower[0].shape[0]))
    for band, part in zip(bands, lower, strict=True):
        band[part.row - part.col, part.col] = part.data
    return bands
