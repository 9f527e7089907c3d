"""Ways to place units over inputs in [-1, 1]: evenly, or densest where the data are."""

from statistics import NormalDist

import numpy as np
import scipy

from ..fixed import Reals

_EVEN_SHARE = 0.25
"""Of the density. It keeps gaps in the data covered, and bounds how far the widths differ."""

_NEARLY_EVEN = 0.1
"""Kolmogorov's distance. Following less would only put a ripple into the second derivative."""

_MOST_PAST_AN_END = 3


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


def along_a_line(x: Reals, count: int) -> tuple[Reals, Reals]:
    """Centres at equal steps of the smoothed distribution of `x`, and one past each end."""
    if abs(np.sort(x) - np.linspace(-1, 1, len(x))).max() / 2 < _NEARLY_EVEN:
        return _evenly(count)
    grid = np.linspace(-1, 1, 64 * count + 1)
    density = scipy.ndimage.gaussian_filter1d(np.histogram(x, grid)[0] / len(x), 32)
    density = (1 - _EVEN_SHARE) * density + _EVEN_SHARE / len(density)
    distribution = np.append(0, np.cumsum(density))
    inner = np.interp(np.linspace(0, distribution[-1], count - 2), distribution, grid)
    # Gaussians sum to something smooth only if their spacing changes gradually.
    gaps = np.exp(scipy.ndimage.gaussian_filter1d(np.log(np.diff(inner)), 1))
    inner = np.append(0, np.cumsum(gaps)) * 2 / gaps.sum() - 1
    centres = np.pad(inner, 1, mode="reflect", reflect_type="odd").clip(-1.99, 1.99)
    return centres[:, None], np.gradient(centres)


def _evenly(count: int) -> tuple[Reals, Reals]:
    """Where no unit is needed for a crowd, more go past the ends, which spares a ripple."""
    past = min(_MOST_PAST_AN_END, max((count - 2) // 4, 1))
    width = spacing(count - 2 * past, 1)
    centres = (np.arange(count) - past) * width - 1
    return centres.clip(-1.99, 1.99)[:, None], np.full(count, width)


def in_clusters(x: Reals, count: int) -> tuple[Reals, Reals]:
    """Centres by Lloyd's iteration from an even start, each as wide as its neighbours are far."""
    inputs = x.shape[1]
    even = scattered(16 * count, inputs)
    points = np.concatenate([x, even])
    masses = np.repeat([(1 - _EVEN_SHARE) / len(x), _EVEN_SHARE / len(even)], [len(x), len(even)])
    centres = scattered(count, inputs)
    for _ in range(30):
        members = (
            scipy.spatial.KDTree(centres).query(points)[1] == np.arange(count)[:, None]
        ) * masses
        pull = 1e-3 * masses.min()  # A centre that no point is nearest to stays where it is.
        centres = (members @ points + pull * centres) / (members.sum(axis=1, keepdims=True) + pull)
    # Clusters end short of the edges, where the map needs centres too.
    centres *= 1 + spacing(count, inputs) / 2
    distances, _ = scipy.spatial.KDTree(centres).query(
        centres, range(2, min(2 * inputs, count - 1) + 2)
    )
    return centres, distances.mean(axis=1)
