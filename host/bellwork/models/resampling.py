"""Between rows at uneven times, and the even ones that a model of past rows needs."""

from collections.abc import Collection

import numpy as np
import scipy

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Flags, Reals

from .plant import Plant
from .rows import Rows, concatenated, matrix, part, row_count

_AHEAD = 3
"""Even rows, so that a cubic has some at both sides of any time."""

_STILL = 4
"""Codes. Outputs that move less are at rest, and need no longer past."""


def resampled(
    rows: Rows, time: Reals, grid: Reals, dt: float, held: Collection[str]
) -> dict[str, Reals]:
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

    def __init__(self, plant: Plant, *, measured: bool) -> None:
        assert plant.dt
        self._plant, self._measured, self._dt = plant, measured, plant.dt
        self._origin, self._done = np.nan, 0
        self._pending: Rows = {name: np.zeros(0) for name in plant.predicts_from}
        self._even: Rows = {name: np.zeros(0) for name in (*plant.driven_by, *plant.predicts)}

    def __call__(self, rows: Rows) -> tuple[Reals, Flags]:
        plant, (measured, self._measured) = self._plant, (self._measured, False)
        known = concatenated([self._pending, rows])
        self._origin = plant.seconds(rows)[0] if np.isnan(self._origin) else self._origin
        time, at = (plant.seconds(each) - self._origin for each in (known, rows))
        # An even row is final once all of its input is known. Until then the last is taken to hold.
        final = max(int(time[-1] / self._dt), measured)
        grid = np.arange(self._done, final if measured else final + _AHEAD) * self._dt
        new = resampled(rows if measured else known, time, grid, self._dt, plant.driven_by)
        if measured:
            self._require_enough(rows, final)
            even, answer = new, (matrix(rows, plant.predicts), np.zeros(len(at), bool))
        else:
            values, beyond = self._run_on(new)
            even = concatenated(
                [self._even, new | dict(zip(plant.predicts, values.T, strict=True))]
            )
            places = np.arange(-row_count(self._even), len(grid)) + self._done
            spline = scipy.interpolate.CubicSpline(places * self._dt, matrix(even, plant.predicts))
            even, answer = part(even, slice(-_AHEAD)), (spline(at), np.interp(at, grid, beyond) > 0)

        self._even = {name: even[name][-plant.reach - _AHEAD :] for name in self._even}
        needed = max(np.searchsorted(time, final * self._dt, "right") - 1, 0)
        self._done, self._pending = final, part(known, slice(needed, None))
        return answer

    def _run_on(self, inputs: Rows) -> tuple[Reals, Flags]:
        simulate = self._plant.simulator(remembered := row_count(self._even))
        if remembered:
            simulate(self._even)
        return simulate(inputs)

    def _require_enough(self, warm_up: Rows, even_rows: int) -> None:
        plant = self._plant
        moves = any(np.ptp(warm_up[c.name]) > _STILL * c.scale.per_code for c in plant.outputs)
        if moves and even_rows < plant.reach:
            raise InputError(
                t"the warm-up must span {plant.reach * self._dt:.3g} s, which is as far as the "
                t"model looks back; give a larger {Option('warmup')}"
            )
