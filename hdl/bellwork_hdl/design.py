"""A design: a basis, a learning rule and a folding. It is the one description of a core."""

import hashlib
import json
import tomllib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from .bases import BASES
from .bases.basis import Basis
from .datapath import EVENTS, Schedule, close_loops, guard_events
from .errors import InputError
from .fields import FLAG
from .fixed import Codes
from .registers import WORD, Access, Preset, Register, RegisterMap, Settings
from .rules import RULES, rule_named
from .rules.rule import Rule, service_registers, setting_registers
from .specification import Specification

FILE_VERSION = 1

_SHIPPED = resources.files(__package__) / "designs"
_FIRST_REGISTERS = (
    Register("id", Access.CONSTANT, WORD, "a hash of the design"),
    Register("version", Access.CONSTANT, WORD, "of the design format", FILE_VERSION),
    Register("flush", Access.COMMAND, FLAG, "applies every pending update"),
)
_SNAPSHOT_REGISTERS = (
    Register("snapshot", Access.COMMAND, FLAG, "copies the weights, without disturbing them"),
    Register("snapshot_samples", Access.STATUS, WORD, "what `samples` was at the last snapshot"),
)


@dataclass(frozen=True)
class Design[B: Basis = Basis](Specification[B]):
    """A core that can be built. Any other is refused with an `InputError` that says why.

    rule: how it learns. Left out, it is the first of `RULES` that suits the basis.

    `Specification` has the other fields.
    """

    rule: Rule = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        suited = [rule for rule in RULES.values() if rule.suits(self.basis)]
        if self.rule is None:
            object.__setattr__(self, "rule", suited[0])
        if not self.rule.suits(self.basis):
            raise InputError(
                f"the rule {self.rule.name} cannot learn this {self.basis.kind()} basis, as it is "
                f"for {self.rule.scope}; {' or '.join(rule.name for rule in suited)} can"
            )
        self.rule.check(self)

    @cached_property
    def registers(self) -> RegisterMap:
        return RegisterMap(
            [
                *_FIRST_REGISTERS,
                *_counters(EVENTS),
                *setting_registers(self, self.rule),
                *_SNAPSHOT_REGISTERS * self.snapshots,
                *service_registers(self, self.rule),
                *_counters(guard_events(self, self.rule)),
            ]
        )

    @cached_property
    def weight_addresses(self) -> Codes:
        return self.rule.weight_addresses(self)

    def codes(self, preset: Preset, name: str) -> Codes:
        """What a register holds in a core that starts from `preset`."""
        return np.array([self.id] if name == "id" else preset.words(self.registers[name]), np.int64)

    def settings(self, **codes: ArrayLike) -> Settings:
        """Codes for a `Preset`, by register. Words that are not given are zero."""
        words = {name: [int(code) for code in np.ravel(codes[name])] for name in codes}
        return {
            name: (*given, *[0] * (self.registers[name].count - len(given)))
            for name, given in words.items()
        }

    @property
    def schedule(self) -> Schedule:
        """Its rate, latency and multipliers. The first use builds the datapath to find them."""
        return close_loops(self, self.rule)

    def with_rule(self, rule: Rule | None) -> Self:
        """With that rule, if one is given, and the word lengths and the folding that suit it."""
        if rule is None or rule == self.rule:
            return self
        settings = rule.usual_settings(self) if rule.suits(self.basis) else {}
        return replace(self, rule=rule, **settings)

    def without_learner(self, preset: Preset) -> tuple[Self, Preset]:
        """A core that only predicts, and what it starts from. It needs the weights alone."""
        plain = replace(self, rule=None, learns=False, snapshots=False)  # type: ignore[arg-type]
        if plain.rule == self.rule:
            return plain, preset
        weights = self.rule.weights(self, self.weights_in(preset))
        largest = float(abs(weights).max()) + self.formats.tap.lsb
        headroom = max(int(largest).bit_length(), Specification.weight_headroom)
        plain = replace(plain, weight_headroom=headroom, fold=1, lookahead=None)
        return plain, Preset(plain._own_settings(preset), plain.rule.words(plain, weights))

    def without_guards(self, preset: Preset) -> tuple[Self, Preset]:
        plain = replace(self, guards=False)
        return plain, replace(preset, settings=plain._own_settings(preset))

    def _own_settings(self, preset: Preset) -> Settings:
        return {name: codes for name, codes in preset.settings.items() if name in self.registers}

    def resolved(self) -> Self:
        """The same core, with the look-ahead that the scheduler chose written out."""
        return replace(self, lookahead=self.schedule.lookahead)

    @cached_property
    def id(self) -> int:
        """A hash of all that decides a result's bits: two cores with one id give the same."""
        deciding = {
            "design": self.resolved().to_dict(),
            "error loop": self.schedule.plan.loop.name,
            "formats": self.formats.all(),
            "arithmetic": [self.basis.revision, self.rule.revision],
        }
        text = json.dumps(deciding, sort_keys=True, default=str)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4])

    def to_dict(self) -> dict[str, Any]:
        """Plain data, for TOML or JSON."""
        table = {"version": FILE_VERSION} | msgspec.to_builtins(self) | {"rule": self.rule.name}
        return {key: value for key, value in table.items() if value is not None}

    @classmethod
    def from_dict(cls, table: dict[str, Any]) -> Design[Any]:
        table = dict(table)
        if (version := table.pop("version", FILE_VERSION)) != FILE_VERSION:
            raise InputError(f"design version {version!r} is not known; this is {FILE_VERSION}")
        types = {field.name: field.type for field in fields(cls)}
        if unknown := table.keys() - types.keys():
            known = ", ".join(types)
            raise InputError(f"a design has no setting {min(unknown)!r}; it has {known}")
        basis = _basis(table.pop("basis", None))
        rule: dict[str, Any] = {"rule": rule_named(table.pop("rule", None))}
        settings = {name: _converted(name, value, types[name]) for name, value in table.items()}
        return Design(basis, **settings | rule)

    @classmethod
    def load(cls, source: str | Path) -> Design[Any]:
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


def _counters(events: dict[str, str]) -> list[Register]:
    return [Register(name, Access.COUNTER, WORD, doc) for name, doc in events.items()]


def _basis(table: Any) -> Basis:
    kind = table.get("kind") if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in BASES:
        raise InputError(f"a design needs a [basis] whose kind is one of {', '.join(BASES)}")
    return _converted("basis", table, BASES[kind])


def _converted(name: str, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}") from None
