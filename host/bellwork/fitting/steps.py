"""The order of the rows and the steps of the passes.

`balance` is the ratio of the step of curvature rows to that of data rows, which sets λ. Neither
step ever passes `largest`, so the descent is stable for every λ.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Format, Reals

from .plan import Stage

MEAN_STEP = 0.35
"""Over the passes of `settle`, as a share of the first."""

ROWS_A_CELL = 8
"""About this many take part in `approach`."""

_FALL = 0.7
_LONGEST_RECORD = 1 << 15


@dataclass(frozen=True)
class Steps:
    code: Format
    largest: float

    def first(self, balance: float) -> float:
        """The largest step that data rows can take."""
        return max(self.largest / max(balance, 1), self.code.lsb)

    def approach(self, record: Records, balance: float, passes: int) -> Iterator[Stage]:
        """From equal steps to `balance`, which gives slow parts of the map a good start.

        A weak penalty starts strong, and bridges gaps. A stiff one starts weak, and lets the data
        in.
        """
        last = np.clip(balance, 1, 1 / self.code.lsb)
        balances = np.geomspace(1, last, 1 + math.ceil(-math.log(last, _FALL)))
        steps = np.array([self.first(each) for each in balances])
        shares = balances + balances.mean()
        return self._stages(record, steps, steps * balances, shares, passes)

    def settle(self, record: Records, balance: float, pace: float, passes: int) -> Iterator[Stage]:
        """Steps fall until a pass barely moves a weight, when the order no longer matters."""
        first = self.first(balance)
        last = max(min(first / 50, 0.2 / pace), self.code.lsb)
        steps = np.geomspace(first, last, 1 + math.ceil(math.log(last / first, _FALL)))
        shares = passes * np.sqrt(steps) / np.sqrt(steps).sum()
        # Each step must last long enough to forget the noise that the one before it left.
        shares = np.maximum(shares, np.minimum(0.5 / (steps * pace), 1))
        return self._stages(record, steps, steps * balance, shares, passes)

    def _stages(
        self, record: Records, steps: Reals, smoothing: Reals, shares: Reals, passes: int
    ) -> Iterator[Stage]:
        codes = self.code.encode([steps, np.minimum(smoothing, self.largest)])
        return staged(record, codes[0], codes[1], shares, passes)


def staged(
    record: Records, steps: Codes, smoothing: Codes, shares: Reals, passes: int
) -> Iterator[Stage]:
    """Each pair of codes gets its share of the passes.

    A long record goes round in parts, so that the steps can change within a pass.
    """
    shuffled = record[np.random.default_rng(0).permutation(len(record))]
    parts = np.array_split(shuffled, math.ceil(len(record) / _LONGEST_RECORD))
    ends = np.rint(np.cumsum(shares) / shares.sum() * passes * len(parts)).astype(int)
    smooths = "order" in (record.dtype.names or ()) and record["order"].any()
    for start, end, step, smoothing_step in zip([0, *ends], ends, steps, smoothing, strict=False):
        settings = {"smoothing_step": int(smoothing_step)} if smooths else {}
        if len(parts) == 1:
            yield Stage(parts[0], np.full(end - start, step), settings)
        else:
            for turn in range(start, end):
                yield Stage(parts[turn % len(parts)], np.array([step]), settings)
