"""The description of a core: the one source of its formats, payloads and register map."""

import hashlib
import json
import math
import tomllib
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from amaranth.utils import ceil_log2

from .bases import Basis, basis_from_dict
from .errors import InputError, require_between
from .fields import FLAG, Field, Payload
from .fixed import Codes
from .formats import Formats
from .registers import SNAPSHOT_BASE, WEIGHT_BASE, WORD, Access, Preset, Register, RegisterMap

FILE_VERSION = 1
MAX_OUTPUTS = 8
MAX_CHANNELS = 256
MAX_FOLD = 256
MAX_LOOKAHEAD = 48

_SHIPPED = resources.files(__package__) / "designs"
_SNAPSHOT_REGISTERS = (
    Register("snapshot", Access.COMMAND, FLAG, "copies the weights, without disturbing them"),
    Register("snapshot_samples", Access.STATUS, WORD, "what `samples` was at the last snapshot"),
)


@dataclass(frozen=True)
class Design:
    """A core that can be built. Any other is refused with an `InputError` that says why.

    basis: what the features are.
    outputs: how many targets are learned, each with weights of its own.
    channels: how many independent streams take turns, sample by sample from a reset on. Each has
        its own weights; settings and counters are shared.
    data_width: bits in an input or a target.
    weight_width: bits in a stored weight.
    weight_headroom: weights lie within ±2**weight_headroom.
    fold: how many operations of one kind take turns on the same hardware.
    lookahead: how many updates are pending at any time. Left out, it is the least that allows
        a sample every `fold` clocks. Given, samples are spaced as widely as it demands.
    pipelining: "deep" puts less logic between registers, for a fast clock, and "shallow" puts
        more, for a small chip. Each registers both sides of the multipliers.
    learns: if false, the core only predicts, and has no hardware for updates.
    snapshots: if true, the core can copy all its weights as of one sample, and has a queue for
        the samples that arrive meanwhile.
    """

    basis: Basis
    outputs: int = 1
    channels: int = 1
    data_width: int = 16
    weight_width: int = 30
    weight_headroom: int = 3
    fold: int = 1
    lookahead: int | None = None
    pipelining: Literal["shallow", "standard", "deep"] = "standard"
    learns: bool = True
    snapshots: bool = False

    def __post_init__(self) -> None:
        require_between("outputs", self.outputs, 1, MAX_OUTPUTS)
        require_between("channels", self.channels, 1, MAX_CHANNELS)
        if self.channels > 1 and (self.basis.remembers or self.basis.shared_sets):
            raise InputError("only a static map with fixed features can have several channels")
        require_between("data_width", self.data_width, 8, 16, "multipliers have 18-bit ports")
        require_between("weight_headroom", self.weight_headroom, 0, 7)
        require_between(
            "weight_width",
            self.weight_width,
            self.data_width + self.weight_headroom,
            WORD.width,
            "a weight must resolve one data code, and fit a bus word",
        )
        require_between("fold", self.fold, 1, MAX_FOLD)
        if self.lookahead is not None:
            require_between("lookahead", self.lookahead, 0, MAX_LOOKAHEAD)
        if self.pipelining not in ("shallow", "standard", "deep"):
            raise InputError(
                f"pipelining must be shallow, standard or deep, not {self.pipelining!r}"
            )
        self.basis.check(self)
        room = SNAPSHOT_BASE if self.snapshots else WEIGHT_BASE
        if (words := self.weight_sets * self.bank_count << self.row_width) > room:
            raise InputError(f"the weights take {words} addresses; the bus has {room}")

    @cached_property
    def formats(self) -> Formats:
        return Formats(
            self.data_width, self.weight_width, self.weight_headroom, self.basis.energy_range
        )

    @cached_property
    def sample(self) -> Payload:
        """What goes in."""
        data = self.formats.data
        return Payload(
            (
                Field("x", data, "inputs", self.basis.input_count),
                Field("target", data, "what the outputs should have been", self.outputs),
                Field("learn", FLAG, "1 to predict and then learn, 0 only to predict"),
                *self.basis.fields(self),
            )
        )

    @cached_property
    def result(self) -> Payload:
        """What comes out, once for each sample."""
        doc = "the outputs before the sample was learned"
        return Payload((Field("prediction", self.formats.error, doc, self.outputs),))

    @cached_property
    def registers(self) -> RegisterMap:
        data, step, inputs = self.formats.data, self.formats.step, self.basis.input_count
        setting, counter = Access.SETTING, Access.COUNTER
        return RegisterMap(
            [
                Register("id", Access.CONSTANT, WORD, "a hash of the design", self.id),
                Register("version", Access.CONSTANT, WORD, "of the design format", FILE_VERSION),
                Register("flush", Access.COMMAND, FLAG, "applies every pending update"),
                Register("samples", counter, WORD, "samples taken, modulo 2**32"),
                Register("out_of_range", counter, WORD, "samples with an input past its limits"),
                Register("error_saturations", counter, WORD, "samples with a clipped result"),
                Register("weight_saturations", counter, WORD, "updates that clipped a weight"),
                Register("step", setting, step, "the normalised step", int(step.encode(0.5))),
                Register("input_low", setting, data, "lower limits", data.min, inputs),
                Register("input_high", setting, data, "upper limits", data.max, inputs),
                *self.basis.registers(self),
                *(_SNAPSHOT_REGISTERS if self.snapshots else ()),
            ]
        )

    @property
    def weight_sets(self) -> int:
        """A set of weights for each output, and then any that the outputs share."""
        return self.outputs + self.basis.shared_sets

    @property
    def bank_count(self) -> int:
        """Weights of one output that a sample touches. Each lies in a bank of its own."""
        return math.prod(self.basis.banks)

    @property
    def channel_width(self) -> int:
        return ceil_log2(self.channels)

    @property
    def rows(self) -> int:
        """In a bank. The low bits of a row's number are its channel."""
        return (self.basis.rows - 1 << self.channel_width) + self.channels

    @property
    def row_width(self) -> int:
        return ceil_log2(self.rows)

    @cached_property
    def weight_addresses(self) -> Codes:
        """The bus address of each weight, indexed by set and then as the basis orders them.

        The sets of the first channel come first, then those of the second, and so on.
        """
        bank, row = self.basis.placement()
        slot = np.add.outer(np.arange(self.weight_sets) * self.bank_count, bank)
        first = WEIGHT_BASE + (slot << self.row_width) + (row << self.channel_width)
        return np.concatenate([first + channel for channel in range(self.channels)])

    def weights_in(self, preset: Preset) -> Codes:
        return self.basis.initial_weights(self) if preset.weights is None else preset.weights

    @property
    def weight_span(self) -> int:
        """Addresses from the first weight to the last, with the gaps between banks."""
        return int(self.weight_addresses.max()) + 1 - WEIGHT_BASE

    @cached_property
    def id(self) -> int:
        digest = hashlib.sha256(json.dumps(self.to_dict(), sort_keys=True).encode()).digest()
        return int.from_bytes(digest[:4])

    def to_dict(self) -> dict[str, Any]:
        """Plain data, for TOML or JSON."""
        table = {"version": FILE_VERSION} | msgspec.to_builtins(self)
        return {key: value for key, value in table.items() if value is not None}

    @classmethod
    def from_dict(cls, table: dict[str, Any]) -> Self:
        table = dict(table)
        if (version := table.pop("version", FILE_VERSION)) != FILE_VERSION:
            raise InputError(f"design version {version!r} is not known; this is {FILE_VERSION}")
        if unknown := table.keys() - cls.__dataclass_fields__.keys():
            known = ", ".join(cls.__dataclass_fields__)
            raise InputError(f"a design has no setting {min(unknown)!r}; it has {known}")
        try:
            basis = basis_from_dict(table.pop("basis", None))
            kinds = cls.__annotations__
            settings = {key: _convert(key, value, kinds[key]) for key, value in table.items()}
        except msgspec.ValidationError as error:
            raise InputError(f"basis: {error}") from None
        return cls(basis, **settings)

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """A shipped design by name, or a TOML file."""
        file = _SHIPPED / f"{source}.toml" if source in shipped_designs() else Path(source)
        try:
            return cls.from_dict(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except FileNotFoundError:
            names = ", ".join(shipped_designs())
            raise InputError(f"{source} is neither a file nor a shipped design ({names})") from None
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{source}: {error}") from None


def shipped_designs() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _SHIPPED.iterdir())


def _convert(name: str, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}") from None
