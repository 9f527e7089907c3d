"""Baldi, section 4."""

import numpy as np

from bellwork_hdl.fixed import Reals
from bellwork_sim.reference.bishop import Network, minimise
from bellwork_sim.reference.units import sigmoids

from ..models.rows import rms
from ..report import Page
from .finding import Finding

_STARTS = 10


def sphere(page: Page) -> Finding:
    """On the circle, where the sphere can be drawn."""
    angles = np.linspace(-np.pi, np.pi, 721)
    x, target = np.column_stack([np.cos(angles), np.sin(angles)]), np.exp(np.sin(3 * angles + 1))

    def activity(units: int) -> tuple[Reals, Reals]:
        directions = (np.arange(units) / units - 0.5) * 2 * np.pi
        w = 8 * np.array([np.cos(directions), np.sin(directions)])
        return directions, sigmoids(x, w, np.full(units, -7.0))  # (21)

    counts = [4, 8, 12, 16, 24, 32, 48]
    layers = [activity(units)[1] for units in counts]
    errors = [rms(z @ np.linalg.lstsq(z, target)[0] - target) / np.std(target) for z in layers]
    directions, z = activity(48)
    pattern = z[len(x) // 2]
    peaks = np.sum((pattern > np.roll(pattern, 1)) & (pattern > np.roll(pattern, -1)))

    with page.figure("Sigmoids whose weight vectors cover a circle evenly.") as figure:
        left, right = figure.subplots(1, 2)
        left.plot(directions, pattern, "o-", markersize=3)
        left.set(xlabel="angle between w and x", ylabel="activity")
        right.semilogy(counts, errors, "o-")
        right.set(xlabel="units", ylabel="RMSE over the target's SD")
    return Finding(
        "Sigmoids spread over the sphere (21) give a bell of activity, and output weights alone "
        "then fit a function.",
        bool(peaks == 1 and errors[-1] < 1e-3),
        f"The activity has {peaks} peak. The relative error is {errors[1]:.0e} with {counts[1]} "
        f"units, and {errors[-1]:.0e} with {counts[-1]}.",
    )


def started(units: int, seed: int, steepness: float = 6.0) -> Network:
    """One input in [-1, 1] and one output. Each unit rises at a random place and rate."""
    rng = np.random.default_rng(seed)
    network = Network.layered([1, units, 1], rng)
    w = rng.normal(0, steepness, units)
    network.weights[2:-1, :2] = np.column_stack([w * rng.uniform(-1, 1, units), w])
    return network


def more_units(page: Page) -> Finding:
    x, counts, enough = np.linspace(-1, 1, 48), [2, 3, 4, 5, 6, 8, 12, 16, 32], 0.02
    target = np.sin(2 * np.pi * x)

    def error(units: int, seed: int) -> float:
        return rms(minimise(started(units, seed), x, target, iterations=150)(x)[:, 0] - target)

    errors = np.array([[error(units, seed) for seed in range(_STARTS)] for units in counts])
    solved = np.sum(errors < enough, axis=1)
    caption = f"Two periods of a sine, after 150 quasi-Newton steps from {_STARTS} random starts."
    with page.figure(caption) as figure:
        left, right = figure.subplots(1, 2)
        left.loglog(counts, errors, "o", color="C0", alpha=0.4)
        left.axhline(enough, color="k", linestyle="--")
        left.set(xlabel="hidden units", ylabel="RMSE")
        right.semilogx(counts, solved, "o-")
        right.set(xlabel="hidden units", ylabel=f"starts that reach {enough}")
    tally = ", ".join(f"{n} with {units}" for units, n in zip(counts, solved, strict=True))
    return Finding(
        "With more hidden units, learning goes from impossible to hard to easy.",
        bool(solved[0] == 0 and solved[-1] == _STARTS and len(set(solved)) > 2),
        f"Of {_STARTS} starts, those that reach an RMSE of {enough} number {tally} units.",
    )


def stopping_early(page: Page) -> Finding:
    fine = np.linspace(-1, 1, 200)

    def errors(seed: int) -> tuple[float, float]:
        rng = np.random.default_rng(seed)
        x = rng.permutation(np.linspace(-1, 1, 40))
        y = np.sin(np.pi * x) + rng.normal(0, 0.15, len(x))
        small = minimise(started(3, seed), x, y, iterations=300)
        stages = [started(32, seed)]
        for _ in range(20):
            stages.append(minimise(stages[-1], x[8:], y[8:], method="CG", iterations=5))
        large = min(stages, key=lambda network: network.square_error(x[:8], y[:8])[0])
        return rms(small(fine)[:, 0] - np.sin(np.pi * fine)), rms(
            large(fine)[:, 0] - np.sin(np.pi * fine)
        )

    small, large = np.transpose([errors(seed) for seed in range(2 * _STARTS)])
    with page.figure("A sine at 40 points with noise 0.15. Each dot is one draw.") as figure:
        axes = figure.subplots()
        axes.plot(small, large, "o")
        axes.axline((0.05, 0.05), slope=1, color="k", linestyle="--", label="equal")
        axes.set(xlabel="RMSE of 3 units trained long", ylabel="RMSE of 32 stopped early")
        axes.legend()
    wins = np.sum(large < small)
    return Finding(
        "A large network stopped early generalises better than a minimal one trained long.",
        bool(wins >= 0.75 * len(small)),
        f"It did better in {wins} of {len(small)} draws. The median RMSE against the true curve is "
        f"{np.median(large):.3f} for 32 units, which hold 8 of the 40 rows out, and "
        f"{np.median(small):.3f} for 3.",
    )
