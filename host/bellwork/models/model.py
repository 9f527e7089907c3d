"""What every kind of model has, and what `predict` and `track` ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.bases.basis import Basis
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Codes, Flags, Reals
from bellwork_hdl.guards import any_closed, distance_format
from bellwork_hdl.registers import Access, Preset
from bellwork_hdl.rules.rls.formats import FORGETTING_FACTORS

from ..driver import Device, open_device, require_design
from .adaptation import adaptation, by_least_squares
from .file import VERSION, ModelFile
from .guards import Guards
from .rows import Rows
from .scale import Column, Range


@dataclass(frozen=True)
class Learned:
    """Some rows, each predicted and then learned. Arrays are [row, output], in the user's units.

    outside: the rows with a value outside the model's range.
    predicted: the rows that had enough before them to predict from. The others have no error.
    extra: more columns to write, by name, such as parameters over time.
    """

    prediction: Reals
    target: Reals
    outside: Flags
    predicted: Flags
    extra: Mapping[str, Reals] = field(default_factory=dict)

    @property
    def error(self) -> Reals:
        return self.target - self.prediction

    def without(self, empty: Flags) -> Self:
        """With no error for those rows, and no prediction unless their inputs were all there."""
        return replace(
            self,
            prediction=np.where((empty & ~self.predicted)[:, None], np.nan, self.prediction),
            target=np.where(empty[:, None], np.nan, self.target),
            outside=self.outside & ~empty,
            predicted=self.predicted & ~empty,
        )


type Tracker = Callable[[Rows], Learned]
type Predictor = Callable[[Rows], tuple[Reals, Flags]]
"""Gives predictions [row, output], and the rows with a value outside the model's range.

