"""The report of `identify`."""

from collections.abc import Sequence

import numpy as np

from ..models import StateSpaceModel
from ..workflows.identify import Identified
from . import plant_text, sections
from .page import Page
from .sections import LEARNED, MEASURED, REFERENCE

_MOST_LABELS = 16


def describe_plant(page: Page, result: Identified, command: Sequence[str]) -> None:
    page.facts(
        {
            "rows": len(result.record),
            "free-run RMSE": result.rmse,
            **({"held out": result.held_out.rmse} if result.held_out else {}),
            "least squares": result.least_squares_errors.rmse,
            "stable": "yes" if result.model.stable else "no",
        }
    )
    for warning in result.warnings:
        page.warning(warning[0].upper() + warning[1:])
    page.heading("Model")
    page.code("\n".join(plant_text.structure_lines(result) + plant_text.transfer_lines(result)))
    page.table(*plant_text.parameter_table(result))
    _free_run(page, result)
    if isinstance(result.model, StateSpaceModel):
        _curves(page, result, result.model)
    _convergence(page, result)
    if result.model.driven_by:
        _bode(page, result)
    sections.saturation(page, result.model, result.convergence.saturation)
    sections.settings(page, result.model, result.device, command)


def _free_run(page: Page, result: Identified) -> None:
    page.heading("Free run")
    page.table(*plant_text.error_table(result))
    record = result.record
    rows = record.first_row + np.arange(len(record))
    for name, run in zip(result.model.predicts, result.free_run.T, strict=True):
        measured = np.where(record.inside, record.rows[name], np.nan)
        with page.figure(f"{name}, and the model driven by the inputs alone.", 3.8) as figure:
            above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
            above.plot(rows, measured, color=MEASURED, label="measured", rasterized=True)
            above.plot(rows, run, color=LEARNED, lw=0.8, label="free run", rasterized=True)
            below.plot(rows, measured - run, color=MEASURED, lw=0.6, rasterized=True)
            above.set_ylabel(name)
            below.set(xlabel="row", ylabel="error")
            figure.legend(loc="outside upper right", ncols=2)


def _curves(page: Page, result: Identified, model: StateSpaceModel) -> None:
    assert isinstance(result.least_squares, StateSpaceModel)
    for name in dict.fromkeys([*model.curves, *model.signs]):
        page.heading(f"Curve of {name}")
        measured = result.record.matrix([name])
        values = np.linspace(measured.min(), measured.max(), 400)
        learned, direct = (m.curve(name, values).T for m in (model, result.least_squares))
        with page.figure(f"Each derivative along {name}, with all else at zero.", 3) as figure:
            panels = figure.subplots(1, len(learned), squeeze=False)[0]
            for axes, rate, own, other in zip(panels, model.tracks, learned, direct, strict=True):
                axes.plot(values, own, color=LEARNED, label="learned")
                axes.plot(values, other, "--", color=REFERENCE, label="least squares")
                axes.set(xlabel=name, ylabel=rate)
            panels[0].legend()


def _convergence(page: Page, result: Identified) -> None:
    page.heading("Convergence")
    history, direct = result.convergence, result.least_squares
    paths, ends = result.model.parameters(history.weights), direct.parameters(direct.weights)
    caption = "Each parameter as the device learned it, and below its distance from least squares."
    with page.figure(caption, 5) as figure:
        above, below = figure.subplots(2, sharex=True)
        lines = [above.semilogx(history.samples, path)[0] for path in paths.values()]
        for line, name in zip(lines, paths, strict=True):
            above.axhline(ends[name], color=line.get_color(), ls=":", lw=0.8)
            below.plot(history.samples, abs(paths[name] - ends[name]), color=line.get_color())
        above.set_ylabel("value")
        below.set(xlabel="samples learned", ylabel="distance", yscale="log")
        if len(lines) <= _MOST_LABELS:
            figure.legend(lines, list(paths), loc="outside right upper")


def _bode(page: Page, result: Identified) -> None:
    page.heading("Frequency response")
    model = result.model
    hertz = np.geomspace(1 / len(result.record), 0.4999, 600) / (model.dt or 1)
    learned, direct = model.response(hertz), result.least_squares.response(hertz)
    for column, name in enumerate(model.driven_by):
        with page.figure(f"The linear part, from {name}. Least squares is dashed.", 4.4) as figure:
            gain, phase = figure.subplots(2, sharex=True)
            lines = []
            for row in range(len(model.predicts)):
                for response, style in (learned, f"C{row}-"), (direct, "k--"):
                    values, width = response[:, row, column], 0.6 + (response is learned)
                    lines += gain.loglog(hertz, abs(values), style, lw=width)
                    phase.plot(hertz, np.degrees(np.unwrap(np.angle(values))), style, lw=width)
            gain.set_ylabel("gain")
            gain.legend(lines[::2], list(model.predicts))
            phase.set(xlabel="Hz" if model.dt else "cycles a row", ylabel="phase, degrees")
