"""What the learner's model asks of the model of a feature block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Batch:
    """Consecutive samples. Each array has a row for each."""

    x: Codes
    target: Codes
    learn: Flags
    step: Codes
    out_of_range: Flags
    fields: Records
    settings: Mapping[str, Codes]


@dataclass(frozen=True)
class Freedom:
    """`banks[t, output, bank]` may change. `overlaps[t, lag, output]` are over those alone."""

    banks: Flags
    overlaps: Codes


@dataclass(frozen=True)
class Features:
    """As in the gateware, with a row for each sample. Overlaps and energy are `Formats.overlap`."""

    factors: Sequence[Codes]
    rows: Codes | None
    overlaps: Codes
    energy: Codes | None
    freedom: Freedom | None = None


class BasisModel:
    """Is given each real sample once, in order, and may remember what it needs."""

    def __init__(self, design: Design, lags: int) -> None:
        self.design = design
        self.lags = lags

    def condition(self, batch: Batch) -> Batch:
        return batch

    def features(self, batch: Batch) -> Features:
        raise NotImplementedError
