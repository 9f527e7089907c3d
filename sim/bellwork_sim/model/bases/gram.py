"""Inner products of features that have no structure to shorten them."""

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Format

from ..integers import History, cut
from .basis import Features


class Gram:
    """`past` holds the earlier features of each sample in the last batch, the latest first."""

    def __init__(self, design: Design, lags: int, count: int, to: Format) -> None:
        self._history = History(lags, count)
        self._fractions = 2 * design.formats.feature.fraction, to.fraction

    def with_inner_products(self, features: Codes) -> Features:
        self.past = self._history.lagged(features)
        overlaps = cut(np.einsum("tjk,tk->tj", self.past, features), *self._fractions)
        return Features(
            [features], None, overlaps, cut((features**2).sum(axis=1), *self._fractions)
        )
