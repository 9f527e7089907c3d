"""Rows that share their noise, and so are no evidence for one another.

Validation sees only the mean of each group. Otherwise a repeated row, or a neighbour with much the
same noise, would bear out a map that follows the noise.
"""

import numpy as np
import scipy

from bellwork_hdl.fixed import Codes, Reals

from ...models import Rows
from ...models.rows import matrix
from .correlation import correlation_length
from .form import MapForm

_FEWEST_POINTS = 12
"""With fewer different inputs, their means alone cannot tell a curve from noise."""


def alike_groups(form: MapForm, rows: Rows) -> Codes:
    """A number for each row, which those of equal inputs share. They rise with the first input."""
    groups = _alike(matrix(rows, [*form.ranges.inputs]))
    if groups.max() + 1 >= _FEWEST_POINTS:
        return groups
    return _alike(matrix(rows, [*form.ranges.inputs, *form.ranges.outputs]))


def independent_groups(form: MapForm, rows: Rows) -> Codes:
    """Those, with neighbours on a curve joined for as far as its noise is correlated."""
    x, y = matrix(rows, [*form.ranges.inputs]), matrix(rows, [*form.ranges.outputs])
    groups = alike_groups(form, rows)
    if form.inputs > 1 or len(np.unique(x)) < _FEWEST_POINTS:
        return groups
    counts = np.bincount(groups)
    line, *targets = (np.bincount(groups, column) / counts for column in (*x.T, *y.T))
    return groups // max(correlation_length(line, target) for target in targets)


def pooling(groups: Codes) -> scipy.sparse.csr_array:
    """[group, row]: takes each group's mean, scaled so that white noise keeps its variance."""
    _, numbers, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return scipy.sparse.csr_array((counts[numbers] ** -0.5, (numbers, np.arange(len(groups)))))


def _alike(values: Reals) -> Codes:
    """The rank of each row of `values[row, column]` among those that differ."""
    order = np.lexsort(values.T[::-1])
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.append(0, np.diff(values[order], axis=0).any(axis=1).cumsum())
    return ranks
