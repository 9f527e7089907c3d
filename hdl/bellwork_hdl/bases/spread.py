"""Even ways to place units over inputs in [-1, 1], for when nothing is known of the data."""

from statistics import NormalDist

import numpy as np

from ..fixed import Reals


def scattered(count: int, dimensions: int) -> Reals:
    """Points that fill the cube [-1, 1] evenly: on a line, end to end, and otherwise a lattice.

    The lattice steps evenly along the first axis, and by powers of a generalised golden ratio
    along the others.
    """
    if dimensions == 1:
        return np.linspace(-1, 1, count)[:, None] * (count > 1)
    ratio = np.roots([1, *[0] * (dimensions - 2), -1, -1]).real.max()
    steps = np.append(1 / count, ratio ** -np.arange(1, dimensions))
    return 2 * (np.outer(np.arange(count) + 0.5, steps) % 1) - 1


def spacing(count: int, dimensions: int) -> float:
    """About the distance between neighbours among those points."""
    return 2 / (max(count - 1, 1) if dimensions == 1 else count ** (1 / dimensions))


def sigmoid_layer(units: int, inputs: int) -> Reals:
    """A row of weights for each input, and a last row of thresholds.

    The weight vectors cover the sphere (Baldi, section 4), and each unit is steepest on a plane
    through the inputs' range. A unit's rise lasts about as far as its neighbour's begins.
    """
    offsets, *others = scattered(units, inputs + (inputs > 1)).T
    directions = np.ones((1, units))
    if others:
        directions = np.vectorize(NormalDist().inv_cdf)((np.array(others) + 1) / 2)
        directions /= np.linalg.norm(directions, axis=0)
    return steepness(units, inputs) * np.vstack([directions, -offsets])


def steepness(units: int, inputs: int) -> float:
    """The length of each of those weight vectors."""
    return 2 / spacing(units, inputs)
