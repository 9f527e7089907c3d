"""Delay lines and scaling, for the feature blocks of dynamical systems."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.conditioning import GAIN_FRACTION
from bellwork_hdl.fixed import Codes, Format

from ..integers import History, nearest, saturated
from .basis import Batch, Flags


def amplified(products: Codes, data: Format) -> tuple[Codes, Flags]:
    """Products with gains as data, and for each row whether any was clipped."""
    wide = nearest(products, GAIN_FRACTION, 0)
    codes = saturated(wide, data)
    return codes, np.any(codes != wide, axis=1)


def with_features(batch: Batch, x: Codes, clipped: Flags) -> Batch:
    outside = batch.out_of_range | clipped
    return replace(batch, x=x, learn=batch.learn & ~outside, out_of_range=outside)


class DelayLines:
    def __init__(self, signals: int, length: int, longest_dead_time: int) -> None:
        self._waiting = np.zeros((longest_dead_time, signals), np.int64)
        self._taps = History(length - 1, signals)

    def taps(self, x: Codes, settings: Mapping[str, Codes]) -> Codes:
        """`result[t, signal, k]` is the signal k samples before its dead time."""
        longest, signals = self._waiting.shape
        joined = np.concatenate([self._waiting, x])
        self._waiting = joined[len(x) :]
        rows = np.arange(len(x))[:, None] + longest - settings.get("dead_time", 0)
        x = joined[rows, np.arange(signals)]
        return np.concatenate([x[:, None], self._taps.lagged(x)], axis=1).swapaxes(1, 2)
