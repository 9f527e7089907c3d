"""What a core asks of a learning rule."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth.lib import wiring

from ..bases.basis import Basis, Sample
from ..fixed import Format
from ..pipeline import Pipeline, Timed
from ..registers import Access, Register, Settings
from ..specification import Specification
from .plan import Plan


@dataclass(frozen=True)
class Outcome:
    """What comes of one sample."""

    prediction: Sequence[Timed]
    result_clipped: Timed
    weight_clipped: Timed


@dataclass(frozen=True)
class Rule(ABC):
    """How a core turns features and targets into predictions and weights."""

    name: ClassVar[str]
    """As a design file gives it."""

    revision: ClassVar[int] = 1
    """Of its arithmetic. It is part of a design's id: raise it when any result's bits change."""

    @abstractmethod
    def suits(self, basis: Basis) -> bool: ...

    def check(self, design: Specification[Any]) -> None:  # noqa: B027
        """Raise `InputError` if the rule cannot be built into `design`."""

    @abstractmethod
    def registers(self, design: Specification[Any]) -> Sequence[Register]:
        """What the rule adds to the register map."""

    def settings_for(self, design: Specification[Any], size: int) -> Settings:
        """Those of its registers that depend on how many of the basis's units are in use."""
        return {}

    @abstractmethod
    def first_plan(self, design: Specification[Any]) -> Plan:
        """The tightest timing that is worth trying."""

    @abstractmethod
    def build(
        self,
        pipe: Pipeline,
        design: Specification[Any],
        sample: Sample,
        port: wiring.PureInterface,
        plan: Plan,
    ) -> Outcome:
        """Add the gateware, with its weights on `port`. Raises `Replan` if `plan` is too tight."""


def setting_registers(design: Specification, rule: Rule) -> list[Register]:
    """Every register that the datapath reads, in the order of their addresses."""
    data, step, inputs = design.formats.data, design.formats.step, design.basis.input_count
    return [
        Register("step", Access.SETTING, step, "the normalised step", int(step.encode(0.5))),
        Register("input_low", Access.SETTING, data, "lower limits", data.min, inputs),
        Register("input_high", Access.SETTING, data, "upper limits", data.max, inputs),
        *design.basis.registers(design),
        *rule.registers(design),
        *design.basis.unit_registers(design),
    ]


def smoothing_step(design: Specification, number_format: Format, init: float) -> list[Register]:
    """The register through which a rule descends the curvature penalty, if `design` needs one."""
    doc = "μλ: the step of samples that take a derivative"
    code = int(number_format.encode(init))
    register = Register("smoothing_step", Access.SETTING, number_format, doc, code)
    return [register] if design.learns and "order" in design.sample.layout.members else []
