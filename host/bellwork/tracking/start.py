"""The blank map that a pass starts from, with its size and step chosen by short trials."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from bellwork_hdl.design import Design

from ..driver import Device
from ..models import Range, Rows
from ..models.bases import map_basis_of
from ..models.choice import choose_design
from ..models.kinds.static import StaticMap, map_ranges
from ..models.rows import part, row_count

_STEPS = [2.0**-n for n in range(7)]
_SMALLEST_SIZE = 4
_FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS, _TRIAL_SHARE = 4000, 20_000, 0.005


def blank_map(
    x: Mapping[str, Range],
    y: Mapping[str, Range],
    *,
    basis: str | None = None,
    size: int | None = None,
    design: str | Path | Design | None = None,
    device: str | Device = "virtual",
) -> StaticMap:
    """A map of columns with these names and ranges, by default as large as its design.

    It predicts zero, or the middle of a target's range if that does not hold zero.
    """
    chosen = choose_design(len(x), len(y), basis=basis, size=size, design=design, device=device)
    size = map_basis_of(chosen).capacity(chosen) if size is None else size
    return StaticMap.blank(chosen, size, x, {name: _about_zero(*y[name]) for name in y})


def start_for(
    rows: Rows,
    x: Sequence[str],
    y: Sequence[str],
    *,
    ranges: Mapping[str, Range],
    basis: str | None,
    size: int | None,
    step: float | None,
    design: str | Path | Design | None,
    device: str | Device,
    first_row: int = 0,
) -> StaticMap:
    """With every range given the rows are not looked at, so that a file and a pipe agree."""
    limits = map_ranges(rows, x, y, ranges, first_row)
    largest = blank_map(*limits, basis=basis, size=size, design=design, device=device)
    largest = largest if step is None else largest.with_step(step)
    sizes = [largest.size] if size or design else list(_halvings(largest.size))
    steps = _STEPS if step is None else [step]
    if {*x, *y} <= ranges.keys():
        return largest
    if len(sizes) == len(steps) == 1:
        return largest.placed(rows)

    def candidate(size: int, step: float) -> StaticMap:
        return blank_map(*limits, size=size, design=largest.design).placed(rows).with_step(step)

    with largest.on(device) as opened:

        @cache
        def cost(size: int, step: float) -> float:
            return _trial(candidate(size, step), rows, opened)

        size = min(sizes, key=lambda size: cost(size, largest.step))
        step = min(steps, key=lambda step: cost(size, step))
        return candidate(min(sizes, key=lambda size: cost(size, step)), step)


def _trial(model: StaticMap, rows: Rows, device: Device) -> float:
    """The summed squared error in codes, if the rows past the trial are like its second half."""
    count = row_count(rows)
    length = min(count, int(np.clip(count * _TRIAL_SHARE, _FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS)))
    samples, outside = model.samples(part(rows, slice(length)), learn=True)
    with model.on(device):
        errors = samples["target"] - device.process(samples)["prediction"]
    squares = (errors.astype(float) ** 2).sum(axis=1) * ~outside
    return squares.sum() + squares[length // 2 :].mean() * (count - length)


def _halvings(size: int) -> Iterator[int]:
    yield size
    while (size := size // 2) >= _SMALLEST_SIZE:
        yield size


def _about_zero(low: float, high: float) -> Range:
    reach = max(-low, high)
    return (-reach, reach) if low <= 0 <= high and low < high else (low, high)
