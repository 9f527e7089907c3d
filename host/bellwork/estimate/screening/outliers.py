"""Targets of a map that disagree with those of the nearest inputs."""

import numpy as np
import scipy

from bellwork_hdl.fixed import Codes, Flags, Reals

from ..least_squares import LeastSquares
from .columns import DEVIATIONS, resolution

_FEWEST_ROWS, _NEIGHBOURS = 16, 24
_MOST_JUDGED = 4096
"""Of more rows, this many are judged for their noise, and then those that a quick test doubts."""
_MOST_PAIRED = 1000
"""Up to here, comparing every pair of rows is quicker than importing SciPy's tree."""
_ROUNDS, _REWEIGHTINGS = 3, 5
_THIRD_QUARTILE = 1.15
"""Of the size of normal noise, in deviations."""
_SUPPORT = 3
"""Deviations by which a neighbour must lean the same way to bear a row out."""


def outliers(x: Reals, y: Reals) -> Flags:
    """For `x[row, input]`. Two neighbours that lean the same way make a row part of a peak."""
    if len(y) < _FEWEST_ROWS or not np.ptp(y):
        return np.zeros(len(y), bool)
    # A row that is given twice is no evidence for itself.
    first, copies = np.arange(len(y)), np.arange(len(y))
    if len(y) <= 4 * _MOST_JUDGED:
        _, first, copies = np.unique(np.c_[x, y], True, True, axis=0)
    x, y = (x[first] - x.min(axis=0)) / np.ptp(x, axis=0).clip(1e-300), y[first] / np.ptp(y)
    wild = np.zeros(len(y), bool)
    # The larger of two neighbours hides the smaller until it is gone.
    for _ in range(_ROUNDS):
        left = np.flatnonzero(~wild)
        if len(left) < _FEWEST_ROWS or not len(found := _isolated(x[left], y[left])):
            break
        wild[left[found]] = True
    return wild[copies]


def _isolated(x: Reals, y: Reals) -> Codes:
    inputs, least_noise = x.shape[1], resolution(y)
    count = int(np.clip(len(y) // 3, 6 + 3 * inputs, _NEIGHBOURS + 4 * inputs).clip(max=len(y) - 1))
    rows = usual = np.arange(len(y))[:: -(-len(y) // _MOST_JUDGED)]
    if len(y) <= _MOST_PAIRED:
        near = np.linalg.norm(x[:, None] - x, axis=2).argsort(axis=1)[:, : count + 1]
    else:
        tree = scipy.spatial.KDTree(x, balanced_tree=False, compact_nodes=False)
        if len(usual) < len(y):
            rows = np.concatenate([usual, _doubted(tree.indices, y, least_noise)])
        near = tree.query(x[rows], count + 1)[1]
    near = np.take_along_axis(near, (near == rows[:, None]).argsort(axis=1, stable=True), 1)[:, :-1]

    offsets, rises = x[near] - x[rows, None], y[near] - y[rows, None]
    own, residuals, leverage = _robust_fits(offsets, rises)
    local = np.quantile(abs(residuals), 0.75, axis=1) / _THIRD_QUARTILE
    noise = np.maximum(local, max(np.median(local[: len(usual)]), least_noise))
    closest, side = slice(2 + 2 * inputs), np.sign(own)[:, None]
    wild = (
        (abs(own) > DEVIATIONS * noise * np.sqrt(1 + leverage))
        # Not on a steep slope or a step, where it lies between its neighbours.
        & np.all(side * rises[:, closest] < 0, axis=1)
        & (np.sum(side * residuals[:, closest] > _SUPPORT * noise[:, None], axis=1) < 2)
        # Not at an end, where a curve may truly shoot off.
        & np.all((offsets.min(axis=1) <= 0) & (offsets.max(axis=1) >= 0), axis=1)
    )
    return np.unique(rows[wild])


def _doubted(order: Codes, y: Reals, least_noise: float) -> Codes:
    """The rows that are far from the median of those near them in `order`."""
    leaps = abs(y[order] - scipy.ndimage.median_filter(y[order], 9, mode="mirror"))
    return order[leaps > DEVIATIONS * max(np.median(leaps), least_noise)]


def _robust_fits(offsets: Reals, rises: Reals) -> tuple[Reals, Reals, Reals]:
    """A parabola along each input, by least absolute error, to each row's neighbours.

    Gives the row's own residual, the neighbours', and the row's leverage.
    """
    offsets = offsets / abs(offsets).max(axis=(1, 2), keepdims=True).clip(1e-300)
    terms = np.concatenate([np.ones_like(rises)[..., None], offsets, offsets**2], axis=2)
    residuals = rises - np.median(rises, axis=1, keepdims=True)
    for _ in range(_REWEIGHTINGS):
        least = np.median(abs(residuals), axis=1, keepdims=True).clip(1e-9)
        weighted = terms.mT * (least / np.maximum(abs(residuals), least))[:, None]
        fit = LeastSquares(weighted @ terms, weighted @ rises[..., None]).solve(1e-6)
        residuals = rises - (terms @ fit)[..., 0]
    level = np.broadcast_to(np.eye(terms.shape[2], 1), fit.shape)
    leverage = LeastSquares(terms.mT @ terms, level.copy()).solve(1e-6)
    return -fit[:, 0, 0], residuals, leverage[:, 0, 0]
