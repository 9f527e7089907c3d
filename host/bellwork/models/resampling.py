"""Between rows at uneven times, and the even ones that a model of past rows needs."""

from collections.abc import Collection

import numpy as np
import scipy

from bellwork_hdl.fixed import Flags, Reals

from .model import Predictor
from .plant import Plant
from .rows import Rows, concatenated, matrix, part

_REMEMBERED = 4
"""Even rows, so that a cubic through them carries on into the next piece."""


def resampled(rows: Rows, time: Reals, grid: Reals, dt: float, held: Collection[str]) -> Rows:
    """At the times `grid`. A column that is `held` gives its mean over the `dt` that follows."""
    time, grid = time - time[0], grid - time[0]
    edges = np.append(time, max(time[-1], grid.max(initial=0)) + 2 * dt)

    def mean(values: Reals) -> Reals:
        areas = np.append(0, np.cumsum((values - values[0]) * np.diff(edges)))
        return values[0] + (np.interp(grid + dt, edges, areas) - np.interp(grid, edges, areas)) / dt

    def interpolated(values: Reals) -> Reals:
        if len(values) == 1:
            return values.repeat(len(grid))
        # A spline would swing wide between noisy rows that lie close together.
        return scipy.interpolate.PchipInterpolator(time, values)(grid)

    return {name: (mean if name in held else interpolated)(v) for name, v in rows.items()}


class AtAnyTimes:
    """A plant's free run at its own rate, read off at the times of the rows, piece by piece.

    measured: whether the first piece holds the outputs, as a warm-up.
    """

    def __init__(self, plant: Plant, simulate: Predictor, *, measured: bool) -> None:
        assert plant.dt
        self._plant, self._simulate, self._measured, self._dt = plant, simulate, measured, plant.dt
        self._pending: Rows = {name: np.zeros(0) for name in plant.predicts_from}
        self._origin, self._done = np.nan, 0
        self._last = np.zeros((0, len(plant.outputs)))

    def __call__(self, rows: Rows) -> tuple[Reals, Flags]:
        plant, (measured, self._measured) = self._plant, (self._measured, False)
        known = concatenated([self._pending, rows])
        self._origin = self._origin if self._done else plant.seconds(rows)[0]
        time, at = (plant.seconds(each) - self._origin for each in (known, rows))
        # An even row waits until all of its input is known.
        places = np.arange(self._done, max(int(time[-1] / self._dt), 1))
        outside = np.zeros(len(at), bool)
        if len(places):
            signals = known | {name: rows[name] for name in plant.predicts if measured}
            grid = places * self._dt
            values, beyond = self._simulate(
                resampled(signals, time, grid, self._dt, plant.driven_by)
            )
            outside = np.interp(at, grid, beyond) > 0
            self._last, self._done = (
                np.vstack([self._last[-_REMEMBERED:], values]),
                int(places[-1]) + 1,
            )
        needed = np.searchsorted(time, self._done * self._dt, "right") - 1
        self._pending = part(known, slice(needed, None))
        return matrix(rows, plant.predicts) if measured else self._read(at), outside

    def _read(self, at: Reals) -> Reals:
        if len(self._last) == 1:
            return self._last.repeat(len(at), axis=0)
        places = np.arange(self._done - len(self._last), self._done)
        return scipy.interpolate.CubicSpline(places, self._last)(at / self._dt)
