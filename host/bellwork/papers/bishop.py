"""Bishop, sections I and IV."""

import time
import timeit

import numpy as np

from bellwork_sim.reference.bishop import Network, minimise

from ..models.rows import rms
from ..report import Page
from .finding import Finding
from .sigmoids import started

_DRAWS = 6
_PATTERNS = 256


def smoothing(page: Page) -> Finding:
    """λ is for an input in [0, 1], and the network's input spans twice that."""
    lambdas = [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3]
    errors, curves = np.zeros((len(lambdas), _DRAWS)), []
    for draw in range(_DRAWS):
        rng = np.random.default_rng(draw)
        x = rng.uniform(-1, 1, 40)
        y = np.sin(np.pi * x) + rng.normal(0, 0.15, len(x))
        fine, start = np.linspace(x.min(), x.max(), 200), started(16, draw, 12)
        trained = (minimise(start, x, y, iterations=200, smoothing=16 * each) for each in lambdas)
        curves = [network(fine)[:, 0] for network in trained]
        errors[:, draw] = [rms(curve - np.sin(np.pi * fine)) for curve in curves]
    medians = np.median(errors, axis=1)
    best = int(medians.argmin())

    with page.figure(
        "Sixteen units on 40 noisy points, with curvature taken at the data."
    ) as figure:
        left, right = figure.subplots(1, 2)
        left.plot(x, y, "k.")
        for index in (0, best):
            left.plot(fine, curves[index], label=f"λ = {lambdas[index]:g}")
        left.set(xlabel="x", ylim=(-1.6, 1.6))
        right.semilogx(lambdas[1:], medians[1:], "o-", color="C1")
        right.axhline(medians[0], label="λ = 0")
        right.set(xlabel="λ", ylabel=f"RMSE against the sine, median of {_DRAWS}")
        left.legend()
        right.legend()
    return Finding(
        "The curvature term (3) improves interpolation from few data, at a best λ.",
        0 < best < len(lambdas) - 1,
        f"The median RMSE is {medians[0]:.3f} without it, {medians[best]:.3f} at "
        f"λ = {lambdas[best]:g}, and {medians[-1]:.3f} at λ = {lambdas[-1]:g}.",
    )


def cost(page: Page) -> Finding:
    rng = np.random.default_rng(0)

    def ratio(inputs: int, outputs: int) -> float:
        """For each pattern. Arrays keep their size, so that the cache does not take part."""
        network = Network.layered([inputs, 48, 48, outputs], rng)
        x, y = rng.normal(size=(_PATTERNS, inputs)), rng.normal(size=(_PATTERNS, outputs))
        few = x[: _PATTERNS // inputs]
        curvature, plain = (
            min(timeit.repeat(job, timer=time.process_time, number=20, repeat=5))
            for job in (lambda: network.curvature_error(few), lambda: network.square_error(x, y))
        )
        return (curvature / len(few)) / (plain / len(x))

    counts = [1, 2, 4, 8, 16]
    by_inputs, by_outputs = [ratio(n, 1) for n in counts], [ratio(1, n) for n in counts]
    powers = [np.polyfit(np.log(counts), np.log(each), 1)[0] for each in (by_inputs, by_outputs)]
    with page.figure("CPU time in numpy, with two hidden layers of 48 units.") as figure:
        axes = figure.subplots()
        axes.loglog(counts, by_inputs, "o-", label="L inputs, 1 output")
        axes.loglog(counts, by_outputs, "o-", label="1 input, N outputs")
        axes.set(xlabel="L or N", ylabel="curvature gradient over plain gradient")
        axes.legend()
    return Finding(
        "The extra work of the curvature gradient grows like the number of inputs L, and not with "
        "the outputs N.",
        (round(powers[0]), round(powers[1])) == (1, 0),
        f"It takes {by_inputs[0]:.0f} times as long as the plain gradient with 1 input and "
        f"{by_inputs[-1]:.0f} times with {counts[-1]}: a growth of L^{powers[0]:.1f}, against "
        f"N^{powers[1]:z.1f}.",
    )
