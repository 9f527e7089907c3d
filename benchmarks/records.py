"""Simulated records of one input and one output, of varied plants, lengths and noise."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from bellwork_hdl.fixed import Reals

_FRESH_ROWS = 1000


class Record(NamedTuple):
    u: Reals
    y: Reals


def varied_records(seed: int) -> tuple[Record, Record]:
    """60 to 3,000 rows to learn, and fresh ones of the same plant.

    The plant is of order 1 to 3. Of every four, two are linear, one has a curve before it, and one
    a curve after it. The input is steps or filtered noise; the noise is 1% to 20% of the output.
    """
    rng = np.random.default_rng(seed)
    rows, noise = np.exp(rng.uniform(np.log([60, 0.01]), np.log([3000, 0.2])))
    pair = rng.uniform(0.6, 0.93) * np.exp(np.array([1j, -1j]) * rng.uniform(0.1, 0.8))
    poles = [rng.uniform(0.5, 0.95), *pair][[slice(1), slice(1, 3), slice(3)][rng.integers(3)]]
    a = np.poly(poles).real
    b = np.r_[np.zeros(1 + rng.integers(4)), a.sum()]
    bend, hold, stepped = rng.uniform(0.3, 2), rng.integers(2, 10), rng.random() < 0.5

    def curve(x: Reals) -> Reals:
        return np.tanh(bend * x) / bend if seed % 8 < 4 else x + bend * x**2 / 4

    def record(count: int) -> Record:
        u = rng.uniform(-1, 1, count + 200)
        u = u.repeat(hold)[: len(u)] if stepped else lfilter([hold**-0.5], [1, 1 / hold - 1], u)
        y = lfilter(b, a, curve(u) if seed % 4 == 2 else u)
        y = curve(y) if seed % 4 == 3 else y
        return Record(u[200:], y[200:] + rng.normal(0, noise * y.std(), count))

    return record(int(rows)), record(_FRESH_ROWS)
