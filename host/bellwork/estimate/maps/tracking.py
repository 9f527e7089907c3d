"""The rule, the size and the step for one pass over rows in their own order."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bellwork_hdl.rules import Rls
from bellwork_hdl.rules.rls.formats import FLOOR

from ...driver import Device
from ...models import Rows, StaticMap
from ...models.adaptation import by_least_squares
from ...models.rows import part, row_count
from ..selection import Selector
from .form import MapForm
from .groups import alike_groups
from .task import Task
from .trial import Trial
from .tuning import SMALLEST_SIZE, sizes_below
from .warping import with_warps

_STEPS = [2.0**-n for n in range(7)]
_FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS, _TRIAL_SHARE = 4000, 20_000, 0.005

_SWEEP = 1 / 16
"""The inputs sweep if they usually move by less than this share of their range from row to row."""


def start_of_pass(form: MapForm, rows: Rows, step: float | None, device: str | Device) -> StaticMap:
    """A blank map. Least squares is chosen where the gradient rule would forget along a sweep."""
    spread = part(rows, slice(None, None, math.ceil(row_count(rows) / _FEWEST_TRIAL_ROWS)))
    some = form.blank().shuffled_in_range(spread)
    if row_count(some):
        form = with_warps(Task(some, alike_groups(form, some), form), only_crowded=True).form
    largest = form.blank()
    if by_least_squares(largest.design):
        return _for_least_squares(form, rows)[0]
    largest = largest.adapting(step=step)
    if form.size and step is not None:
        return largest.placed(rows)
    with largest.on(device) as opened:
        descending = _for_descent(replace(form, imposed=largest.design), rows, step, opened)
        exact = replace(form, basis=largest.design.basis.kind(), rule=Rls())
        if form.rule or form.imposed or step is not None or not exact.holds(largest.size):
            return descending
        if not _sweeps(descending, spread):
            return descending
        tracked, kept = _log_errors(descending, spread, opened)
    solved, static = _for_least_squares(exact, rows)
    # If the map itself drifts, no one map does much better than the last that was tracked.
    return solved if static < min((tracked + kept) / 2, kept - math.log(4)) else descending


def _for_descent(form: MapForm, rows: Rows, step: float | None, device: Device) -> StaticMap:
    """By short trials on the device."""

    def candidate(size: int, step: float) -> StaticMap:
        return form.blank(size).placed(rows).with_step(step)

    largest = form.blank().adapting(step=step)
    sizes = [largest.size] if form.size else list(_halvings(largest.size))
    trials = Selector[tuple[int, float]].by(lambda pair: _trial(candidate(*pair), rows, device))
    size, _ = trials.best((other, largest.step) for other in sizes)
    _, step = trials.best((size, other) for other in (_STEPS if step is None else [step]))
    return candidate(*trials.best((other, step) for other in sizes))


def _for_least_squares(form: MapForm, rows: Rows) -> tuple[StaticMap, float]:
    """By cross-validation in float. Gives also the log of the mean squared error, in data units."""
    largest = form.blank()
    form, inside = replace(form, imposed=largest.design), largest.shuffled_in_range(rows)
    if row_count(inside) < 2:
        return largest, math.inf
    count = row_count(inside)
    tikhonov = FLOOR / largest.step / count
    task = Task(inside, np.arange(count), form, smooth=0, solved=True, tikhonov=tikhonov)
    selector = Selector[int].by(lambda size: Trial(task, size).score(0))
    size = selector.best([largest.size, *([] if form.size else sizes_below(largest.size))])
    return form.blank(size).placed(rows), selector.score(size)


def _trial(model: StaticMap, rows: Rows, device: Device) -> float:
    """The summed squared error in codes, if the rows past the trial are like its second half."""
    count = row_count(rows)
    length = min(count, int(np.clip(count * _TRIAL_SHARE, _FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS)))
    samples, outside = model.samples(part(rows, slice(length)), learn=True)
    with model.on(device):
        errors = samples["target"] - device.process(samples)["prediction"]
    squares = (errors.astype(float) ** 2).sum(axis=1) * ~outside
    return squares.sum() + squares[length // 2 :].mean() * (count - length)


def _sweeps(model: StaticMap, rows: Rows) -> bool:
    """Whether any input does."""
    low, high = model.grid_ends
    moves = abs(np.diff(model.positions(model.samples(rows, learn=False)[0]["x"]), axis=0))
    return len(moves) > 0 and bool((np.median(moves, axis=0) < _SWEEP * (high - low)).any())


def _log_errors(model: StaticMap, rows: Rows, device: Device) -> tuple[float, float]:
    """Log mean squares in data units: of a pass, and of the map that it leaves."""
    data, (samples, outside) = model.design.formats.data, model.samples(rows, learn=True)

    def log_error() -> float:
        errors = data.decode(samples["target"] - device.process(samples)["prediction"])
        return float(np.log(np.mean(errors**2 * ~outside[:, None], axis=0) + data.lsb**2).mean())

    with model.on(device):
        tracked = log_error()
        samples["learn"] = 0
        return tracked, log_error()


def _halvings(size: int) -> Iterator[int]:
    yield size
    while (size := size // 2) >= SMALLEST_SIZE:
        yield size
