"""Baldi's ways to weights that need no iteration. Numbers in brackets are his equations.

His direct solve (18) is least squares, which the host has. Another way needs no code: by
(3), (4), (5) and (8), the weights of Bernstein polynomials are the function's own values on an
even grid.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bellwork_hdl.fixed import Reals

from .arrays import gaussian


def temperature(x: ArrayLike, time: float, centres: ArrayLike, heat: ArrayLike) -> Reals:
    """The solution (13) of the heat equation (12), from `heat` put in at `centres`.

    It is the array (10), (11), with H as the heat and a width of σ² = 2t.
    """
    return gaussian(x, centres, np.sqrt(2 * time)) @ np.asarray(heat) / np.sqrt(4 * np.pi * time)


def entropy(x: Reals, temperatures: Reals) -> float:
    """(14), for positive temperatures."""
    return -float(np.trapezoid(temperatures * np.log(temperatures), x))


def grid_values(weights: Reals, sigma: float) -> Reals:
    """What an even grid of Gaussians of peak one gives at its own centres. Units are grid steps."""
    bell = gaussian(np.arange(-8, 9), [0], sigma)[:, 0]
    for axis in range(weights.ndim):
        weights = scipy.ndimage.correlate1d(weights, bell, axis, mode="constant")
    return weights


def undiffused(
    values: Reals, sigma: float, margin: int, *, times: Sequence[float] = (), tikhonov: float = 0.0
) -> Reals:
    """The weights from which `values` on a grid would diffuse: (13) and (20) with time reversed.

    The weights reach `margin` steps past both ends. A grid's spectrum is bounded, which makes the
    problem well posed, and `tikhonov` holds back the frequencies that grow most. With `times`,
    the values first diffuse forwards for that long along each axis.
    """
    for axis, time in enumerate(times or [0.0] * values.ndim):
        along = np.moveaxis(values, axis, -1)
        cells = along.shape[-1] - 1
        places = np.arange(-margin, cells + margin + 1)
        # A straight line does not diffuse. The rest goes on smoothly if mirrored and negated.
        line = along[..., :1] + (along[..., -1:] - along[..., :1]) * places / cells
        rest = along - line[..., margin : margin + cells + 1]
        spectrum = np.fft.rfft(np.concatenate([rest, -rest[..., -2:0:-1]], axis=-1))

        k = np.linspace(0, np.pi, cells + 1)
        decay = sum(np.exp(-((sigma * (k + 2 * np.pi * alias)) ** 2) / 2) for alias in (-1, 0, 1))
        spectrum *= np.exp(-time * k**2) * decay * (1 + tikhonov) / (decay**2 + tikhonov)
        weights = line + np.fft.irfft(spectrum)[..., places % (2 * cells)]
        values = np.moveaxis(weights, -1, axis) / (sigma * np.sqrt(2 * np.pi))
    return values
