"""Accuracy of the network and of the fixed units, with default settings on the virtual board."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bellwork
from bellwork.models.rows import rms
from bellwork_hdl.fixed import Reals

from .curves import (
    Figure,
    bellwork_smoother,
    columns,
    derivative_errors,
    markdown,
    noisy_sine_error,
)

BASES = ("network", "sigmoid", "uneven")


def smoothing_figures() -> Iterator[Figure]:
    def error(**options: object) -> float:
        return noisy_sine_error(bellwork_smoother(basis="network", **options))

    yield "Network, noisy sine, median RMSE", error(), 0.075
    # Each of 32 units starts steep enough to rise within a fifteenth of the range.
    yield "Network of 32 steep units, smoothed", (smoothed := error(size=32)), None
    yield "Network of 32 steep units, unsmoothed", (rough := error(size=32, smooth=0)), None
    yield "Network of 32 steep units, smoothed over unsmoothed", smoothed / rough, 0.8


def hill(x: Reals) -> Reals:
    return np.sin(2 * x[:, 0]) * np.cos(2 * x[:, 1]) + np.exp(-8 * np.sum((x - 0.3) ** 2, axis=1))


def basis_figures(basis: str, folder: str) -> Iterator[Figure]:
    for name in ("Hahn1", "Eckerle4") if folder else ():
        y, x = columns(Path(folder), f"nist/{name}.dat", "@1", "@2")
        started = time.process_time()
        yield (
            f"{basis}, {name}, RMSE",
            bellwork.fit(x, y, basis=basis).rmse,
            None,
        )
        yield f"{basis}, {name}, CPU seconds", time.process_time() - started, None

    x, at = np.split(np.random.default_rng(0).uniform(-1, 1, (1500, 2)), [500])
    guesses = bellwork_smoother(basis=basis)(x, hill(x), 0.95 * at)
    yield (
        f"{basis}, a surface from 500 points, RMSE elsewhere",
        rms(guesses - hill(0.95 * at)),
        None,
    )
    for order, error in enumerate(derivative_errors("sin 2πx", basis=basis), start=1):
        yield f"{basis}, sin 2πx, derivative {order}, % of its peak", 100 * error, None


def table() -> str:
    """Markdown. Measured data is read from the folder that BELLWORK_DATA names."""
    folder = os.environ.get("BELLWORK_DATA", "")
    by_basis = (figure for basis in BASES for figure in basis_figures(basis, folder))
    return markdown([*smoothing_figures(), *by_basis])
