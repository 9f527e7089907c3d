"""Baldi, section 3."""

import numpy as np
from scipy import ndimage

from bellwork_sim.reference.arrays import gaussian
from bellwork_sim.reference.baldi import entropy, temperature, undiffused

from ..report import Page
from .finding import Finding


def diffusion(page: Page) -> Finding:
    """The array is compared with the heat equation (12), stepped by finite differences."""
    centres, heat = np.arange(-4, 5), np.random.default_rng(0).dirichlet(np.ones(9))
    x, dx = np.linspace(-14, 14, 1401, retstep=True)
    dt, times = dx**2 / 6, np.geomspace(0.03, 2, 12)
    arrays = np.array([temperature(x, time, centres, heat) for time in times])
    stepped = [arrays[0]]
    for count in np.diff(np.rint((times - times[0]) / dt)).astype(int):
        u = stepped[-1]
        for _ in range(count):
            u = ndimage.convolve1d(u, [1 / 6, 2 / 3, 1 / 6])
        stepped.append(u)
    gap = np.abs(arrays - stepped).max() / arrays.max()
    entropies = [entropy(x, np.maximum(u, 1e-300)) for u in arrays]

    with page.figure("Nine Gaussians as their width grows. Dots are the heat equation.") as figure:
        left, right = figure.subplots(1, 2)
        for index in (0, 5, 11):
            [line] = left.plot(x, arrays[index], label=f"σ = {np.sqrt(2 * times[index]):.2f}")
            left.plot(x[::10], stepped[index][::10], ".", color=line.get_color(), markersize=4)
        left.set(xlabel="x", xlim=(-7, 7))
        left.legend()
        right.plot(times, entropies, "o-")
        right.set(xlabel="t = σ² / 2", ylabel="entropy")
    return Finding(
        "An array of Gaussians is the heat equation's solution at t = σ² / 2 (13), and its entropy "
        "(14) rises with t.",
        bool(gap < 1e-3 and min(np.diff(entropies)) > 0),
        f"The array and a finite-difference solution differ by at most {gap:.0e} of the peak. The "
        f"entropy goes from {entropies[0]:.2f} to {entropies[-1]:.2f}, and rose in "
        f"{np.sum(np.diff(entropies) > 0)} of {len(times) - 1} intervals.",
    )


def reversal(page: Page) -> Finding:
    def target(x: np.ndarray) -> np.ndarray:
        return gaussian(x, [11, 19], [1.6, 3]) @ [1, 0.6]

    grid, centres, x = np.arange(32.0), np.arange(-5, 37), np.linspace(0, 31, 500)
    noise = np.random.default_rng(0).normal(0, 0.01, len(grid))
    clean, noisy = (undiffused(target(grid) + each, 1.0, 5) for each in (0, noise))
    held = undiffused(target(grid) + noise, 1.0, 5, tikhonov=1e-2)
    error = np.abs(gaussian(x, centres, 1) @ clean - target(x)).max()
    growth, held_growth = (
        np.std(weights - clean) * np.sqrt(2 * np.pi) / np.std(noise) for weights in (noisy, held)
    )

    with page.figure("Weights found by running diffusion backwards from 32 values.") as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        for axes in (left, right):
            axes.plot(x, target(x), "k--", label="f")
            axes.set(xlabel="x, in grid steps")
        left.plot(centres, clean * np.sqrt(2 * np.pi), "o-", markersize=3, label="H, from f")
        for weights, name in (noisy, "H, with 1% noise"), (held, "and Tikhonov's α = 0.01"):
            right.plot(centres, weights * np.sqrt(2 * np.pi), "o-", markersize=3, label=name)
        left.legend()
        right.legend()
    return Finding(
        "Reversing diffusion gives the weights. It magnifies noise, which regularisation mends.",
        bool(error < 0.01 and growth > 2 * held_growth),
        f"The array reproduces f within {error:.0e}. Noise in f is {growth:.0f} times as large in "
        f"the weights, and {held_growth:.1f} times with regularisation.",
    )


def straightening(page: Page) -> Finding:
    x, k, sigmas = np.linspace(-2, 2, 801), np.arange(-30, 31), np.linspace(0.15, 1.2, 22)

    def total(sigma: float) -> np.ndarray:
        return temperature(x, sigma**2 / 2, k, k)

    bends = np.array([np.abs(total(sigma) - x).max() for sigma in sigmas])
    with page.figure("l(x), a sum of Gaussians whose weight at k is k.") as figure:
        left, right = figure.subplots(1, 2)
        for sigma in (0.2, 0.3, 0.5):
            left.plot(x, total(sigma), label=f"σ = {sigma}")
        left.set(xlabel="x", ylabel="l(x)")
        left.legend()
        right.semilogy(sigmas, bends, "o-")
        right.set(xlabel="σ", ylabel="greatest |l(x) − x|")
    quoted = ", ".join(f"{np.abs(total(s) - x).max():.0e} at σ = {s}" for s in (0.3, 0.5, 1))
    return Finding(
        "l(x) becomes more and more linear as σ grows.",
        bool(max(np.diff(bends)) < 0),
        f"Between −2 and 2 it departs from x by {quoted}.",
    )
