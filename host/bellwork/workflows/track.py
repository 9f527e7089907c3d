"""One pass over the data in its own order: each row is predicted, and then learned."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..estimate.maps.form import MapForm
from ..estimate.maps.tuning import SMALLEST_SIZE
from ..estimate.selection import Selector
from ..models import Data, DesignSource, Model, Range, Rows, Saturation, StaticMap, load_model
from ..models.rows import as_rows, checked, concatenated, joined, part, pieces, row_count, select
from ..models.static import MapRanges
from .session import open_session

_STEPS = [2.0**-n for n in range(7)]
_FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS, _TRIAL_SHARE = 4000, 20_000, 0.005


@dataclass(frozen=True)
class Tracked:
    """A finished pass. Arrays have a row for each row, and a column for each of several outputs.

    prediction: made before the row was learned.
    error: the target less the prediction.
    extra: further columns by name, such as a plant's parameters over time.
    """

    model: Model
    prediction: Reals
    error: Reals
    extra: Mapping[str, Reals]
    rmse: float
    saturation: Saturation


def track(
    x: Data,
    y: Data | None = None,
    *,
    start: Model | str | Path | None = None,
    basis: str | None = None,
    size: int | None = None,
    step: float | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
) -> Tracked:
    """Predict and then learn each row in turn, as `bellwork track` does.

    From zero, `x` holds the inputs and `y` the targets. From the model `start`, the two together
    hold its `learns_from` columns, by name or in that order, and `y` may be left out.
    """
    if start is not None:
        if (basis, size, ranges, design) != (None,) * 4:
            raise InputError("start fixes the basis, the size, the ranges and the design")
        start = load_model(start)
        rows = checked(select(start.learns_from, *([x] if y is None else [x, y])))
    elif y is None:
        raise InputError("give the targets y, or a model to start from")
    else:
        rows, _, _ = as_rows(x, y)
        start = start_for(
            x, y, basis=basis, size=size, step=step, ranges=ranges, design=design, device=device
        )
    with open_session(start, step=step, device=device) as session:
        parts = [session.feed(piece) for piece in pieces(rows)]
        return Tracked(
            session.model(),
            joined([part.prediction for part in parts]),
            joined([part.error for part in parts]),
            concatenated([part.extra for part in parts]),
            session.rmse,
            session.saturation(),
        )


def blank_map(
    x: Mapping[str, Range],
    y: Mapping[str, Range],
    *,
    basis: str | None = None,
    size: int | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
) -> StaticMap:
    """A map of columns with these names and ranges, by default as large as its design.

    It predicts zero, or the middle of a target's range if that does not hold zero.
    """
    form = MapForm(MapRanges(x, {name: _about_zero(*y[name]) for name in y}), basis, size)
    return form.constrained_to(design, device).blank()


def start_for(
    x: Data,
    y: Data,
    *,
    basis: str | None,
    size: int | None,
    step: float | None,
    ranges: Mapping[str, Range] | None,
    design: DesignSource | None,
    device: str | Device,
    first_row: int = 0,
) -> StaticMap:
    """The blank map that a pass starts from, with its size and step chosen by short trials.

    With every range given the rows are not looked at, so that a file and a pipe agree.
    """
    rows, inputs, targets = as_rows(x, y)
    limits = MapRanges.of(rows, inputs, targets, ranges, first_row)
    largest = blank_map(*limits, basis=basis, size=size, design=design, device=device)
    largest = largest if step is None else largest.with_step(step)
    sizes = [largest.size] if size or design else list(_halvings(largest.size))
    steps = _STEPS if step is None else [step]
    if rows.keys() <= (ranges or {}).keys():
        return largest
    if len(sizes) == len(steps) == 1:
        return largest.placed(rows)

    def candidate(size: int, step: float) -> StaticMap:
        return blank_map(*limits, size=size, design=largest.design).placed(rows).with_step(step)

    with largest.on(device) as opened:
        trials = Selector[tuple[int, float]].by(lambda pair: _trial(candidate(*pair), rows, opened))
        size, _ = trials.best((other, largest.step) for other in sizes)
        _, step = trials.best((size, other) for other in steps)
        return candidate(*trials.best((other, step) for other in sizes))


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
    while (size := size // 2) >= SMALLEST_SIZE:
        yield size


def _about_zero(low: float, high: float) -> Range:
    reach = max(-low, high)
    return (-reach, reach) if low <= 0 <= high and low < high else (low, high)
