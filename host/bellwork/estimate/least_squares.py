"""Penalised least squares, by the normal equations (Baldi, 17 to 19)."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from bellwork_hdl.fixed import Reals

type Matrix = Reals | scipy.sparse.csr_array

_LEAST_RIDGE = 1e-14
"""As a share of the trace. It settles directions that the rows leave open, as rounding cannot."""

_FAINT = 1e-8
"""As a share of the diagonal. A direction that the rows see less than this is no evidence."""

_DENSE_SHARE = 1 / 8
"""With more of its entries than this, a sparse matrix is multiplied faster as a dense one."""


def normal_equations(
    features: Matrix, targets: Matrix, row_weights: Reals | float = 1.0
) -> tuple[Matrix, Reals]:
    """The Gram matrix Σ μ φ φᵀ and the moments Σ μ φ yᵀ. Those of further rows can be added."""
    sparse = scipy.sparse.issparse(features)
    if sparse and features.size > _DENSE_SHARE * np.prod(features.shape):
        features = _dense(features)
    weighted = features.T * row_weights
    gram = weighted @ features
    return scipy.sparse.csr_array(gram) if sparse else gram, _dense(weighted @ targets)


class LeastSquares:
    """Minimises Σ μ (y - φ·w)² + smoothing wᵀ penalty w + ridge |w - start|².

    A sparse Gram matrix is factored as a band, without the weights that nothing touches. A dense
    one takes no penalty, and may be a stack of problems.
    """

    def __init__(self, gram: Matrix, moments: Reals, penalty: Matrix | None = None) -> None:
        self._moments = moments
        self._used: Any = ...
        self._banded = scipy.sparse.issparse(gram)
        if self._banded:
            penalty = 0 * gram if penalty is None else penalty
            self._used = used = np.flatnonzero((gram + penalty).diagonal())
            gram, self._penalty = _lower_bands(gram[used][:, used], penalty[used][:, used])
        self._gram = gram

    @classmethod
    def of(cls, features: Matrix, targets: Reals, row_weights: Reals | float = 1.0) -> Self:
        return cls(*normal_equations(features, targets, row_weights))

    def solve(
        self,
        ridge: float = 0.0,
        *,
        smoothing: float = 0.0,
        start: Reals | None = None,
        iterations: int = 1,
    ) -> Reals:
        """The weights, as [..., term, output]. Each iteration starts from the one before."""
        weights = np.zeros_like(self._moments) if start is None else start.copy()
        if self._banded:
            bands = self._gram + smoothing * self._penalty
            factor = _cholesky(bands, max(ridge, _LEAST_RIDGE * bands[0].sum()))
            solve = partial(scipy.linalg.cho_solve_banded, (factor, True), check_finite=False)
        else:
            trace = np.linalg.trace(self._gram).max(initial=0)
            diagonal = max(ridge, _LEAST_RIDGE * trace) or 1
            solve = partial(np.linalg.solve, self._gram + diagonal * np.eye(weights.shape[-2]))
        for _ in range(iterations):
            weights[self._used] = solve((self._moments + ridge * weights)[self._used])
        return weights

    def evidence(self, smoothing: float, unpenalised: int) -> tuple[Reals, float]:
        """For a sparse problem: wᵀ moments for each output, and the log of Occam's factor.

        That is det(smoothing penalty) / det(gram + smoothing penalty), where the first leaves out
        the `unpenalised` directions.
        """
        prior = smoothing * self._penalty
        ridge = _FAINT * self._gram[0].mean() + _LEAST_RIDGE * prior[0].sum()
        before, after = _cholesky(prior, ridge), _cholesky(self._gram + prior, ridge)
        whitened, _ = scipy.linalg.lapack.dtbtrs(after, self._moments[self._used], uplo="L")
        occam = 2 * np.log(before[0] / after[0]).sum() - unpenalised * np.log(ridge)
        return (whitened**2).sum(axis=0), float(occam)

    def with_moments(self, moments: Reals) -> Self:
        """The same problem for other targets."""
        other = copy(self)
        other._moments = moments
        return other


def _cholesky(bands: Reals, ridge: float) -> Reals:
    bands = bands.copy(order="F")
    bands[0] += ridge
    return scipy.linalg.cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)


def _dense(matrix: Matrix) -> Reals:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _lower_bands(*matrices: scipy.sparse.csr_array) -> Reals:
    """Symmetric matrices as their lower diagonals, all of one shape."""
    lower = [scipy.sparse.tril(matrix, format="coo") for matrix in matrices]
    width = max((part.row - part.col).max(initial=0) for part in lower) + 1
    bands = np.zeros((len(lower), width, lower[0].shape[0]))
    for band, part in zip(bands, lower, strict=True):
        band[part.row - part.col, part.col] = part.data
    return bands