Both are called with one piece of the data after another, and must answer every row at once. The
answers must not depend on where the pieces end.
"""


@dataclass(frozen=True, eq=False)
class Model[B: Basis = Any](ABC):
    """A design with its settings and weights, and the meaning of its ports.

    inputs, outputs: a column for each of a sample's `x`, and for each `target`, from the first.

    A kind adds fields that msgspec can convert. They are saved and checked with the rest.
    """

    kind: ClassVar[str]
    bases: ClassVar[tuple[type[Basis], ...]] = (Basis,)
    """What its design's basis can be."""

    predicts_on_device: ClassVar[bool] = True
    """If not, `predictor` runs on the host and is given no device."""

    design: Design[B]
    preset: Preset
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]

    def __post_init__(self) -> None:
        design = self.design
        if not isinstance(design.basis, self.bases):
            raise InputError(f"a {self.kind} model cannot have a {design.basis.kind()} design")
        if design.channels > 1:
            raise InputError(
                f"a model is one stream's, and the design has {design.channels} channels"
            )
        if len(self.inputs) > design.basis.input_count:
            raise InputError(f"the design has no room for {len(self.inputs)} inputs")
        if not 1 <= len(self.outputs) <= design.outputs:
            raise InputError(f"the design has {design.outputs} outputs, not {len(self.outputs)}")
        settings = {r.name: r for r in design.registers.with_access(Access.SETTING)}
        for name, words in self.preset.settings.items():
            if name not in settings:
                raise InputError(f"the design has no setting {name!r}")
            count, low, high = (r := settings[name]).count, r.format.min, r.format.max
            if len(words) != count or not all(low <= word <= high for word in words):
                raise InputError(f"the setting {name} takes {count} codes from {low} to {high}")
        if (weights := self.preset.weights) is not None:
            shape, weight = design.weight_addresses.shape, design.formats.weight
            if weights.shape != shape:
                raise InputError(f"the weights must have the shape {shape}, not {weights.shape}")
            if not weight.min <= weights.min() <= weights.max() <= weight.max:
                raise InputError(f"the weights must be codes from {weight.min} to {weight.max}")

    @property
    def predicts_from(self) -> Sequence[str]:
        """The columns that `predictor` reads in every row."""
        return [column.name for column in self.inputs]

    @property
    def warms_up_from(self) -> Sequence[str]:
        """The further columns that it reads during the warm-up alone."""
        return ()

    @property
    def predicts(self) -> Sequence[str]:
        """The names of what `predictor` gives."""
        return [column.name for column in self.outputs]

    @property
    def learns_from(self) -> Sequence[str]:
        """The columns that `tracker` reads."""
        return [column.name for column in (*self.inputs, *self.outputs)]

    @property
    def tracks(self) -> Sequence[str]:
        """The names of what `tracker` gives."""
        return self.predicts

    @abstractmethod
    def predictor(self, device: Device, order: int, warmup: int) -> Predictor:
        """For a device that holds the model. An `order` that it cannot give is an `InputError`.

        If the model warms up, the first piece is the first `warmup` rows, or all there are.
        """

    @abstractmethod
    def tracker(self, device: Device) -> Tracker:
        """For a device that holds the model."""

    def float_tracking(self, rows: Rows) -> Reals | None:
        """What `tracker` would predict in floating point, for the first of `rows`, if known."""
        return None

    def port_notes(self) -> dict[str, str]:
        """For an export's manual: what a sample's fields mean, where the design cannot say."""
        return {}

    @property
    def ranges(self) -> dict[str, Range]:
        return {c.name: (c.scale.low, c.scale.high) for c in (*self.inputs, *self.outputs)}

    def codes(self, register: str) -> Codes:
        """What a register holds. It is a `KeyError` if the design lacks it."""
        return self.design.codes(self.preset, register)

    def with_codes(self, **codes: ArrayLike) -> Self:
        """With other codes in some registers. Words that are not given are zero."""
        return replace(self, preset=self.preset.with_settings(self.design.settings(**codes)))

    def with_codes_it_has(self, **codes: ArrayLike) -> Self:
        """The same, leaving out the registers that the design lacks."""
        return self.with_codes(**{n: codes[n] for n in codes if n in self.design.registers})

    def with_weight_codes(self, weights: Codes) -> Self:
        return replace(self, preset=replace(self.preset, weights=weights))

    @property
    def step(self) -> float:
        """The normalised step with which it goes on learning. Under rls, a row's weight."""
        return float(self.design.formats.step.decode(self.codes("step")[0]))

    def with_step(self, step: float) -> Self:
        return self.adapting(step=step)

    @property
    def forget(self) -> float | None:
        """The forgetting factor with which it goes on learning, if its rule has one."""
        if not by_least_squares(self.design):
            return None
        return FORGETTING_FACTORS[self.codes("forgetting")[0]]

    def adapting(self, *, step: float | None = None, forget: float | None = None) -> Self:
        """With a new step or forgetting factor. One that its rule lacks is an `InputError`."""
        return self.with_codes(**adaptation(self.design, step, forget))

    @property
    def pace(self) -> dict[str, float]:
        """Whichever of `step` and `forget` its rule adapts by, as `adapting` takes it."""
        return {"step": self.step} if self.forget is None else {"forget": self.forget}

    @property
    def guards(self) -> Guards | None:
        """None if they are all open, as where no noise was measured."""
        if not any_closed(self.preset):
            return None
        settings, never = self.preset.settings, distance_format(self.design).max

        def in_units(register: str, columns: Sequence[Column]) -> dict[str, float]:
            pairs = zip(columns, settings.get(register, ()), strict=False)
            return {c.name: code * c.scale.per_code for c, code in pairs if 0 < code < never}

        [hold], [patience] = (settings.get(name, [0]) for name in ("hold", "patience"))
        limits = in_units("error_limit", self.outputs)
        return Guards(in_units("jitter", self.inputs), hold, limits, patience)

    def without_guards(self) -> Self:
        """On a design that has none, so that every row is learned."""
        design, preset = self.design.without_guards(self.preset)
        return replace(self, design=design, preset=preset)

    @property
    def core_weights(self) -> Reals:
        """The weights of the core's features, [output, *term], whatever words its rule keeps."""
        return self.design.rule.weights(self.design, self.design.weights_in(self.preset))

    def with_core_weights(self, weights: Reals) -> Self:
        return self.with_weight_codes(self.design.rule.words(self.design, weights))

    @contextmanager
    def on(self, device: str | Device) -> Iterator[Device]:
        """A device that holds this model. One that was open already stays open."""
        if isinstance(device, Device):
            require_design(device, self.design)
            device.reset(self.preset)
            yield device
        else:
            with open_device(device, self.design) as opened:
                opened.reset(self.preset)
                yield opened

    def read_from(self, device: Device) -> Self:
        """This model with the weights that `device` has learned, pending updates included."""
        device.flush()
        return self.with_weight_codes(device.read_weights())

    def save(self, path: str | Path) -> None:
        ModelFile(
            "bellwork model",
            VERSION,
            self.kind,
            self.design.to_dict(),
            self.inputs,
            self.outputs,
            {field.name: getattr(self, field.name) for field in self._details()},
            dict(self.preset.settings),
            self.design.weights_in(self.preset).ravel().tolist(),
        ).write(path)

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        design: Design[Any] = Design.from_dict(file.design)
        addresses = design.weight_addresses
        if len(file.weights) != addresses.size:
            raise InputError(f"it has {len(file.weights)} weights, and its design {addresses.size}")
        preset = Preset(file.settings, np.array(file.weights, np.int64).reshape(addresses.shape))
        types: list[Any] = [
            (f.name, f.type, *[f.default] * (f.default is not MISSING)) for f in cls._details()
        ]
        schema = msgspec.defstruct("details", types, kw_only=True, forbid_unknown_fields=True)
        details = msgspec.structs.asdict(msgspec.convert(file.details, schema))
        return cls(design, preset, file.inputs, file.outputs, **details)

    @classmethod
    def _details(cls) -> Sequence[Field[Any]]:
        """The fields that a kind adds. An older file may lack those that have a default."""
        return fields(cls)[len(fields(Model)) :]
