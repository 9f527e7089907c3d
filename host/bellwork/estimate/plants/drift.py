"""A slow change in an output that its inputs do not explain. Left in, it poses as a slow pole."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from bellwork_hdl.fixed import Reals

from ..least_squares import LeastSquares
from ..screening.columns import noise_of
from ..selection import Selector
from .pilot import Pilot
from .recording import Recording

_REACH = 6
"""The rows past its dead time that the test looks back."""

_DEGREES, _WORTHWHILE = (1, 2, 3, 5), 0.9
_LEAST_INSIDE = 0.75
_FILTERS = (0, 2, 4)
_SLOWEST_SHARE = 1 / 20
"""Of the record. A plant with a longer time constant cannot be told from a drift."""
_PLAIN = 3
"""The drift, and the response to the inputs, must each be this many times what is left."""
_LEAST_SHARE = 0.01
"""Of the response. A smaller drift does no harm."""
_NOISE_MARGIN = 1.5
_MOST_TREND_IN_AN_INPUT = 0.3


class _Split(NamedTuple):
    """Of an output: a slow part for each row, and the spreads of its response and of the rest."""

    slow: Reals
    response: float
    rest: float


_NO_SPLIT = _Split(np.zeros(1), 0, math.inf)


def without_drift(
    record: Recording, inputs: Sequence[str], outputs: Sequence[str], dead_times: Sequence[int]
) -> Recording:
    """The same record, if it has none."""
    is_whole = not record.breaks[1:].any() and record.inside.mean() >= _LEAST_INSIDE
    if record.drifts or not (inputs and is_whole):
        return record
    pilots = Pilot.for_each(record, inputs, outputs, max(dead_times) + _REACH)
    for name, pilot in zip(outputs, pilots, strict=True):
        if (found := _drift_of(pilot, dead_times)) is not None:
            record = record.less_drift(name, found * record.rows[name].std())
    return record


def _drift_of(pilot: Pilot, dead_times: Sequence[int]) -> Reals | None:
    """For each row of one unbroken record, a polynomial that is zero at its last."""
    count, u = len(pilot.y), pilot.u
    trends = legendre.legvander(np.linspace(-1, 1, count), _DEGREES[-1])
    trend_in_u = trends @ LeastSquares.of(trends, u).solve()
    if np.any(trend_in_u.var(axis=0) > _MOST_TREND_IN_AN_INPUT * u.var(axis=0)):
        return None

    delays = [max(delay - 2, 0) for delay in dead_times]
    split = cache(lambda degree: _split(pilot, delays, trends[:, : degree + 1]))
    drift, response, rest = split(_DEGREES[-1])
    if not (min(drift.std(), response) > _PLAIN * rest and drift.std() > _LEAST_SHARE * response):
        return None
    # A polynomial also takes up some of any misfit, so the split must explain all but the noise.
    if rest > _NOISE_MARGIN * noise_of(pilot.y) + _LEAST_SHARE * response:
        return None
    selector = Selector[int].by(lambda degree: math.log(split(degree).rest + 1e-30))
    drift = split(selector.simplest(_DEGREES, -math.log(_WORTHWHILE))).slow
    return drift - drift[-1]


def _split(pilot: Pilot, delays: Sequence[int], slow_terms: Reals) -> _Split:
    """By the filter that leaves least. The first of `slow_terms` is the constant."""
    best = _NO_SPLIT
    for shift in _FILTERS:
        fit = pilot.fit(_REACH, delays, shift, slow_terms[:, 1:])
        if fit.radius >= 1 - 1 / (_SLOWEST_SHARE * len(pilot.y)):
            return _NO_SPLIT
        # By then the state that the record began in has died away.
        start = max(delays) + math.ceil(5 / (1 - fit.radius))
        response = fit.response(pilot.u)
        unexplained = pilot.y - response
        weights = LeastSquares.of(slow_terms[start:], unexplained[start:, None]).solve()[:, 0]
        slow = slow_terms @ weights
        if (rest := (unexplained - slow)[start:].std()) < best.rest:
            best = _Split(slow, response[start:].std(), rest)
    return best
