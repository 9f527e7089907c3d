"""Over how many rows the noise on a curve is correlated.

The curve is a broken line with a curvature penalty, and the noise is white through one or two
equal lags. Both are chosen by their marginal likelihood, which unlike cross-validation does not
take correlated noise for detail (Krivobokova and Kauermann, 2007).
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from bellwork_hdl.fixed import Reals

from ..least_squares import LeastSquares, normal_equations
from ..selection import MarginalLikelihood, Selector

_FEWEST_ROWS, _MOST_ROWS = 64, 2048
_ROWS_A_KNOT = 4
_RESOLUTION = 2**-15
"""Of a target, as a share of its range. Finer noise is of no account."""

_STRONG_EVIDENCE = 12
"""A fall in the deviance. White noise gives one this large in under one record in a thousand."""

_BLOCK_SPANS = 2
"""Blocks of this many times the noise's span have nearly independent means."""

_PARTS, _EVERYWHERE = 8, 0.5
_BAND, _LINE = 41, 14
"""Frequencies, and a multiple of their mean power that noise reaches once in a million."""


class Noise(NamedTuple):
    """White noise through `lags` equal lags. Each `rung` lengthens them by about half."""

    lags: int
    rung: int

    @property
    def pole(self) -> float:
        return 1 - 2 ** (-self.rung / 2)

    @property
    def span(self) -> float:
        """The sum of its autocorrelation: this many rows tell as much as one independent row."""
        pole = self.pole
        one = (1 + pole) / (1 - pole)
        return one if self.lags == 1 else one * (1 + pole) ** 2 / (1 + pole**2)

    @property
    def taps(self) -> Reals:
        """Of the filter that makes it white."""
        return np.poly([self.pole] * self.lags)

    def neighbours(self) -> list[Noise]:
        rungs = range(max(self.rung - 1, 1), min(self.rung + 2, 20))
        return [Noise(lags, rung) for lags in (1, 2) for rung in rungs]


_WHITE = Noise(1, 0)


def correlation_length(x: Reals, y: Reals) -> int:
    """The length of blocks whose means have independent noise. `x` rises."""
    if len(x) < _FEWEST_ROWS or not np.ptp(y):
        return 1
    x, y = (x - x[0]) / np.ptp(x), (y - y.mean()) / np.ptp(y)
    # A long record is looked at twice: all of it coarsely, and then its middle row by row.
    if (stride := math.ceil(len(x) / _MOST_ROWS)) > 1:
        means = (v[: len(v) - len(v) % stride].reshape(-1, stride).mean(axis=1) for v in (x, y))
        if (length := _block_length(*means)) > 1:
            return length * stride
    middle = slice(max(len(x) - _MOST_ROWS, 0) // 2, (len(x) + _MOST_ROWS) // 2)
    return _block_length(x[middle], y[middle])


def _block_length(x: Reals, y: Reals) -> int:
    fitted = cache(_Curve(x, y).fitted)
    models = Selector[Noise].by(lambda noise: fitted(noise)[0])
    noise = models.search([_WHITE], Noise.neighbours)
    if models.simplest([_WHITE, noise], _STRONG_EVIDENCE) == _WHITE:
        return 1
    (_, reach, residuals), length = fitted(noise), math.ceil(_BLOCK_SPANS * noise.span)
    # What is as slow or as large as the curve, or is in one part, or repeats, belongs to the curve.
    is_minor = length <= reach and residuals.var() < y.var() / 2
    is_noise = is_minor and _is_everywhere(noise, residuals) and not _repeats(noise, residuals)
    return length if is_noise else 1


def _repeats(noise: Noise, residuals: Reals) -> bool:
    """Whether one frequency stands far above those around it."""
    white = np.convolve(residuals, noise.taps, "valid")
    power = abs(np.fft.rfft(white)) ** 2
    around = scipy.ndimage.median_filter(power, _BAND) / math.log(2)
    return bool((power > _LINE * np.maximum(around, power.mean())).any())


def _is_everywhere(noise: Noise, residuals: Reals) -> bool:
    """Whether most parts show much of the correlation. Differences ignore what is slow."""
    parts = np.array_split(np.diff(residuals), _PARTS)
    seen = np.median([part[1:] @ part[:-1] / (part @ part + 1e-300) for part in parts])
    # Those of white noise have a correlation of -1/2, and one lag adds half its pole.
    return bool(seen + 1 / 2 > _EVERYWHERE * noise.pole / 2)


class _Curve:
    """Its knots lie every few rows, and it is as stiff as they are far apart."""

    def __init__(self, x: Reals, y: Reals) -> None:
        knots = x[np.linspace(0, len(x) - 1, len(x) // _ROWS_A_KNOT).round().astype(int)]
        place = np.interp(x, knots, np.arange(len(knots)))
        left = np.minimum(place.astype(int), len(knots) - 2)
        shares, columns = np.c_[left + 1 - place, place - left], np.c_[left, left + 1]
        starts = 2 * np.arange(len(x) + 1)
        self._features = scipy.sparse.csr_array((shares.ravel(), columns.ravel(), starts))
        self._y = y[:, None]

        widths = np.diff(knots).clip(1e-300)
        before = widths[1:] / (widths[1:] + widths[:-1])
        diagonals, shape = [2 * before, -2, 2 - 2 * before], (len(knots) - 2, len(knots))
        bends = scipy.sparse.diags_array(diagonals, offsets=[0, 1, 2], shape=shape, dtype=float)
        self._penalty = scipy.sparse.csr_array(bends.T @ bends)

    def fitted(self, noise: Noise) -> tuple[float, float, Reals]:
        """The least deviance, the rows over which that curve averages, and its residuals."""
        count, taps = len(self._y), noise.taps
        # The first rows only start the filter, whatever its length, so that all see the same.
        whiten = scipy.sparse.diags_array(
            list(taps), offsets=range(2, 1 - noise.lags, -1), shape=(count - 2, count)
        )
        features, y = whiten @ self._features, whiten @ self._y
        problem = LeastSquares(*normal_equations(features, y), self._penalty)
        floor = _RESOLUTION**2 * (taps @ taps)
        likelihood = MarginalLikelihood(problem, (y**2).sum(axis=0), len(y), 2, floor)

        def smoothing(octaves: float) -> float:
            """That which averages over 2 to this power of knots."""
            return float(_ROWS_A_KNOT * taps.sum() ** 2 * 2 ** (4 * octaves))

        reaches = Selector[float].by(lambda octaves: likelihood.deviances(smoothing(octaves))[0])
        best = reaches.minimum(-2, math.log2(count / _ROWS_A_KNOT), 2, 0.25)
        residuals = self._y - self._features @ problem.solve(smoothing=smoothing(best))
        return reaches.score(best), 2 * _ROWS_A_KNOT * 2**best, residuals[:, 0]
