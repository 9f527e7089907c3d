"""Bishop's curvature-driven smoothing, for a feed-forward network of any topology.

Numbers in brackets are the equations of his letter (IEEE Trans. Neural Networks, 1993).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals


class Activations(NamedTuple):
    """`z[pattern, unit]`, and its two derivatives along each input, `[input, pattern, unit]`."""

    z: Reals
    slope: Reals
    curvature: Reals


@dataclass(frozen=True, eq=False)
class Network:
    """`weights[i, j]` leads from unit j to unit i, where `connected` says that there is a weight.

    Unit 0 is always +1 and carries the thresholds. The inputs come next, then the sigmoid units,
    and last the linear outputs. A unit may take from any earlier one but an output.
    """

    inputs: int
    outputs: int
    connected: NDArray[np.bool_]
    weights: Reals

    def __post_init__(self) -> None:
        units = len(self.connected)
        if not self.connected.shape == self.weights.shape == (units, units):
            raise InputError("the weights and connections must be square, and of one size")
        if min(self.inputs, self.outputs) < 1 or units <= self.inputs + self.outputs:
            raise InputError(f"{units} units cannot hold the threshold, inputs and outputs")
        if np.triu(self.connected).any() or self.connected[:, -self.outputs :].any():
            raise InputError("a unit may only take from earlier units, and from no output")
        if self.connected[: 1 + self.inputs].any() or self.weights[~self.connected].any():
            raise InputError("a weight leads to an input, or lies where nothing is connected")

    @classmethod
    def layered(
        cls, sizes: Sequence[int], rng: np.random.Generator, *, skips: bool = False
    ) -> Self:
        """Random weights between layers of `sizes` units, from the inputs to the outputs.

        With `skips`, each layer takes from every earlier layer.
        """
        layer = np.repeat(np.arange(len(sizes)), [sizes[0] + 1, *sizes[1:]])
        gap = np.subtract.outer(layer, layer)
        connected = gap >= 1 if skips else gap == 1
        connected[:, 0] = layer > 0
        fan_in = np.maximum(connected.sum(axis=1, keepdims=True), 1)
        weights = connected * rng.normal(size=connected.shape) / np.sqrt(fan_in)
        return cls(sizes[0], sizes[-1], connected, weights)

    @property
    def vector(self) -> Reals:
        """The weights that exist, in the order that gradients have."""
        return self.weights[self.connected]

    def with_vector(self, vector: ArrayLike) -> Self:
        weights = np.zeros(self.connected.shape)
        weights[self.connected] = vector
        return replace(self, weights=weights)

    def __call__(self, x: ArrayLike) -> Reals:
        """A row of outputs for each row of inputs."""
        return self.forward(x, derivatives=False).z[:, -self.outputs :]

    def forward(self, x: ArrayLike, *, derivatives: bool = True) -> Activations:
        rows = np.reshape(x, (-1, self.inputs))
        along = self.inputs * derivatives
        z = np.zeros((len(rows), len(self.weights)))
        z[:, 0], z[:, 1 : 1 + self.inputs] = 1, rows
        slope, curvature = np.zeros((2, along, *z.shape))
        slope[:, :, 1 : 1 + along] = np.eye(along)[:, None]  # (25)

        for units, sources in self._stages:
            w = self.weights[units, sources].T
            a, a_slope = z[:, sources] @ w, slope[..., sources] @ w  # (4)
            a_curvature = curvature[..., sources] @ w
            if units.stop == len(self.weights):
                z[:, units], slope[..., units] = a, a_slope  # (7)
                curvature[..., units] = a_curvature  # (26)
                continue
            z[:, units] = f = expit(a)  # (5)
            f_slope = f * (1 - f)  # (6)
            slope[..., units] = z_slope = f_slope * a_slope  # (23)
            curvature[..., units] = f_slope * a_curvature + (1 - 2 * f) * z_slope * a_slope  # (24)
        return Activations(z, slope, curvature)

    def square_error(self, x: ArrayLike, targets: ArrayLike) -> tuple[float, Reals]:
        """E^S (1) and its gradient, by standard back-propagation."""
        z = self.forward(x, derivatives=False).z
        delta = np.zeros_like(z)
        misses = z[:, -self.outputs :] - np.reshape(targets, (len(z), self.outputs))
        delta[:, -self.outputs :] = misses
        for units, sinks in self._stages_back:
            f = z[:, units]
            delta[:, units] = f * (1 - f) * (delta[:, sinks] @ self.weights[sinks, units])  # (17)
        return np.sum(misses**2) / (2 * len(z)), (delta.T @ z)[self.connected] / len(z)  # (12)

    def curvature_error(self, x: ArrayLike) -> tuple[float, Reals]:
        """E^C (3) and its gradient. σ, σ̂ and the doubly hatted σ are defined by (14) to (16)."""
        z, slope, curvature = self.forward(x)
        bends = curvature[..., -self.outputs :]
        sigma, hat, double_hat = sigmas = np.zeros((3, *slope.shape))
        sigma[..., -self.outputs :] = bends  # (21), (22)
        for units, sinks in self._stages_back:
            s0, s1, s2 = sigmas[..., sinks] @ self.weights[sinks, units]
            f, z1, z2 = z[:, units], slope[..., units], curvature[..., units]
            f_slope, skew = f * (1 - f), 1 - 2 * f
            sigma[..., units] = f_slope * s0  # (18)
            hat[..., units] = f_slope * s1 + skew * z1 * s0  # (19)
            double_hat[..., units] = (  # (20)
                f_slope * s2 + 2 * skew * z1 * s1 + (skew * z2 - 2 * z1**2) * s0
            )
        # Summing over the inputs and the patterns is (8), and each term is (10), (11) and (13).
        over_both = (0, 1), (0, 1)
        gradient = np.tensordot(sigma, curvature, over_both) + 2 * np.tensordot(
            hat, slope, over_both
        )
        gradient = (gradient + double_hat.sum(axis=0).T @ z)[self.connected] / len(z)
        return np.sum(bends**2) / (2 * len(z)), gradient  # (9)

    def error(
        self, x: ArrayLike, targets: ArrayLike, smoothing: float, smooth_at: ArrayLike | None = None
    ) -> tuple[float, Reals]:
        """E (2) and its gradient. The curvature is taken at `x`, or else at `smooth_at`."""
        error, gradient = self.square_error(x, targets)
        if smoothing:
            penalty, its_gradient = self.curvature_error(x if smooth_at is None else smooth_at)
            error, gradient = error + smoothing * penalty, gradient + smoothing * its_gradient
        return error, gradient

    @cached_property
    def _stages(self) -> list[tuple[slice, slice]]:
        """Runs of units that take nothing from each other, and the units that they take from."""
        first_output = len(self.weights) - self.outputs
        edges = [1 + self.inputs]
        for unit in range(edges[0] + 1, first_output + 1):
            if unit == first_output or self.connected[unit, edges[-1] :].any():
                edges.append(unit)
        runs = [slice(*ends) for ends in pairwise([*edges, len(self.weights)])]
        return [(units, _span(self.connected[units].any(axis=0))) for units in runs]

    @cached_property
    def _stages_back(self) -> list[tuple[slice, slice]]:
        """The hidden runs, last first, and the units that they send to."""
        hidden = [units for units, _ in reversed(self._stages[:-1])]
        return [(units, _span(self.connected[:, units].any(axis=1))) for units in hidden]


def _span(flags: ArrayLike) -> slice:
    where = np.flatnonzero(flags)
    return slice(where[0], where[-1] + 1) if len(where) else slice(0)


def descend(
    network: Network,
    x: ArrayLike,
    targets: ArrayLike,
    *,
    rate: float,
    passes: int,
    smoothing: float = 0.0,
) -> Network:
    """Gradient descent, with a correction after each pattern."""
    network = network.with_vector(network.vector)
    patterns = list(zip(np.asarray(x, float), np.asarray(targets, float), strict=True))
    for pattern, target in patterns * passes:
        network.weights[network.connected] -= rate * network.error(pattern, target, smoothing)[1]
    return network


def minimise(
    network: Network,
    x: ArrayLike,
    targets: ArrayLike,
    *,
    method: Literal["CG", "BFGS", "L-BFGS-B"] = "BFGS",
    iterations: int = 1000,
    smoothing: float = 0.0,
    smooth_at: ArrayLike | None = None,
) -> Network:
    """SciPy's conjugate-gradient or quasi-Newton methods, on the gradient over all patterns."""
    trial = network.with_vector(network.vector)

    def error(vector: Reals) -> tuple[float, Reals]:
        trial.weights[trial.connected] = vector
        return trial.error(x, targets, smoothing, smooth_at)

    options = {"maxiter": iterations}
    best = minimize(error, network.vector, jac=True, method=method, tol=1e-12, options=options)
    return network.with_vector(best.x)
