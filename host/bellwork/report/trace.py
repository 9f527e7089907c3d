"""What a report needs of a pass of any length, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from bellwork_hdl.fixed import Reals

from ..models import Learned, Rows
from ..models.rows import concatenated, part

HEAD_ROWS = 5000
SAMPLE_ROWS = 4000
_MOST_BINS = 256


class Trace:
    """Keeps the first rows, an even sample of all rows, and the error in bins that widen.

    Columns are kept under names such as "data x", "prediction y", "error y" and "extra A11",
    beside "row".
    """

    def __init__(self, outputs: Sequence[str]) -> None:
        self.rows = 0
        self.bin_rows = 1
        self._outputs = outputs
        self._random = np.random.default_rng(0)
        self._head: list[Rows] = []
        self._sample: list[Rows] = []
        self._bins = np.zeros((_MOST_BINS, 1 + len(outputs)))

    def add(self, rows: Rows, learned: Learned) -> None:
        numbers = self.rows + np.arange(len(learned.outside))
        groups = {
            "data": rows,
            "extra": learned.extra,
            **{
                group: dict(zip(self._outputs, getattr(learned, group).T, strict=True))
                for group in ("target", "prediction", "error")
            },
        }
        columns = {f"{g} {name}": values for g in groups for name, values in groups[g].items()}
        columns |= {"row": numbers.astype(float), "lot": self._random.random(len(numbers))}
        if self.rows < HEAD_ROWS:
            self._head.append(part(columns, numbers < HEAD_ROWS))
        self.rows += len(numbers)

        # Each row draws a lot once, and stays for as long as the lot is low enough.
        inside = ~learned.outside & learned.predicted
        sample = concatenated([*self._sample, part(columns, inside)])
        self._sample = [part(sample, sample["lot"] * self.rows < SAMPLE_ROWS)]

        while self.rows > self.bin_rows * _MOST_BINS:
            merged = self._bins[::2] + self._bins[1::2]
            self._bins, self.bin_rows = np.vstack([merged, 0 * merged]), 2 * self.bin_rows
        bins = numbers[inside] // self.bin_rows
        for place, weights in enumerate([None, *learned.error[inside].T ** 2]):
            self._bins[:, place] += np.bincount(bins, weights, _MOST_BINS)

    def head(self, group: str) -> dict[str, Reals]:
        return _group(concatenated(self._head), group)

    def sample(self, group: str) -> dict[str, Reals]:
        """Of the rows within the model's range."""
        return _group(self._sample[0], group)

    @property
    def sample_rows(self) -> Reals:
        return self._sample[0]["row"]

    def rms_errors(self) -> tuple[Reals, dict[str, Reals]]:
        """The middle row of each bin, and each output's RMS error over its rows in range."""
        used = np.flatnonzero(self._bins[:, 0])
        curves = np.sqrt(self._bins[used, 1:] / self._bins[used, :1]).T
        middles = (used.astype(np.float64) + 0.5) * self.bin_rows - 0.5
        return middles, dict(zip(self._outputs, curves, strict=True))


def _group(columns: Rows, group: str) -> dict[str, Reals]:
    prefix = f"{group} "
    return {key.removeprefix(prefix): columns[key] for key in columns if key.startswith(prefix)}
