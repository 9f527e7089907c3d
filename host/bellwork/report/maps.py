"""Pictures of a static map beside its data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bellwork_hdl.fixed import Reals

from ..models import Rows, StaticMap
from ..models.rows import part, row_count
from .page import Page
from .sections import LEARNED, dots

MOST_POINTS = 5000
_CURVE_POINTS, _SURFACE_POINTS = 1024, 56
_BAND_POINTS, _BAND_DEVIATIONS = 256, 1.96

Evaluate = Callable[[Rows], Reals]


def fit_and_residuals(
    page: Page,
    model: StaticMap,
    rows: Rows,
    heading: str = "Fit",
    deviations: Evaluate | None = None,
) -> None:
    """The map as the gateware computes it, against the rows that lie within its range.

    `deviations` gives a curve's standard error, for its confidence band.
    """
    count = row_count(rows)
    rows = part(rows, np.sort(np.random.default_rng(0).permutation(count)[:MOST_POINTS]))
    rows = part(rows, model.samples(rows, learn=True)[0]["learn"].astype(bool))
    if not row_count(rows):
        return
    with model.on("model") as device:
        predictor = model.predictor(device)

        def evaluate(points: Rows) -> Reals:
            return predictor(points)[0]

        page.heading(heading)
        if row_count(rows) < count:
            page.text(f"The plots show {row_count(rows):,} of the rows, all within the range.")
        fitted = evaluate(rows)
        if len(model.inputs) == 1:
            _curves(page, model, rows, evaluate, deviations)
        else:
            (_surfaces if len(model.inputs) == 2 else _slices)(page, model, rows, evaluate)
    page.heading("Residuals")
    for target, values in zip(model.predicts, fitted.T, strict=True):
        _residuals(page, model, rows, target, rows[target] - values)


def _sweep(model: StaticMap, points: int) -> dict[str, Reals]:
    along = np.linspace(*model.grid_ends, points)
    return model.inputs_at(np.tile(along[:, None], len(model.inputs)))


def _label_input(axes: Any, model: StaticMap, x: str) -> None:
    """A warped input gets a logarithmic axis, if its range allows."""
    axes.set_xlabel(x)
    if (warp := model.warps.get(x)) and model.ranges[x][0] > 0 and warp.origin < 2 * warp.knee:
        axes.set_xscale("log")


def _curves(
    page: Page, model: StaticMap, rows: Rows, evaluate: Evaluate, deviations: Evaluate | None
) -> None:
    sweep, few = _sweep(model, max(_CURVE_POINTS, 4 * model.size)), _sweep(model, _BAND_POINTS)
    (x,), curves = sweep, evaluate(sweep)
    band = np.zeros(0) if deviations is None else _BAND_DEVIATIONS * deviations(few)
    for output, (target, curve) in enumerate(zip(model.predicts, curves.T, strict=True)):
        with page.figure(
            f"{target} against {x}{', with a 95% confidence band' * bool(band.size)}."
        ) as figure:
            axes = figure.subplots()
            dots(axes, rows[x], rows[target], label="data")
            axes.plot(sweep[x], curve, color=LEARNED, label="learned")
            if band.size:
                half, shown = np.interp(sweep[x], few[x], band[:, output]), axes.get_ylim()
                style = {"color": LEARNED, "alpha": 0.2, "lw": 0}
                axes.fill_between(sweep[x], curve - half, curve + half, **style)
                # In a gap the band may be far wider than the data.
                axes.set_ylim(np.clip(axes.get_ylim(), *(shown + np.ptp(shown) * np.r_[-0.5, 0.5])))
            _label_input(axes, model, x)
            axes.set_ylabel(target)
            axes.legend()


def _surfaces(page: Page, model: StaticMap, rows: Rows, evaluate: Evaluate) -> None:
    sweep = _sweep(model, _SURFACE_POINTS)
    first, second = sweep
    grid = np.meshgrid(*sweep.values())
    heights = evaluate({name: axis.ravel() for name, axis in zip(sweep, grid, strict=True)})
    for target, flat in zip(model.predicts, heights.T, strict=True):
        height = flat.reshape(grid[0].shape)
        with page.figure(f"{target} as learned. Dots mark where there is data.", 4.2) as figure:
            solid = figure.add_subplot(1, 2, 1, projection="3d")
            solid.plot_surface(*grid, height, cmap="viridis", rstride=1, cstride=1, rasterized=True)
            solid.set(xlabel=first, ylabel=second)
            solid.locator_params(nbins=4)
            solid.set_box_aspect(None, zoom=0.92)
            plan = figure.add_subplot(1, 2, 2)
            figure.colorbar(plan.contourf(*grid, height, 16), label=target)
            plan.plot(rows[first], rows[second], "w.", ms=2, mew=0, alpha=0.6, rasterized=True)
            plan.set(xlabel=first, ylabel=second)


def _slices(page: Page, model: StaticMap, rows: Rows, evaluate: Evaluate) -> None:
    sweep = _sweep(model, _CURVE_POINTS // 4)
    held = {x: np.full_like(sweep[x], np.median(rows[x])) for x in sweep}
    curves = {x: evaluate(held | {x: sweep[x]}) for x in sweep}
    for output, target in enumerate(model.predicts):
        caption = f"{target} as learned along each input, with the others at their medians."
        with page.figure(caption, 3) as figure:
            panels = figure.subplots(1, len(sweep), sharey=True)
            for axes, x in zip(panels, sweep, strict=True):
                dots(axes, rows[x], rows[target])
                axes.plot(sweep[x], curves[x][:, output], color=LEARNED)
                _label_input(axes, model, x)
            panels[0].set_ylabel(target)


def _residuals(page: Page, model: StaticMap, rows: Rows, target: str, residuals: Reals) -> None:
    inputs = model.predicts_from
    with page.figure(f"Measured {target} less learned {target}.", 2.6) as figure:
        widths = [4 / len(inputs)] * len(inputs) + [0.7]
        panels: Any = figure.subplots(1, len(widths), sharey=True, width_ratios=widths)
        for axes, x in zip(panels, inputs, strict=False):
            dots(axes, rows[x], residuals)
            axes.axhline(0, color=LEARNED, linewidth=0.8)
            _label_input(axes, model, x)
        panels[0].set_ylabel("residual")
        bins = min(40, 3 + int(len(residuals) ** 0.5))
        panels[-1].hist(residuals, bins, orientation="horizontal", color="#aab4c2")
        panels[-1].set_xlabel("rows")
