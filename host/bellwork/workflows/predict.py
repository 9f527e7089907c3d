"""Running a model without learning."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import cast

import numpy as np

from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..models import Data, Model, Rows, Saturation, load_model
from ..models.rows import checked, concatenated, joined, part, pieces, row_count, select

WARMUP = 50


def predict(
    model: Model | str | Path,
    data: Data,
    *,
    order: int = 0,
    warmup: int = WARMUP,
    device: str | Device = "virtual",
) -> Reals:
    """The model's outputs, or their derivatives of this `order`, as `bellwork predict` gives them.

    `data` holds the model's `predicts_from` columns and then its `warms_up_from` columns, by name
    or in that order. The result has a row for each row, and a column for each of several outputs.
    Rows outside the model's range raise a `SaturationWarning`.
    """
    model = load_model(model)
    always, at_first = columns_read(model, warmup)
    columns = select([*always, *at_first], data)
    rows = checked({name: columns[name] for name in always}, may_be_empty=not model.predicts_from)
    measured = checked({name: columns[name][:warmup] for name in at_first})
    with open_prediction(model, device, order, warmup) as run:
        answers = list(run.answers(pieces(rows), measured))
        run.saturation().warn()
    return joined(answers)


def columns_read(model: Model, warmup: int) -> tuple[list[str], list[str]]:
    """Those that are needed in every row, and those that are needed during the warm-up alone."""
    if warmup < 0:
        raise InputError(f"the warm-up is a number of rows, not {warmup}")
    always, at_first = list(model.predicts_from), list(model.warms_up_from)
    # Without an input, only the outputs can say how many rows there are.
    return (always, at_first if warmup else []) if always else (at_first, [])


class Prediction:
    """A model that predicts on a device, or on the host if there is none."""

    def __init__(self, model: Model, device: Device | None, order: int, warmup: int) -> None:
        self.where = device.name if device else "host"
        self.rows = 0
        self._out_of_range = 0
        self._device = device
        self._warmup = warmup if model.warms_up_from else 0
        self._targets = () if order else model.predicts
        self._norms, self._scored = np.zeros(len(self._targets)), np.zeros(len(self._targets))
        self._warms_up_from = [*model.predicts_from, *model.warms_up_from]
        self._predictor = model.predictor(cast(Device, device), order, warmup)

    def answers(self, data: Iterable[Rows], measured: Rows) -> Iterator[Reals]:
        """Piece by piece. `measured` holds the warm-up's columns, if `data` does not."""
        if self._warmup:
            data = _warm_up_first(iter(data), measured, self._warmup, self._warms_up_from)
        for rows in data:
            values, outside = self._predictor(rows)
            self._score(rows, values)
            self.rows += len(values)
            self._out_of_range += int(outside.sum())
            yield values

    @property
    def rmse_by_output(self) -> dict[str, float]:
        """After any warm-up, for the targets that the rows held."""
        errors = zip(self._targets, self._norms, self._scored, strict=True)
        return {name: norm / count**0.5 for name, norm, count in errors if count}

    def _score(self, rows: Rows, values: Reals) -> None:
        scored = slice(max(self._warmup - self.rows, 0), None)
        for output, name in enumerate(self._targets):
            if name in rows:
                known = np.isfinite(targets := rows[name][scored])
                errors = (targets - values[scored, output])[known]
                self._norms[output] = np.hypot.reduce(errors, initial=self._norms[output])
                self._scored[output] += len(errors)

    def saturation(self) -> Saturation:
        outside = self._out_of_range
        return Saturation.read(self._device, outside) if self._device else Saturation(outside)


@contextmanager
def open_prediction(
    model: Model, device: str | Device, order: int, warmup: int
) -> Iterator[Prediction]:
    require_between("order", order, 0, 2)
    with model.on(device) if model.predicts_on_device else nullcontext() as opened:
        yield Prediction(model, opened, order, warmup)


def _warm_up_first(
    data: Iterator[Rows], measured: Rows, warmup: int, names: Sequence[str]
) -> Iterator[Rows]:
    gathered, count = [], 0
    for piece in data:
        gathered.append(piece)
        if (count := count + row_count(piece)) >= warmup:
            break
    head = concatenated(gathered)
    first = part(head, slice(warmup)) | dict(measured)
    yield checked({name: first[name] for name in names})
    if count > warmup:
        yield part(head, slice(warmup, None))
    yield from data
