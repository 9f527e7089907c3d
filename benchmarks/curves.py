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

SHAPES: list[Callable[[Reals, float], Reals]] = [
    lambda x, a: np.sin(2 * np.pi * (0.5 + 3 * a) * x),
    lambda x, a: np.exp((1 + 5 * a) * x),
    lambda x, a: np.tanh((5 + 30 * a) * (x - 0.4)),
    lambda x, a: np.exp(-(((x - 0.6) / (0.04 + 0.2 * a)) ** 2)),
    lambda x, a: 1 / (1 + (5 + 40 * a) * (2 * x - 1) ** 2),
    lambda x, a: np.sqrt(x + 0.1 * a),
    lambda x, a: (x - a) * (x - 0.5) * (x - 0.9),
    lambda x, a: np.exp(-3 * x) * np.cos((10 + 20 * a) * x),
    lambda x, a: abs(x - 0.2 - 0.6 * a),
    lambda x, a: x + 0.3 * a * x**2,
]
"""Of x, and of a parameter. Both are from 0 to 1."""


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


def varied_curve(seed: int) -> tuple[Reals, Reals, Callable[[Reals], Reals]]:
    """x, y and the truth: 20 to 2,000 rows, even or random, with 0.2% to 30% of noise."""
    rng = np.random.default_rng(seed)
    shape, parameter = SHAPES[seed % len(SHAPES)], rng.random()
    count, noise = np.exp(rng.uniform(np.log([20, 0.002]), np.log([2000, 0.3])))
    x = np.linspace(0, 1, int(count)) if rng.random() < 0.5 else np.sort(rng.random(int(count)))
    x = x.round(4)  # The spline fails on rows that all but coincide.
    y = shape(x, parameter)
    return x, y + rng.normal(0, noise * y.std(), len(x)), lambda x: shape(x, parameter)


def over_spline(seed: int, smoother: Smoother) -> float:
    """The RMS error from a varied curve's truth, over that of SciPy's smoothing spline."""
    x, y, truth = varied_curve(seed)
    at = np.linspace(x[0], x[-1], 1000)
    return rms(smoother(x, y, at) - truth(at)) / rms(spline_smoother(x, y, at) - truth(at))


def by_row_number(smoother: Smoother, x: Reals, y: Reals) -> float:
    """The error on five folds. Both end rows are always learned."""
    fold = np.r_[-1, np.arange(1, len(x) - 1) % 5, -1]
    left_out = [fold == n for n in range(5)]
    return rms(np.concatenate([y[out] - smoother(x[~out], y[~out], x[out]) for out in left_out]))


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
    ratios = [over_spline(seed, bellwork_smoother()) for seed in range(50)]
    yield "50 varied curves, over the spline, median", float(np.median(ratios)), 1
    yield "50 varied curves, over the spline, worst", max(ratios), 1.5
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

    y, x = columns(folder, "nist/Thurber.dat", "@1", "@2")
    yield "Thurber, 5-fold RMSE", by_row_number(bellwork_smoother(), x, y), 17
    yield "Thurber, SciPy's smoothing spline", by_row_number(spline_smoother, x, y), None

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
