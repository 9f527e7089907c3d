"""Running a model without learning."""

from collections.abc import Iterable, Iterator

from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.fixed import Reals

from .driver import Device
from .models import Data, Model, Rows
from .models.model import Flags
from .models.rows import checked, concatenated, joined, part, pieces, row_count, select
from .saturation import Saturation

WARMUP = 50


def predict(
    model: Model,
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
    always, at_first = columns_read(model, warmup)
    columns = select([*always, *at_first], data)
    rows = checked({name: columns[name] for name in always})
    measured = checked({name: columns[name][:warmup] for name in at_first})
    with model.on(device) as opened:
        answers = list(predictions(model, opened, pieces(rows), measured, order, warmup))
        saturation = Saturation.read(opened, sum(int(outside.sum()) for _, outside in answers))
    saturation.warn()
    return joined([values for values, _ in answers])


def columns_read(model: Model, warmup: int) -> tuple[list[str], list[str]]:
    """Those that are needed in every row, and those that are needed during the warm-up alone."""
    if warmup < 0:
        raise InputError(f"the warm-up is a number of rows, not {warmup}")
    always, at_first = list(model.predicts_from), list(model.warms_up_from)
    # Without an input, only the outputs can say how many rows there are.
    return (always, at_first if warmup else []) if always else (at_first, [])


def predictions(
    model: Model, device: Device, data: Iterable[Rows], measured: Rows, order: int, warmup: int
) -> Iterator[tuple[Reals, Flags]]:
    """Answers piece by piece. `measured` holds the warm-up's columns, if `data` does not."""
    require_between("order", order, 0, 2)
    predictor = model.predictor(device, order, warmup)
    data = iter(data)
    if model.warms_up_from and warmup:
        data = _warm_up_first(data, measured, warmup)
    return map(predictor, data)


def _warm_up_first(data: Iterator[Rows], measured: Rows, warmup: int) -> Iterator[Rows]:
    gathered, count = [], 0
    for piece in data:
        gathered.append(piece)
        if (count := count + row_count(piece)) >= warmup:
            break
    head = concatenated(gathered)
    yield checked(part(head, slice(warmup)) | dict(measured))
    if count > warmup:
        yield part(head, slice(warmup, None))
    yield from data
