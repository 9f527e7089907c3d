"""What the learner asks of a feature block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from ..fields import Field
from ..fixed import Codes
from ..pipeline import Pipeline, Timed
from ..registers import Register

if TYPE_CHECKING:
    from ..design import Design


@dataclass(frozen=True)
class Sample:
    """One sample inside the pipeline.

    real: low for the empty samples that push pending updates out. They must leave no trace.
    fields, settings: the sample's other fields and the core's registers, by name.
    """

    x: Sequence[Timed]
    target: Sequence[Timed]
    learn: Timed
    real: Timed
    step: Timed
    out_of_range: Timed
    fields: Mapping[str, Sequence[Timed]]
    settings: Mapping[str, Sequence[Timed]]


@dataclass(frozen=True)
class Freedom:
    """Which of one output's banks may change, and the overlaps over those banks alone."""

    banks: Sequence[Timed]
    overlaps: Sequence[Timed]


@dataclass(frozen=True)
class Features:
    """The features φ of one sample.

    factors: vectors whose outer product is φ, one element for each bank of weights.
    rows: for each bank, which of its weights the sample touches. Empty if a bank has only one.
    overlaps: φ[t-j]·φ[t], for j from 1 up.
    energy: φ·φ, unless it is a constant.
    freedom: if some weights can be frozen, an entry for each output, in place of `overlaps`.
    """

    factors: Sequence[Sequence[Timed]]
    rows: Sequence[Timed]
    overlaps: Sequence[Timed]
    energy: Timed | None
    freedom: Sequence[Freedom] = ()


class Basis(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parameters of a feature block, and its gateware. A subclass names its `kind` by a tag."""

    @property
    def input_count(self) -> int:
        raise NotImplementedError

    @property
    def banks(self) -> tuple[int, ...]:
        """The length of each factor of the features."""
        raise NotImplementedError

    @property
    def rows(self) -> int:
        """Weights in a bank."""
        return 1

    @property
    def shared_sets(self) -> int:
        """Sets of weights, each as large as an output's, that belong to the block itself."""
        return 0

    @property
    def energy_range(self) -> tuple[float, float]:
        """The least φ·φ that the step is normalised by, and the greatest that can occur."""
        raise NotImplementedError

    @property
    def stages(self) -> list[str]:
        """What a sample passes on its way to the learner, for a table of designs."""
        return []

    @property
    def remembers(self) -> bool:
        """Whether the features of a sample depend on earlier samples."""
        return False

    def placement(self) -> tuple[Codes, Codes]:
        """The bank and the row of each weight of one output."""
        raise NotImplementedError

    def initial_weights(self, design: Design) -> Codes:
        """What learning starts from, unless a preset says otherwise."""
        return 0 * design.weight_addresses

    def check(self, design: Design) -> None:
        """Raise `InputError` if the block cannot be built into `design`."""

    def fields(self, design: Design) -> Sequence[Field]:
        """What the block adds to a sample."""
        return ()

    def registers(self, design: Design) -> Sequence[Register]:
        """What the block adds to the register map."""
        return ()

    def condition(self, pipe: Pipeline, design: Design, sample: Sample) -> Sample:
        """The sample as the learner should see it."""
        return sample

    def features(self, pipe: Pipeline, design: Design, sample: Sample, lags: int) -> Features:
        raise NotImplementedError
