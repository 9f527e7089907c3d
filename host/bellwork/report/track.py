"""The report of a pass of `track`."""

from collections.abc import Sequence

import numpy as np

from ..models import Model, Saturation, StaticMap
from ..workflows.session import Session
from . import maps, sections
from .page import Page
from .sections import LEARNED, dots
from .trace import Trace

_MOST_PARAMETERS = 24


def describe_pass(
    page: Page,
    trace: Trace,
    session: Session,
    end: Model,
    saturation: Saturation,
    command: Sequence[str],
) -> None:
    start = session.start
    errors = {"RMSE": session.rmse, "RMSE, last 1,000 rows": session.recent_rmse}
    form = (
        {"basis": end.design.basis.kind(), "size": end.size} if isinstance(end, StaticMap) else {}
    )
    last = {"rule": end.design.rule.name, **end.pace, "saturated": saturation.total}
    page.facts({"rows": session.rows, **errors, **form, **last})
    if len(trace.sample_rows):
        _predictions(page, trace)
        rows = "row" if trace.bin_rows == 1 else f"{trace.bin_rows:,} rows"
        caption = f"The error of each prediction, made before its row was learned, by {rows}."
        sections.learning_curve(page, *trace.rms_errors(), "row", caption)
        _extras(page, trace)
        if isinstance(end, StaticMap):
            maps.fit_and_residuals(page, end, trace.sample("data"), "Fit at the end of the pass")
    if (exact := start.float_tracking(trace.head("data"))) is not None:
        targets, gateware = (
            np.column_stack([*trace.head(group).values()])[: len(exact)]
            for group in ("target", "prediction")
        )
        caption = (
            f"The first {len(exact):,} predictions, against the textbook's rule in floating "
            "point with the same basis, step and start."
        )
        sections.against_float(page, start, targets, gateware, exact, caption)
    sections.saturation(page, end, saturation)
    sections.settings(page, end, session.device.name, command)


def _predictions(page: Page, trace: Trace) -> None:
    page.heading("Predictions")
    rows, predictions, errors = trace.sample_rows, trace.sample("prediction"), trace.sample("error")
    shown = "" if len(rows) == trace.rows else f" {len(rows):,} of the rows are shown."
    for name, target in trace.sample("target").items():
        with page.figure(f"{name} and its prediction, in the order of the rows.{shown}", 4) as fig:
            above, below = fig.subplots(2, sharex=True, height_ratios=[2, 1])
            dots(above, rows, target, label="data")
            dots(above, rows, predictions[name], LEARNED, label="prediction")
            above.set_ylabel(name)
            fig.legend(loc="outside upper right", ncols=2, markerscale=2)
            dots(below, rows, errors[name])
            below.set(xlabel="row", ylabel="error")


def _extras(page: Page, trace: Trace) -> None:
    if not (extras := trace.sample("extra")):
        return
    page.heading("Parameters")
    names = list(extras)[:_MOST_PARAMETERS]
    shown = "" if len(names) == len(extras) else f" These are the first {len(names)}."
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    with page.figure(f"The parameters by row, as they were learned.{shown}", 1.7 * rows) as figure:
        for place, name in enumerate(names, 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.plot(trace.sample_rows, extras[name], color=LEARNED, linewidth=1)
            axes.set_title(name, fontsize="medium", loc="right")
