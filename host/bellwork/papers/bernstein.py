"""Baldi, section 2."""

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.reference.arrays import bernstein

from ..report import Page
from .finding import Finding


def convergence(page: Page) -> Finding:
    x, degrees = np.linspace(0, 1, 401), [2**n for n in range(2, 10)]

    def operator(degree: int, order: int) -> np.ndarray:
        return bernstein(x, degree, order) @ np.sin(2 * np.pi * np.arange(degree + 1) / degree)

    errors = np.zeros((3, len(degrees)))
    for order in range(3):
        exact = np.sin(2 * np.pi * x + order * np.pi / 2)
        errors[order] = [
            np.abs(operator(n, order) / (2 * np.pi) ** order - exact).max() for n in degrees
        ]
    rates = np.log2(errors[:, -2] / errors[:, -1])

    with page.figure("The Bernstein operator on one period of a sine.") as figure:
        left, right = figure.subplots(1, 2)
        left.plot(x, np.sin(2 * np.pi * x), "k--", label="f")
        for degree in (4, 15, 64):
            left.plot(x, operator(degree, 0), label=f"degree {degree}")
        left.set(xlabel="x")
        for error, name in zip(errors, ("f", "f′", "f″"), strict=True):
            right.loglog(degrees, error, "o-", label=name)
        right.set(xlabel="degree", ylabel="greatest error over the peak")
        left.legend()
        right.legend()
    return Finding(
        "The Bernstein operator converges to a function (5) and to its derivatives (6), slowly.",
        bool(np.diff(errors).max() < 0 and rates.min() > 0.9),
        "At degree {} the errors of f, f′ and f″ are {:.1%}, {:.1%} and {:.1%} of their peaks, "
        "and fall as 1 / n^{:.2f}. At degree {} that of f is still {:.0%}.".format(
            degrees[-1], *errors[:, -1], rates.mean(), degrees[2], errors[0, 2]
        ),
    )


def partition(page: Page) -> Finding:
    nodes, shares = np.polynomial.legendre.leggauss(16)
    tables = [bernstein((nodes + 1) / 2, degree) for degree in range(1, 16)]
    off_unity = max(np.abs(table.sum(axis=1) - 1).max() for table in tables)
    off_area = max(np.abs(shares / 2 @ table - 1 / table.shape[1]).max() for table in tables)

    design = Design.load("bernstein-1d")
    ones = design.formats.weight.encode(np.ones(design.weight_addresses.shape))
    samples = design.sample.zeros(2048)
    samples["x"][:, 0] = design.formats.data.encode(np.linspace(-1, 1, len(samples)))
    sums = CoreModel(design, Preset(weights=ones)).process(samples)["prediction"][:, 0]
    off_codes = sums - design.formats.error.encode(1)

    x = np.linspace(0, 1, len(samples))
    with page.figure("The polynomials of degree 7, and their sum in the core's model.") as figure:
        left, right = figure.subplots(1, 2)
        left.plot(x, bernstein(x, 7))
        left.plot(x, bernstein(x, 7).sum(axis=1), "k--", label="sum")
        left.set(xlabel="x")
        left.legend()
        right.hist(off_codes, np.arange(-4.5, 5), rwidth=0.8)
        right.set(xlabel="sum less one, in codes of 2⁻¹⁵", ylabel="inputs")
    return Finding(
        "Bernstein polynomials of degree n sum to one, and each has the area 1 / (n + 1).",
        bool(max(off_unity, off_area) < 1e-12),
        f"Up to degree 15 both hold to {max(off_unity, off_area):.0e}. In the 16-bit core's model "
        f"the sum is within {np.abs(off_codes).max()} codes of one.",
    )
