"""What a learning rule asks of a basis."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import msgspec
import numpy as np

from ..fields import Field
from ..fixed import Codes
from ..formats import Formats
from ..pipeline import Pipeline, Timed, each
from ..registers import Register


class Context(Protocol):
    """All that a basis knows of the design around it. Its `Pipeline` sees to the folding."""

    @property
    def formats(self) -> Formats: ...

    @property
    def data_width(self) -> int: ...

    @property
    def weight_headroom(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def learns(self) -> bool: ...


@dataclass(frozen=True)
class Sample:
    """One sample inside the pipeline.

    real: low for the empty samples that push pending updates out. They must leave no trace.
    fields, settings: the sample's other fields and the core's registers, by name.
    resting: in a core with guards, whether no input has moved lately.
    """

    x: Sequence[Timed]
    target: Sequence[Timed]
    learn: Timed
    real: Timed
    out_of_range: Timed
    fields: Mapping[str, Sequence[Timed]]
    settings: Mapping[str, Sequence[Timed]]
    resting: Timed | None = None


@dataclass(frozen=True)
class UpdateMask:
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
    masks: if some weights can be frozen, an entry for each output, in place of `overlaps`.
    """

    factors: Sequence[Sequence[Timed]]
    rows: Sequence[Timed]
    overlaps: Sequence[Timed]
    energy: Timed | None
    masks: Sequence[UpdateMask] = ()


class Band(NamedTuple):
    """The features of consecutive weights, from the `first` on. All others are zero."""

    features: Sequence[Timed]
    first: Timed | None = None


class Basis(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parameters of a basis, and its gateware. A subclass gives its `kind` as a tag."""

    revision: ClassVar[int] = 1
    """Of its arithmetic. It is part of a design's id: raise it when any feature's bits change."""

    feeds_back: ClassVar[bool] = False
    """Whether earlier targets come back among the inputs."""

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def input_count(self) -> int:
        raise NotImplementedError

    @property
    def banks(self) -> tuple[int, ...]:
        """The length of each factor of the features."""
        raise NotImplementedError

    @property
    def bank_depth(self) -> int:
        """Weights in a bank."""
        return 1

    @property
    def band_width(self) -> int | None:
        """How many consecutive weights hold all that a sample touches, if they lie together."""
        return math.prod(self.banks) if self.bank_depth == 1 else None

    @property
    def hidden_sets(self) -> int:
        """Sets of weights, each as large as an output's, on which the features depend."""
        return 0

    @property
    def energy_range(self) -> tuple[float, float]:
        """The least φ·φ that the step is normalised by, and the greatest that can occur."""
        raise NotImplementedError

    @property
    def stages(self) -> list[str]:
        """What a sample passes on its way to the rule, for a table of designs."""
        return []

    @property
    def has_masks(self) -> bool:
        """Whether single weights can be frozen."""
        return False

    @property
    def has_state(self) -> bool:
        """Whether the features of a sample depend on earlier samples."""
        return False

    def placement(self) -> tuple[Codes, Codes]:
        """The bank and the row of each weight of one output. By default a bank holds one."""
        [count] = self.banks
        return np.arange(count), np.zeros(count, np.int64)

    def initial_weights(self, design: Context) -> Codes | None:
        """What learning starts from, if that is not zero and a preset does not say."""
        return None

    def check(self, design: Context) -> None:
        """Raise `InputError` if the basis cannot be built into `design`."""

    def fields(self, design: Context) -> Sequence[Field]:
        """What the basis adds to a sample."""
        return ()

    def registers(self, design: Context) -> Sequence[Register]:
        """What the basis adds to the register map."""
        return ()

    def unit_registers(self, design: Context) -> Sequence[Register]:
        """Those that hold the parameters of single units. They follow the rule's in the map."""
        return ()

    def service_registers(self, design: Context) -> Sequence[Register]:
        """Those that it needs only to go on learning unattended."""
        return ()

    def preprocess(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        """The sample as the rule should see it."""
        return sample

    def postprocess(
        self, pipe: Pipeline, given: Sample, sample: Sample, predictions: Sequence[Timed]
    ) -> Sequence[Timed] | None:
        """What the predictions for `sample` mean for the one `given` to `preprocess`, if other."""
        return None

    def features(self, pipe: Pipeline, design: Context, sample: Sample, lags: int) -> Features:
        raise NotImplementedError

    def band(self, pipe: Pipeline, design: Context, sample: Sample) -> Band:
        """The features multiplied out, in the order of their weights. It needs a `band_width`."""
        features, *factors = self.features(pipe, design, sample, 0).factors
        for factor in factors:
            left, right = zip(*itertools.product(features, factor), strict=True)
            products = each(pipe, pipe.multiply, left, right)
            features = [product.narrowed(design.formats.feature) for product in products]
        return Band(features)
