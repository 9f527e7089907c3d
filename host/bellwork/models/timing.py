"""What time stamps say about a record."""

import re
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Flags, Reals

SHORTEST_STEP = 1e-20
GAP = 1.8
"""A step this many times the usual one means that rows are missing, and not jitter."""

_UNITS = {
    "ps|picosec(ond)?s?": 1e-12,
    "ns|nsecs?|nanos(ec(ond)?s?)?": 1e-9,
    "[uµμ]s|[uµμ]secs?|micros(ec(ond)?s?)?": 1e-6,
    "ms|msecs?|millis(ec(ond)?s?)?": 1e-3,
    "s|sec(ond)?s?": 1.0,
    "min(ute)?s?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86400.0,
}
_EPOCH = 1e9, 3e9
"""Seconds since 1970, from 2001 to 2065."""

_FEWEST_ROUNDED, _ROUNDED_SHARE = 5, 0.02
_MOST_ROUNDING_ERROR = 0.65
"""Half a step, and the error of a line through the stamps."""
_NEIGHBOURS, _LONE = 21, 1.5
"""A step so much longer than those around it is taken for lost rows."""
_STRETCH, _EVEN_RATE, _OFTEN = 32, 0.03, 0.1
"""An even rate seldom strays by more than that share, over so many rows."""
_MOST_LATE = 4
"""Steps by which jitter can move the stamps."""
_VARYING_GAP = 10

_SHORTEST_EXPERIMENT = 10
"""In rows, on average."""


def seconds_in(*labels: str, stamps: ArrayLike = 0.0) -> float:
    """The unit of time that the last word of any label names, as in `time (ms)` or `t_us`.

    Without one it is the second, unless the `stamps` are dates in a finer unit since 1970.
    """
    for label in labels:
        word = ["", *re.findall(r"[^\W_\d]+", label.lower())][-1]
        for pattern, seconds in _UNITS.items():
            if re.fullmatch(pattern, word):
                return seconds
    first = np.fmin.reduce(np.ravel(stamps))
    return next((unit for unit in (1e-3, 1e-6, 1e-9) if _EPOCH[0] < first * unit < _EPOCH[1]), 1.0)


def time_steps(time: Reals, name: str, first_row: int, usual: float, rounding: float) -> Reals:
    """From each row to the next. Time must go forward with no gap, but for its `rounding`."""
    steps = np.diff(time)
    stands = steps < 0 if rounding else steps <= 0
    _refuse_any(stands | (steps > GAP * usual + rounding), steps, name, first_row)
    return steps


class Timeline(NamedTuple):
    """time: the stamps, or where they were rounded, the even times that they stand for.

    rounding: the step that they were rounded to, or 0.
    gaps, restarts: the steps over which rows are missing, and those back to a new experiment.
    longest_step: 0, unless the rate truly varies.
    """

    time: Reals
    dt: float
    rounding: float
    gaps: Flags
    restarts: Flags
    longest_step: float = 0.0


def timeline(time: Reals, name: str, first_row: int, restarts: Flags) -> Timeline:
    """`restarts` flags the steps that are known to lead to another experiment."""
    if (known := ~np.isnan(time)).sum() > 1 and not known.all():
        rows = np.arange(len(time))
        time = scipy.interpolate.make_interp_spline(rows[known], time[known], k=1)(rows)
    steps = np.diff(time)
    backwards = steps < 0
    if backwards.sum() * _SHORTEST_EXPERIMENT > len(time):
        _refuse_any(backwards & ~restarts, steps, name, first_row)
    restarts = restarts | backwards
    usual = np.median(steps[~restarts])
    if rounding := _rounding(steps[~restarts]):
        gaps = ~restarts & (steps > GAP * usual + 1.01 * rounding)
        runs = np.split(time, np.flatnonzero(gaps | restarts) + 1)
        even = np.concatenate([_evened(run) for run in runs])
        # Rows that are lost at random give the same two steps, but stray from a line.
        if abs(even - time).max() < _MOST_ROUNDING_ERROR * rounding:
            dt = float(np.diff(even)[~(gaps | restarts)].mean())
            return Timeline(even, dt, rounding, gaps, restarts)
    _refuse_any((steps == 0) & ~restarts, steps, name, first_row)
    varies = rate_varies(steps[~restarts])
    longest = _VARYING_GAP * np.quantile(steps[~restarts], 0.95) if varies else GAP * usual
    gaps = ~restarts & (steps > longest)
    kept = steps[~(gaps | restarts)]
    return Timeline(time, float(kept.mean()), 0.0, gaps, restarts, float(varies * kept.max()))


def rate_varies(steps: Reals) -> bool:
    """Whether the rate changes. Rows that are lost here and there, or late stamps, do not count."""
    multiples = steps / np.median(steps)
    multiples = multiples[multiples < _LONE * scipy.ndimage.median_filter(multiples, _NEIGHBOURS)]
    behind = np.cumsum(multiples / multiples.mean() - 1)
    drifts = abs(behind[_STRETCH:] - behind[:-_STRETCH]) > _STRETCH * _EVEN_RATE
    is_wild = np.mean(abs(np.log(multiples)) > np.log(GAP)) > _OFTEN
    return bool(np.ptp(behind) > _MOST_LATE and (is_wild or drifts.sum() > _OFTEN * len(steps)))


def _rounding(steps: Reals) -> float:
    """Rounded stamps take two neighbouring multiples of a step, each of them often."""
    if len(steps) < 2 * _FEWEST_ROUNDED:
        return 0.0
    short, long = np.quantile(steps, [_ROUNDED_SHARE, 1 - _ROUNDED_SHARE], method="nearest")
    if (step := long - short) <= long / 100:
        return 0.0
    often = all(np.sum(abs(steps - one) < step / 100) >= _FEWEST_ROUNDED for one in (short, long))
    return float(step) if often and abs(long / step - round(long / step)) < 0.01 else 0.0


def _evened(time: Reals) -> Reals:
    rows = np.arange(len(time))
    return (
        time[0] + np.polyval(np.polyfit(rows, time - time[0], 1), rows) if rows[1:].size else time
    )


def _refuse_any(wrong: Flags, steps: Reals, name: str, first_row: int) -> None:
    if wrong.any():
        step, row = steps[wrong.argmax()], first_row + wrong.argmax() + 1
        fault = "has a gap" if step > 0 else "runs backwards" if step else "stands still"
        raise InputError(
            t"time {fault} at row {row}: column {name!r} moves by {step:.6g} s. "
            t"Choose the {Option('rows')} on one side of it"
        )
