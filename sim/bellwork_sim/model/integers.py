"""Fixed-point operations on arrays of codes."""

import numpy as np

from bellwork_hdl.fixed import Codes, Format
from bellwork_hdl.tables import Interpolation


def cut(codes: Codes, fraction: int, to: int) -> Codes:
    """From one number of fraction bits to another, rounding down."""
    return codes >> fraction - to if fraction >= to else codes << to - fraction


def nearest(codes: Codes, fraction: int, to: int) -> Codes:
    """The same, rounding to the nearest with halves going up."""
    return cut(codes, fraction, to + 1) + 1 >> 1


def saturated(codes: Codes, to: Format) -> Codes:
    return np.minimum(np.maximum(codes, to.min), to.max)


def wrapped[C: (int, Codes)](codes: C, to: Format) -> C:
    return (codes - to.min) % (1 << to.width) + to.min


class History:
    """The last `length` rows of a stream that arrives in batches. It starts as zeros."""

    def __init__(self, length: int, *row_shape: int) -> None:
        self._rows = np.zeros((length, *row_shape), np.int64)

    def lagged(self, rows: Codes) -> Codes:
        """`result[t, j]` is the row j + 1 before `rows[t]`."""
        length = len(self._rows)
        joined = np.concatenate([self._rows, rows])
        self._rows = joined[len(rows) :]
        return joined[np.arange(len(rows))[:, None] + np.arange(length)[::-1]]


def interpolated(curve: Interpolation, codes: Codes) -> Codes:
    width = curve.offset_width
    segment, offset = np.divmod(codes, 1 << width)
    line = (curve.start[segment] << width) + curve.rise[segment] * offset
    return cut(line, curve.fraction + width, curve.result.fraction)
