"""Baldi's direct solve (18), for any basis that is linear in its weights."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import scipy

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Reals

from ...models import Rows, StaticMap
from ...models.rows import part, row_count
from ..least_squares import LeastSquares, Matrix, normal_equations
from ..selection import GeneralisedCrossValidation, Selector

MAX_WEIGHTS = 4200
_MOST_ROWS_TO_CHOOSE = 1 << 14
_FEATURES_AT_ONCE = 1 << 21


class DirectSolve:
    """Least squares for a blank map, on rows in random order.

    Tikhonov's α adds α |w|² to the mean squared error. It is cross-validated on the first rows.
    """

    def __init__(self, blank: StaticMap, rows: Rows) -> None:
        if blank.design.basis.hidden_sets:
            raise InputError(f"a {blank.design.basis.kind()} is not linear in its weights; use fit")
        self.blank, self._rows = blank, rows
        codes, targets = blank.unrounded(part(rows, slice(_MOST_ROWS_TO_CHOOSE)))
        self._rows_seen, features = len(codes), blank.float_features(codes)
        lsb = blank.design.formats.data.lsb
        self._validation = GeneralisedCrossValidation(features, targets, lsb)
        self._problem = _within_limit(*normal_equations(features, self._validation.targets))
        self._selector = Selector[float].by(self._score)

    def least_score(self, tikhonovs: Sequence[float]) -> float:
        """The log of the cross-validated error with the best of them."""
        return self._selector.score(self._selector.best(tikhonovs))

    def solve(self, tikhonovs: Sequence[float]) -> tuple[float, StaticMap]:
        """With the best of `tikhonovs` among those whose weights the design can hold."""
        blank, count = self.blank, row_count(self._rows)
        problem = self._problem if count == self._rows_seen else self._of_all_rows()
        shape = len(blank.outputs), *blank.design.bank_addresses.shape[1:]
        tikhonov, weights = first_representable(
            blank,
            (
                (alpha, self._validation.weights(problem.solve(alpha * count)).T.reshape(shape))
                for alpha in self._selector.ranked(tikhonovs)
            ),
        )
        return tikhonov, blank.solved(weights, "direct solve")

    def _score(self, tikhonov: float) -> float:
        """The penalty is a prior, so it weighs as much against some rows as against all."""
        solution = self._problem.solve(tikhonov * row_count(self._rows))
        if not self.blank.can_represent(self._validation.weights(solution)):
            return math.inf
        return float(self._validation.scores(solution).mean())

    def _of_all_rows(self) -> LeastSquares:
        size, length = self.blank.design.term_count, row_count(self._rows)
        gram, moments = scipy.sparse.csr_array((size, size)), np.zeros((size, 1))
        at_once = _FEATURES_AT_ONCE // self.blank.design.bank_count
        for start in range(0, length, at_once):
            codes, targets = self.blank.unrounded(part(self._rows, slice(start, start + at_once)))
            more = normal_equations(self.blank.float_features(codes), targets)
            gram, moments = gram + more[0], moments + more[1]
        return _within_limit(gram, moments)


def first_representable(
    model: StaticMap, trials: Iterable[tuple[float, Reals]]
) -> tuple[float, Reals]:
    """The first Tikhonov α, with its weights, whose weights the design can hold."""
    for tikhonov, weights in trials:
        if model.can_represent(weights):
            return tikhonov, weights
    limit = 2**model.design.weight_headroom
    raise InputError(
        t"the weights would pass the design's ±{limit}; give a larger {Option('tikhonov')}"
    )


def _within_limit(gram: Matrix, moments: Reals) -> LeastSquares:
    if np.count_nonzero(gram.diagonal()) > MAX_WEIGHTS:
        raise InputError(f"a direct solve takes at most {MAX_WEIGHTS} weights; use fit")
    return LeastSquares(gram, moments)
