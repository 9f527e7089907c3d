"""Accuracy of `fit` with default settings on the virtual board."""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import make_smoothing_spline

import bellwork
from bellwork.models.rows import rms
from bellwork_hdl.fixed import Reals

Figure = tuple[str, float, float | None]
"""What was measured, its value, and the most that it should be."""

Smoother = Callable[[Reals, Reals, Reals], Reals]
"""From x and y to predictions at other x."""

SMOOTH_MAPS: dict[str, list[Callable[[Reals], Reals]]] = {
    "sin 2πx": [
        lambda x, n=n: (2 * np.pi) ** n * np.sin(2 * np.pi * x + n * np.pi / 2) for n in range(3)
    ],
    "exp x": [np.exp] * 3,
}
"""Each with its first and second derivative."""


def columns(folder: Path, file: str, *names: str) -> Reals:
    return bellwork.read_table(folder / "curves" / file, names).matrix(names).T


def bellwork_smoother(**options: Any) -> Smoother:
    def smoother(x: Reals, y: Reals, at: Reals) -> Reals:
        # A row left out may lie past the range of the others. Its error counts all the same.
        with warnings.catch_warnings(action="ignore", category=bellwork.SaturationWarning):
            return bellwork.predict(bellwork.fit(x, y, **options).model, at)

    return smoother


def spline_smoother(x: Reals, y: Reals, at: Reals) -> Reals:
    knots, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    return make_smoothing_spline(knots, np.bincount(which, y) / counts, counts)(at)


def cross_validated(smoother: Smoother, x: Reals, y: Reals, folds: int) -> float:
    fold = np.random.default_rng(0).permutation(len(x)) % folds
    left_out = [fold == n for n in range(folds)]
    return rms(np.concatenate([y[out] - smoother(x[~out], y[~out], x[out]) for out in left_out]))


def noisy_sine_error(smoother: Smoother, draws: int = 20) -> float:
    """The median RMSE against the true curve, inside the range of 40 points with noise 0.15."""
    errors = []
    for rng in map(np.random.default_rng, range(draws)):
        x = rng.uniform(0, 1, 40)
        y = np.sin(2 * np.pi * x) + rng.normal(0, 0.15, len(x))
        at = np.linspace(x.min(), x.max(), 200)
        errors.append(rms(smoother(x, y, at) - np.sin(2 * np.pi * at)))
    return float(np.median(errors))


def derivative_errors(name: str, rows: int = 200, **options: Any) -> list[float]:
    """The largest errors of both derivatives over [0.1, 0.9], as shares of their peaks there."""
    function, *derivatives = SMOOTH_MAPS[name]
    x, at = np.linspace(0, 1, rows), np.linspace(0.1, 0.9, 801)
    model = bellwork.fit(x, function(x), **options).model
    return [
        abs(bellwork.predict(model, at, order=order) - exact(at)).max() / abs(exact(at)).max()
        for order, exact in enumerate(derivatives, start=1)
    ]


def simulated_figures() -> Iterator[Figure]:
    yield "Noisy sine, median RMSE", noisy_sine_error(bellwork_smoother()), 0.075
    yield "Noisy sine, SciPy's smoothing spline", noisy_sine_error(spline_smoother), None
    smoothed, rough = (noisy_sine_error(bellwork_smoother(size=32, smooth=s)) for s in ("auto", 0))
    yield "Noisy sine, 32 centres, smoothed over unsmoothed", smoothed / rough, 0.6
    for name in SMOOTH_MAPS:
        first, second = derivative_errors(name)
        yield f"{name}, first derivative, % of its peak", 100 * first, 1
        yield f"{name}, second derivative, % of its peak", 100 * second, 5


def measured_figures(folder: Path) -> Iterator[Figure]:
    y, x = columns(folder, "nist/Hahn1.dat", "@1", "@2")
    started = time.perf_counter()
    yield "Hahn1, RMSE", bellwork.fit(x, y).rmse, 0.085
    yield "Hahn1, seconds", time.perf_counter() - started, 10
    yield "Hahn1, 10-fold RMSE", cross_validated(bellwork_smoother(), x, y, 10), 0.095

    x, y = columns(folder, "mcycle.csv", "times", "accel")
    ours, spline = (cross_validated(s, x, y, 10) for s in (bellwork_smoother(), spline_smoother))
    yield "mcycle, 10-fold RMSE", ours, None
    yield "mcycle, over that of SciPy's smoothing spline", ours / spline, 1.03

    y, x = columns(folder, "nist/Eckerle4.dat", "@1", "@2")
    yield "Eckerle4, RMSE", bellwork.fit(x, y).rmse, 0.01
    yield "Eckerle4, leaving one out", cross_validated(bellwork_smoother(), x, y, len(x)), 0.02

    heights = columns(folder, "volcano.csv", *(f"@{n + 1}" for n in range(61))).T
    places = np.indices(heights.shape).reshape(2, -1).T.astype(float)
    known, rest = np.split(np.random.default_rng(0).permutation(heights.size), [4000])
    started = time.perf_counter()
    guesses = bellwork_smoother()(places[known], heights.flat[known], places[rest])
    yield "Volcano from 4,000 points, RMSE on the rest, m", rms(guesses - heights.flat[rest]), 0.9
    yield "Volcano, seconds", time.perf_counter() - started, 60


def markdown(figures: list[Figure]) -> str:
    lines = ["| Figure | Value | Goal | Met |", "|---|---|---|---|"]
    for name, value, goal in figures:
        verdict = "| |" if goal is None else f"{goal:g} | {'yes' if value <= goal else 'no'} |"
        lines.append(f"| {name} | {value:.3g} | {verdict}")
    return "\n".join(lines)


def table() -> str:
    """Markdown. Measured data is read from the folder that BELLWORK_DATA names."""
    figures = list(simulated_figures())
    folder = os.environ.get("BELLWORK_DATA")
    figures += measured_figures(Path(folder)) if folder else []
    lines = [markdown(figures)]
    if not folder:
        lines += ["", "Measured data was skipped, as BELLWORK_DATA is not set."]
    return "\n".join(lines)
