"""One pass over the data in its own order: each row is predicted, and then learned."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules import Rls, rule_named

from ..driver import Device
from ..estimate.maps.form import MapForm
from ..estimate.maps.tracking import start_of_pass
from ..estimate.screening import Screened, screen_map
from ..models import (
    Data,
    DesignSource,
    LeftOut,
    Model,
    Range,
    Rows,
    Saturation,
    StaticMap,
    Withheld,
    load_model,
)
from ..models.rows import as_rows, checked, concatenated, joined, pieces, select
from ..models.static import MapRanges
from .session import open_session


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
    withheld: Withheld
    left_out: LeftOut


def track(
    x: Data,
    y: Data | None = None,
    *,
    start: Model | str | Path | None = None,
    basis: str | None = None,
    size: int | None = None,
    rule: str | None = None,
    step: float | None = None,
    forget: float | None = None,
    guards: bool = True,
    keep_all: bool = False,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
) -> Tracked:
    """Predict and then learn each row in turn, as `bellwork track` does.

    From zero, `x` holds the inputs and `y` the targets. From the model `start`, the two together
    hold its `learns_from` columns, by name or in that order, and `y` may be left out.

    `step` is for the `rule` "nlms", and `forget` for "rls". Each selects its rule. Without
    `guards`, those of `start` are dropped, and every row is learned. `keep_all` leaves no row
    out for being wild or stuck; one with a NaN always is.
    """
    rows: Rows
    if start is not None:
        if (basis, size, rule, ranges, design) != (None,) * 5:
            raise InputError("start fixes the basis, the size, the rule, the ranges and the design")
        start = load_model(start)
        columns = select(start.learns_from, *([x] if y is None else [x, y]))
        rows, left_out = checked(columns, may_be_empty=True), LeftOut()
    elif y is None:
        raise InputError("give the targets y, or a model to start from")
    else:
        start, screened = start_for(
            x,
            y,
            basis=basis,
            size=size,
            rule=rule,
            step=step,
            forget=forget,
            keep_all=keep_all,
            ranges=ranges,
            design=design,
            device=device,
        )
        rows, left_out = screened.rows, screened.left_out
    with open_session(
        start, step=step, forget=forget, guards=guards, keep_all=keep_all, device=device
    ) as session:
        parts = [session.feed(piece) for piece in pieces(rows)]
        return Tracked(
            session.model(),
            joined([part.prediction for part in parts]),
            joined([part.error for part in parts]),
            concatenated([part.extra for part in parts]),
            session.rmse,
            session.saturation(),
            session.withheld(),
            left_out if left_out.count else session.left_out(),
        )


def blank_map(
    x: Mapping[str, Range],
    y: Mapping[str, Range],
    *,
    basis: str | None = None,
    size: int | None = None,
    rule: str | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
) -> StaticMap:
    """A map of columns with these names and ranges, by default as large as its design.

    It predicts zero, or the middle of a target's range if that does not hold zero.
    """
    return _form(x, y, basis, size, rule).constrained_to(design, device).blank()


def start_for(
    x: Data,
    y: Data,
    *,
    basis: str | None,
    size: int | None,
    rule: str | None,
    step: float | None,
    forget: float | None,
    keep_all: bool,
    ranges: Mapping[str, Range] | None,
    design: DesignSource | None,
    device: str | Device,
    first_row: int = 0,
) -> tuple[StaticMap, Screened]:
    """The blank map that a pass starts from, chosen from the rows, and those rows screened.

    With every range given the rows are not looked at, so that a file and a pipe agree.
    """
    rows, inputs, targets = as_rows(x, y)
    rule = rule or (None if forget is None else Rls.name)
    screen = partial(
        screen_map, rows, inputs, targets, ranges, keep_all=keep_all, first_row=first_row
    )

    def form_for(good: Rows) -> MapForm:
        limits = MapRanges.of(good, inputs, targets, ranges)
        return _form(*limits, basis, size, rule).constrained_to(design, device)

    def chosen(good: Rows) -> StaticMap:
        form = form_for(good)
        largest = form.blank().adapting(step=step, forget=forget)
        form = replace(form, size=largest.size) if design else form
        return start_of_pass(form, good, step, device).adapting(forget=forget)

    if rows.keys() <= (ranges or {}).keys():
        return form_for(rows).blank().adapting(step=step, forget=forget), Screened.unseen(rows)
    start = chosen((screened := screen(local=False)).good_rows)
    # Only in a map that stays the same does a target contradict those of the nearest inputs.
    if start.forget == 1 and (closer := screen()).left_out.count > screened.left_out.count:
        return chosen(closer.good_rows), closer
    return start, screened


def _form(
    x: Mapping[str, Range],
    y: Mapping[str, Range],
    basis: str | None,
    size: int | None,
    rule: str | None,
) -> MapForm:
    ranges = MapRanges(x, {name: _about_zero(*y[name]) for name in y})
    return MapForm(ranges, basis, size, rule_named(rule))


def _about_zero(low: float, high: float) -> Range:
    reach = max(-low, high)
    return (-reach, reach) if low <= 0 <= high and low < high else (low, high)
