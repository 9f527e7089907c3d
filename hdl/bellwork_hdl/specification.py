"""A basis, word lengths and a folding, and the formats and weight layout that follow from them."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
from amaranth.utils import ceil_log2

from .bases.basis import Basis
from .bases.static import Static
from .errors import InputError, require_between
from .fields import FLAG, Field, Payload
from .fixed import Codes, Format
from .formats import Formats
from .registers import SNAPSHOT_BASE, WEIGHT_BASE, WORD, Preset

MAX_OUTPUTS = 8
MAX_CHANNELS = 256
MAX_FOLD = 256
MAX_LOOKAHEAD = 48
MAX_WARP_WIDTH = 24

FOLDING = ("fold", "lookahead", "pipelining")
"""The fields that trade rate for size. A model runs on any folding of its design."""


@dataclass(frozen=True)
class Specification[B: Basis = Basis]:
    """All of a `Design` except its rule.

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
    guards: if true, a core that learns one stream can hold its model at rest and through wild
        targets. Their registers start open.
    warp_width: if given, inputs have this many bits, and a warp turns them into data.
    """

    basis: B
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
    guards: bool = True
    warp_width: int | None = None

    def __post_init__(self) -> None:
        require_between("outputs", self.outputs, 1, MAX_OUTPUTS)
        require_between("channels", self.channels, 1, MAX_CHANNELS)
        if self.channels > 1 and (self.basis.has_state or self.basis.hidden_sets):
            raise InputError("only a static map with fixed features can have several channels")
        require_between("data_width", self.data_width, 8, 16, "multipliers have 18-bit ports")
        if self.warp_width is not None:
            if not isinstance(self.basis, Static):
                raise InputError("only a static map can have a warp_width")
            require_between("warp_width", self.warp_width, self.data_width, MAX_WARP_WIDTH)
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

    @property
    def guarded(self) -> bool:
        return self.guards and self.learns and self.channels == 1

    @cached_property
    def formats(self) -> Formats:
        return Formats(
            self.data_width, self.weight_width, self.weight_headroom, self.basis.energy_range
        )

    @property
    def input_format(self) -> Format:
        return replace(self.formats.data, width=self.warp_width or self.data_width)

    @cached_property
    def sample(self) -> Payload:
        """What goes in."""
        data, own = self.formats.data, self.basis.fields(self)
        # Curvature rows must reach past the range, where a warped input has no codes.
        on_grid = Field("on_grid", FLAG, "1 if x is a position that needs no warp; usually 0")
        return Payload(
            (
                Field("x", self.input_format, "inputs", self.basis.input_count),
                Field("target", data, "what the outputs should have been", self.outputs),
                Field("learn", FLAG, "1 to predict and then learn, 0 only to predict"),
                *own,
                *[on_grid] * bool(self.warp_width and own),
            )
        )

    @cached_property
    def result(self) -> Payload:
        """What comes out, once for each sample."""
        doc = "the outputs before the sample was learned"
        return Payload((Field("prediction", self.formats.error, doc, self.outputs),))

    @property
    def weight_sets(self) -> int:
        """A set of weights for each output, and then any that the outputs share."""
        return self.outputs + self.basis.hidden_sets

    @property
    def bank_count(self) -> int:
        """Weights of one output that a sample touches. Each lies in a bank of its own."""
        return math.prod(self.basis.banks)

    @property
    def channel_width(self) -> int:
        return ceil_log2(self.channels)

    @property
    def bank_depth(self) -> int:
        """Rows in a bank. The low bits of a row's number select the channel."""
        return (self.basis.bank_depth - 1 << self.channel_width) + self.channels

    @property
    def row_width(self) -> int:
        return ceil_log2(self.bank_depth)

    @cached_property
    def bank_addresses(self) -> Codes:
        """The bus address of each weight in the banks, by set and then in the basis's order.

        The sets of the first channel come first, then those of the second, and so on.
        """
        bank, row = self.basis.placement()
        slot = np.add.outer(np.arange(self.weight_sets) * self.bank_count, bank)
        first = WEIGHT_BASE + (slot << self.row_width) + (row << self.channel_width)
        return np.concatenate([first + channel for channel in range(self.channels)])

    @property
    def weight_addresses(self) -> Codes:
        """The bus address of each word that is learned. A `Design` asks its rule."""
        return self.bank_addresses

    @property
    def term_count(self) -> int:
        """Weights of one output."""
        return self.bank_addresses[0].size

    def predicting(self) -> Specification[B]:
        """The same without a learner."""
        settings = {field.name: getattr(self, field.name) for field in fields(Specification)}
        return replace(Specification(**settings), learns=False)

    def weights_in(self, preset: Preset) -> Codes:
        """The weights of a core that starts from `preset`."""
        weights = self.basis.initial_weights(self) if preset.weights is None else preset.weights
        return 0 * self.weight_addresses if weights is None else weights

    @property
    def weight_span(self) -> int:
        """Addresses from the first weight to the last, with the gaps between banks."""
        return int(self.weight_addresses.max()) + 1 - WEIGHT_BASE
