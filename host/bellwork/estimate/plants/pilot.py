"""Quick linear models of one output, which show what a record is before its structure is sought."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from bellwork_hdl.fixed import Codes, Flags, Reals

from ...models.input_output import tapped
from ...models.rows import matrix
from ...models.terms import low_pass
from ..least_squares import LeastSquares
from .recording import Recording

_MOST_ROWS = 50_000


class Equation(NamedTuple):
    """Σ a[k] y[t-k] = Σ b[input, k] u[t-k], and the RMS error of that equation."""

    a: Reals
    b: Reals
    error: float

    @property
    def radius(self) -> float:
        """Of its slowest, or its most unstable, pole."""
        return float(abs(np.roots(self.a)).max(initial=0))

    def response(self, u: Reals) -> Reals:
        return np.sum(
            [scipy.signal.lfilter(b, self.a, x) for b, x in zip(self.b, u.T, strict=True)], axis=0
        )


@dataclass(frozen=True)
class Pilot:
    """`u[row, input]` and `y[row]`, and the rows that have enough before them."""

    u: Reals
    y: Reals
    usable: Flags

    @classmethod
    def for_each(
        cls, record: Recording, inputs: Sequence[str], outputs: Sequence[str], reach: int
    ) -> list[Self]:
        """One for each output, with each signal at unit spread."""
        u, y = (matrix(record.rows, names) for names in (inputs, outputs))
        u, y = ((values - values.mean(axis=0)) / values.std(axis=0) for values in (u, y))
        return [cls(u, output, record.follows(reach)) for output in y.T]

    @property
    def rows(self) -> Codes:
        rows = np.flatnonzero(self.usable)
        return rows[:: len(rows) // _MOST_ROWS + 1]

    def fit(
        self, order: int, delays: Sequence[int], shift: int = 0, extra: Reals | None = None
    ) -> Equation:
        """With `order` lags of each signal, a constant, any `extra` terms, and a filter."""
        inputs, rows = len(delays), self.rows
        lags = [(n, delay + k) for n, delay in enumerate(delays) for k in range(order)]
        taps = np.array([*lags, *((inputs, k + 1) for k in range(order))])
        others = (
            np.ones((len(rows), 1)) if extra is None else np.c_[np.ones(len(rows)), extra[rows]]
        )
        sides = np.c_[tapped(np.c_[self.u, self.y], taps, rows), others, self.y[rows]]
        terms, target = np.hsplit(low_pass(sides, np.ones(len(rows), bool), shift), [-1])
        weights = LeastSquares.of(terms, target).solve()[:, 0]
        b = np.zeros((inputs, max(delays, default=0) + order))
        b[*taps[: len(lags)].T] = weights[: len(lags)]
        error = float(np.std(target[:, 0] - terms @ weights))
        return Equation(np.r_[1, -weights[len(lags) : len(taps)]], b, error)
