"""What the model of a rule asks of the model of a basis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from bellwork_hdl.bases.basis import Basis
from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Format

from ..integers import History, cut
from ..warp import positions


@dataclass(frozen=True)
class Batch:
    """Consecutive samples. Each array has a row for each."""

    x: Codes
    target: Codes
    learn: Flags
    out_of_range: Flags
    fields: Records
    settings: Mapping[str, Codes]

    @property
    def step(self) -> Codes:
        """A sample that takes a derivative has a step of its own."""
        step = np.repeat(self.settings["step"], len(self.x))
        if "smoothing_step" not in self.settings:
            return step
        return np.where(self.fields["order"].any(axis=1), self.settings["smoothing_step"], step)

    @classmethod
    def of(cls, design: Design, samples: Records, settings: Mapping[str, Codes]) -> Self:
        """With each input warped, and held within its limits."""
        x = positions(design, samples, settings)
        low, high = settings["input_low"], settings["input_high"]
        return cls(
            x=np.where(x < low, low, np.minimum(x, high)),
            target=samples["target"].astype(np.int64),
            learn=samples["learn"].astype(bool) & design.learns,
            out_of_range=np.count_nonzero((x < low) | (x > high), axis=1) > 0,
            fields=samples,
            settings=settings,
        )


@dataclass(frozen=True)
class UpdateMask:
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
    mask: UpdateMask | None = None


class BasisModel[B: Basis]:
    """Is given each real sample once, in order, and may remember what it needs.

    A subclass says which basis it is the twin of: `class FirModel(BasisModel[Fir], of=Fir)`.
    """

    twins: ClassVar[dict[type[Basis], type[BasisModel[Any]]]] = {}

    def __init_subclass__(cls, of: type[Basis] | None = None) -> None:
        super().__init_subclass__()
        if of is not None:
            BasisModel.twins[of] = cls

    def __init__(self, design: Design[B], lags: int) -> None:
        self.design = design
        self.basis = design.basis
        self.lags = lags

    def preprocess(self, batch: Batch) -> Batch:
        return batch

    def postprocess(self, given: Batch, batch: Batch, predictions: Codes) -> Codes:
        return predictions

    def features(self, batch: Batch) -> Features:
        raise NotImplementedError


class Gram:
    """Inner products of features that have no structure to shorten them.

    `past` holds the earlier features of each sample in the last batch, the latest first.
    """

    def __init__(self, design: Design, lags: int, count: int, to: Format) -> None:
        self._history = History(lags, count)
        self._fractions = 2 * design.formats.feature.fraction, to.fraction

    def with_inner_products(self, features: Codes) -> Features:
        self.past = self._history.lagged(features)
        overlaps = cut(np.einsum("tjk,tk->tj", self.past, features), *self._fractions)
        return Features(
            [features], None, overlaps, cut((features**2).sum(axis=1), *self._fractions)
        )
