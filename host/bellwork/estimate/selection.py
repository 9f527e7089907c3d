"""Model selection: errors on rows that were not fitted, and the choice that they lead to."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, Self

import numpy as np
import scipy

from bellwork_hdl.fixed import Reals

from .least_squares import LeastSquares

_MOST_ROUNDS = 30
_PROBES = 32


class Selector[C: Hashable]:
    """Chooses among candidates by a score, of which less is better. Each is scored once.

    `score_all` is given several at a time, since some are cheaper to score together.
    """

    def __init__(self, score_all: Callable[[list[C]], Iterable[float]]) -> None:
        self._score_all = score_all
        self._scores: dict[C, float] = {}

    @classmethod
    def by(cls, score: Callable[[C], float]) -> Self:
        return cls(lambda candidates: map(score, candidates))

    def score(self, candidate: C) -> float:
        return self._scored([candidate])[candidate]

    def ranked(self, candidates: Iterable[C]) -> list[C]:
        """From the best. Those that score alike keep their order."""
        scores = self._scored(candidates)
        return sorted(scores, key=scores.__getitem__)

    def best(self, candidates: Iterable[C]) -> C:
        return self.ranked(candidates)[0]

    def simplest(self, candidates: Iterable[C], tolerance: float, enough: float = -math.inf) -> C:
        """The first that scores within `tolerance` of the best, or no worse than `enough`."""
        scores = self._scored(candidates)
        limit = max(min(scores.values()) + tolerance, enough)
        return next(candidate for candidate, score in scores.items() if score <= limit)

    def search(
        self, starts: Iterable[C], neighbours: Callable[[C], Iterable[C]], beam: int = 1
    ) -> C:
        """Moves on from the `beam` best so far, until no neighbour of theirs beats the best."""
        leaders = self.ranked(starts)[:beam]
        for _ in range(_MOST_ROUNDS - 1):
            best, near = leaders[0], [other for leader in leaders for other in neighbours(leader)]
            leaders = self.ranked([*leaders, *near])[:beam]
            if leaders[0] == best:
                break
        return leaders[0]

    def minimum(
        self: Selector[float], low: float, high: float, stride: float, finest: float
    ) -> float:
        """Scans a range from its high end, which wins a tie, and then halves the stride."""
        best = self.best(max(high - n * stride, low) for n in range(int((high - low) / stride) + 2))
        while (stride := stride / 2) >= finest:
            best = self.best([best, min(best + stride, high), max(best - stride, low)])
        return best

    def _scored(self, candidates: Iterable[C]) -> dict[C, float]:
        distinct = list(dict.fromkeys(candidates))
        if new := [candidate for candidate in distinct if candidate not in self._scores]:
            self._scores |= zip(new, self._score_all(new), strict=True)
        return {candidate: self._scores[candidate] for candidate in distinct}


class Validation(NamedTuple):
    """Of one fit. The arrays are by output.

    scores: the log of the mean squared error on unseen rows.
    noise: the variance of a row.
    variance: the mean square by which noise and rounding move the fit.
    freedom_share: the effective degrees of freedom for each row.
    doubt: the standard error of a score. It is large for a fit that all but interpolates.
    """

    scores: Reals
    noise: Reals
    variance: Reals
    freedom_share: float
    doubt: float


class GeneralisedCrossValidation:
    """The error of a fit on unseen rows, for any fit that is linear in its targets.

    Make the fit to the columns of `targets`, which are the true ones and then probes. What comes
    of the probes estimates the fit's degrees of freedom (Girard, 1989). `lsb` is the targets'.
    """

    def __init__(self, features: scipy.sparse.csr_array, targets: Reals, lsb: float) -> None:
        row, signs = np.arange(len(targets)), np.random.default_rng(0).choice([-1, 1], len(targets))
        probes = scipy.sparse.csr_array((signs, (row, row % _PROBES)))
        self.targets = scipy.sparse.hstack([targets, probes], format="csr")
        self._features, self._measured, self._floor = features, targets, lsb**2
        self._probed = (features.T @ probes).toarray()

    def weights(self, solution: Reals) -> Reals:
        """The part of a solution that belongs to the true targets."""
        return solution[:, : self._measured.shape[1]]

    def validate(self, solution: Reals) -> Validation:
        weights, responses = np.hsplit(solution, [self._measured.shape[1]])
        share = min(float(np.vdot(self._probed, responses)) / len(self._measured), 1 - 1e-6)
        residuals = self._measured - self._features @ weights
        noise = np.mean(residuals**2, axis=0) / (1 - share)
        scores = np.log(noise / (1 - share) + self._floor)
        doubt = math.sqrt(2 / max((1 - share) * len(residuals), 1))
        return Validation(scores, noise, noise * share + self._floor / 12, share, doubt)


class MarginalLikelihood:
    """How likely the targets are, if the penalty is a prior and the noise is white (Wahba, 1985).

    squares: Σ μ y², for each of the first outputs of `problem`.
    unpenalised: how many directions the penalty leaves free.
    floor: the least variance that a row is taken to have.
    """

    def __init__(
        self, problem: LeastSquares, squares: Reals, rows: int, unpenalised: int, floor: float
    ) -> None:
        self._problem, self._squares, self._unpenalised = problem, squares, unpenalised
        self._freedom, self._floor = max(rows - unpenalised, 1), floor

    def deviances(self, smoothing: float) -> Reals:
        """For each output, -2 log of the likelihood, less a constant."""
        explained, occam = self._problem.evidence(smoothing, self._unpenalised)
        variances = (self._squares - explained[: len(self._squares)]).clip(0) / self._freedom
        return self._freedom * np.log(variances + self._floor) - occam
