"""A pass over arrays that are already in memory."""

from collections.abc import Mapping
from pathlib import Path

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError

from ..driver import Device
from ..models import Data, Model, Range, as_rows, load_model
from ..models.rows import checked, concatenated, joined, pieces, select
from .session import Tracked, open_session
from .start import start_for


def track(
    x: Data,
    y: Data | None = None,
    *,
    start: Model | str | Path | None = None,
    basis: str | None = None,
    size: int | None = None,
    step: float | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: str | Path | Design | None = None,
    device: str | Device = "virtual",
) -> Tracked:
    """Predict and then learn each row in turn, as `bellwork track` does.

    From zero, `x` holds the inputs and `y` the targets. From the model `start`, the two together
    hold its `learns_from` columns, by name or in that order, and `y` may be left out.
    """
    if start is not None:
        if (basis, size, ranges, design) != (None,) * 4:
            raise InputError("start fixes the basis, the size, the ranges and the design")
        start = start if isinstance(start, Model) else load_model(start)
        rows = checked(select(start.learns_from, *([x] if y is None else [x, y])))
    elif y is None:
        raise InputError("give the targets y, or a model to start from")
    else:
        rows, inputs, targets = as_rows(x, y)
        start = start_for(
            rows,
            inputs,
            targets,
            ranges=ranges or {},
            basis=basis,
            size=size,
            step=step,
            design=design,
            device=device,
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
