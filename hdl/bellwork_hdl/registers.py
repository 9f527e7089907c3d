"""The register map of a core, and the bus that reaches it."""

import enum
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .fixed import Codes, Format

type Settings = Mapping[str, tuple[int, ...]]
"""Every word of some registers, by name."""

WORD = Format(32, 0, signed=False)
ADDRESS_WIDTH = 20
WEIGHT_BASE = 1 << ADDRESS_WIDTH - 1
"""Addresses count words. Registers start at zero and weights here."""
SNAPSHOT_BASE = WEIGHT_BASE >> 1
"""A snapshot of the weights, laid out as they are, starts here."""

REQUEST = data.StructLayout({"data": WORD.width, "address": ADDRESS_WIDTH, "write": 1})

BUS = wiring.Signature(
    {"request": Out(stream.Signature(REQUEST)), "response": In(stream.Signature(WORD.width))}
)
"""Every request gets one response: the word read, sign-extended, or zero for a write."""


class Access(enum.Enum):
    CONSTANT = "read-only"
    SETTING = "read, write"
    COUNTER = "read, write to clear"
    STATUS = "read"
    COMMAND = "write"


@dataclass(frozen=True)
class Register:
    """`count` consecutive words, which start as the code or the codes `init`."""

    name: str
    access: Access
    format: Format
    doc: str
    init: int | tuple[int, ...] = 0
    count: int = 1


class RegisterMap:
    """Registers at consecutive addresses, in the order given."""

    def __init__(self, registers: Iterable[Register]) -> None:
        self._registers = {register.name: register for register in registers}
        self._addresses = {}
        self.word_count = 0
        for register in self:
            self._addresses[register.name] = self.word_count
            self.word_count += register.count

    def __iter__(self) -> Iterator[Register]:
        return iter(self._registers.values())

    def __getitem__(self, name: str) -> Register:
        return self._registers[name]

    def __contains__(self, name: str) -> bool:
        return name in self._registers

    def address(self, name: str) -> int:
        return self._addresses[name]

    def with_access(self, access: Access) -> list[Register]:
        return [register for register in self if register.access is access]


@dataclass(frozen=True)
class Preset:
    """The state of a core after power-on and after each reset, in codes.

    `settings` gives every word of the registers it names; the others keep their defaults.
    `weights` has the shape of `Design.weight_addresses`. Left out, see `Design.weights_in`.
    """

    settings: Settings = field(default_factory=dict)
    weights: Codes | None = None

    def words(self, register: Register) -> tuple[int, ...]:
        init = register.init
        default = init if isinstance(init, tuple) else (init,) * register.count
        return tuple(self.settings.get(register.name, default))

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, settings={**self.settings, **settings})
