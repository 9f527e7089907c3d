"""Bad values that one column shows by itself, by their size or by their order."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from bellwork_hdl.fixed import Flags, Reals

from ...models.terms import stretches
from ..least_squares import LeastSquares

DEVIATIONS = 8
"""A value this many deviations from where it should be is wild."""

_MEDIAN_BEND = 0.6745 * math.sqrt(6)
"""The median size of a second difference of normal noise, in deviations."""

_FEWEST_TO_JUDGE = 8
_FAR_SHARE, _SENTINEL_SHARE = 0.01, 0.45
_SHORTEST_STUCK, _NOISE_ROWS = 10, 24
_SPIKE_WINDOW, _ACTIVITY_WINDOW, _RESPONSE_ROWS = 5, 41, 5


def far_values(values: Reals, factor: float) -> Flags:
    """Those beyond a gap of `factor` times the span of the rest.

    At each end they are at most 1% of the values, or else all one value, as a sentinel is.
    """
    if len(values) < _FEWEST_TO_JUDGE or not _may_have_a_gap(values):
        return np.zeros(len(values), bool)
    ends, counts = np.unique(values, return_counts=True)
    passed = np.cumsum(counts)

    def may_be_far(counts: np.ndarray) -> int:
        """How many distinct values, from this end."""
        few = np.searchsorted(np.cumsum(counts), math.ceil(_FAR_SHARE * passed[-1]), "right")
        return int(few) + bool(few < len(counts) and counts[few] <= _SENTINEL_SHARE * passed[-1])

    def last_tame(outwards: Reals, other_end: float) -> float:
        with np.errstate(over="ignore"):
            spans, gaps = abs(outwards[:-1] - other_end), abs(np.diff(outwards))
            leaps = np.flatnonzero((gaps > factor * spans) & (spans > 0))
        return float(outwards[leaps[0] if len(leaps) else -1])

    low, high = may_be_far(counts), len(ends) - 1 - may_be_far(counts[::-1])
    if low >= high:
        return np.zeros(len(values), bool)
    lowest, highest = last_tame(ends[low::-1], ends[high]), last_tame(ends[high:], ends[low])
    return (values < lowest) | (values > highest)


def stuck_values(values: Reals) -> Flags:
    """The repeats in a run of one value, where the rows next to it are noisy.

    A run at the column's least or greatest value is a sensor that saturates, which is data. So is
    one at the start, where a plant may rest.
    """
    stuck = np.zeros(len(values), bool)
    repeats = np.diff(values, prepend=np.nan) == 0
    if not repeats.any():
        return stuck
    long = scipy.ndimage.binary_opening(repeats, np.ones(_SHORTEST_STUCK))
    step, ends = resolution(values), (values.min(), values.max())
    for run in stretches(long):
        sides = values[: run.start][-_NOISE_ROWS:], values[run.stop :][:_NOISE_ROWS]
        noisy = all(_is_noisy(side, step) for side in sides if len(side) == _NOISE_ROWS)
        stuck[run] = noisy and run.start >= _NOISE_ROWS and values[run.start] not in ends
    return stuck


def spikes(values: Reals, drives: Sequence[Reals]) -> Flags:
    """Leaps of one or two rows that dwarf the motion around them, and that no drive explains."""
    if len(values) < _ACTIVITY_WINDOW:
        return np.zeros(len(values), bool)
    leaps = values - scipy.ndimage.median_filter(values, _SPIKE_WINDOW, mode="mirror")
    changes = abs(np.diff(values, prepend=values[1]))
    activity = scipy.ndimage.percentile_filter(changes, 80, _ACTIVITY_WINDOW, mode="mirror") / 2
    wild = abs(leaps) > DEVIATIONS * np.maximum(activity, max(noise_of(values), resolution(values)))
    # At an end, a row cannot be told from the start of a move.
    wild[:2] = wild[-2:] = False
    if wild.any() and drives:
        moves = [np.diff(drive, prepend=drive[0]) for drive in drives]
        past = np.column_stack([np.roll(m, lag) for m in moves for lag in range(_RESPONSE_ROWS)])
        explained = past @ LeastSquares.of(past, leaps[:, None]).solve()[:, 0]
        wild &= abs(leaps - explained) > abs(leaps) / 2
    return wild


def noise_of(values: Reals) -> float:
    """The deviation of white noise on a smooth signal, from the rows where that does not rest."""
    bends = abs(np.diff(values, 2))
    return float(np.median(bends[bends > 0]) / _MEDIAN_BEND) if bends.any() else 0.0


def resolution(values: Reals) -> float:
    """The least difference between values, or a ten-thousandth of their span if that is more."""
    steps = np.diff(np.unique(values))
    return float(max(steps.min(), steps.sum() / 10_000)) if len(steps) else math.inf


def _may_have_a_gap(values: Reals) -> bool:
    """Of over a third of their span. A few of them can rule that out, without sorting them all."""
    some = np.sort([values.min(), *values[:: len(values) // 256 + 1], values.max()]) / 4
    return bool(np.diff(some).max() > np.ptp(some) / 3)


def _is_noisy(values: Reals, step: float) -> bool:
    """Whether they bend to and fro, and by too much for a quiet sensor to rest on one code."""
    bends = np.diff(values, 2)
    turns = np.mean(bends[1:] * bends[:-1] < 0)
    return bool(turns > 1 / 3 and np.median(abs(bends)) > 3 * step)
