"""Parts of a report that suit any kind of model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import ArrayLike

from bellwork_hdl.fixed import Reals

from ..models import Model, Saturation
from ..models.rows import rms
from .page import Page

MEASURED, LEARNED, REFERENCE = "#66758a", "#d1495b", "#00798c"
"""Colours."""

_DEVICES = {
    "virtual": "the virtual board, which simulates the compiled gateware",
    "model": "the bit-exact numpy model of the gateware",
}


def dots(axes: Any, x: ArrayLike, y: ArrayLike, colour: str = MEASURED, **style: Any) -> None:
    """Points that grow smaller and fainter as they grow many."""
    crowding = np.log10(np.size(x) + 1)
    size, alpha = np.interp(crowding, [1.5, 4], [7, 2.5]), np.interp(crowding, [2, 4], [0.9, 0.45])
    axes.plot(x, y, ".", color=colour, ms=size, mew=0, alpha=alpha, rasterized=True, **style)


def learning_curve(
    page: Page, at: ArrayLike, curves: Mapping[str, ArrayLike], unit: str, caption: str
) -> None:
    """RMS errors, by name, against the row or the pass that `unit` names."""
    page.heading("Learning curve")
    with page.figure(caption, 2.8) as figure:
        axes = figure.subplots()
        lines = [
            axes.plot(at, curve, marker="." * (np.size(at) < 50))[0] for curve in curves.values()
        ]
        lines[0].set_color(LEARNED)
        if any(np.asarray(curve).max() > 0 for curve in curves.values()):
            axes.set_yscale("log", nonpositive="mask")
        axes.set(xlabel=unit, ylabel="RMS error")
        axes.legend(lines, list(curves))


def against_float(
    page: Page, model: Model, targets: Reals, gateware: Reals, exact: Reals, caption: str
) -> None:
    """What fixed point costs. Arrays are [row, output]; `caption` says what `exact` is."""
    page.heading("Gateware against float")
    gap = gateware - exact
    page.table(
        ["target", "gateware RMSE", "float RMSE", "RMS difference", "largest difference"],
        zip(
            model.tracks,
            rms(targets - gateware, 0),
            rms(targets - exact, 0),
            rms(gap, 0),
            abs(gap).max(axis=0),
            strict=True,
        ),
    )
    with page.figure(caption, 0.8 + 1.6 * gap.shape[1]) as figure:
        panels = figure.subplots(gap.shape[1], sharex=True, squeeze=False)[:, 0]
        for axes, name, values in zip(panels, model.tracks, gap.T, strict=True):
            dots(axes, np.arange(len(values)), values, REFERENCE)
            axes.set_ylabel(f"{name}\ngateware − float")
        panels[-1].set_xlabel("row")


def saturation(page: Page, model: Model, counts: Saturation) -> None:
    page.heading("Saturation")
    for warning in counts.warnings():
        page.warning(warning.capitalize())
    if not counts.total:
        page.text("No row was out of range, and no prediction, error or weight was clipped.")
    if (weights := model.preset.weights) is not None:
        share = abs(weights).max() / -model.design.formats.weight.min
        page.text(f"The largest weight is at {share:.1%} of its limit.")
    page.table(
        ["column", "range from", "to", "one code"],
        (
            (column.name, f"{scale.low:.12g}", f"{scale.high:.12g}", scale.per_code)
            for column in (*model.inputs, *model.outputs)
            for scale in [column.scale]
        ),
    )


def settings(page: Page, model: Model, device: str, command: Sequence[str]) -> None:
    """`command` should spell out whatever was chosen from the data."""
    page.heading("Settings")
    where = _DEVICES.get(device, f"the board on {device}")
    page.text(f"This ran on {where}. To repeat it:")
    page.command(command)
    page.text("The design:")
    page.code(tomli_w.dumps(model.design.to_dict()))
