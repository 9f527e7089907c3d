"""What a core asks of a learning rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from amaranth.hdl import Cat, Mux, Value
from amaranth.lib import wiring

from ..bases.basis import Basis, Sample
from ..fixed import Codes, Format, Reals
from ..guards import Verdict, input_guard_registers, target_guard_registers
from ..pipeline import Delay, Pipeline, Timed, any_of, saturate
from ..registers import Access, Register, Settings
from ..specification import Specification
from ..warp import warp_registers
from .plan import Plan


@dataclass(frozen=True)
class Outcome:
    """What comes of one sample."""

    prediction: Sequence[Timed]
    result_clipped: Timed
    weight_clipped: Timed
    verdicts: Sequence[Verdict] = ()

    @classmethod
    def saturating(
        cls,
        pipe: Pipeline,
        design: Specification,
        wide: Sequence[Timed],
        clipped: Sequence[Timed],
        weight_clipped: Timed,
        verdicts: Sequence[Verdict] = (),
    ) -> Self:
        """From predictions that may not fit, and a flag for all that was `clipped` before them."""
        results = [saturate(pipe, y, design.formats.error, "prediction") for y in wide]
        flag = any_of(pipe, [*clipped, *(flag for _, flag in results)], "clipped")
        return cls([y for y, _ in results], flag, weight_clipped, verdicts)


@dataclass(frozen=True)
class Rule(ABC):
    """How a core turns features and targets into predictions and weights."""

    name: ClassVar[str]
    """As a design file gives it."""

    scope: ClassVar[str]
    """The bases that it suits, in words."""

    revision: ClassVar[int] = 1
    """Of its arithmetic. It is part of a design's id: raise it when any result's bits change."""

    @abstractmethod
    def suits(self, basis: Basis) -> bool: ...

    def check(self, design: Specification[Any]) -> None:  # noqa: B027
        """Raise `InputError` if the rule cannot be built into `design`."""

    @abstractmethod
    def registers(self, design: Specification[Any]) -> Sequence[Register]:
        """What the rule adds to the register map."""

    def screens(self, design: Specification[Any]) -> bool:
        """Whether it keeps wild targets out, by `guards.screen_all`."""
        return design.guarded

    def settings_for(self, design: Specification[Any], size: int) -> Settings:
        """Those of its registers that depend on how many of the basis's units are in use."""
        return {}

    def weight_addresses(self, design: Specification[Any]) -> Codes:
        """The bus address of each word that it learns. By default those are the weights alone."""
        return design.bank_addresses

    def weights(self, design: Specification[Any], words: Codes) -> Reals:
        """The weights [..., output, *term] that those words stand for.

        A multiplier sees a word rounded down, so learning leaves it that much higher.
        """
        return design.formats.weight.decode(words) - design.formats.tap.lsb / 2

    def words(self, design: Specification[Any], weights: Reals) -> Codes:
        """The inverse of `weights`."""
        return design.formats.weight.encode(weights + design.formats.tap.lsb / 2)

    def usual_settings(self, design: Specification[Any]) -> dict[str, Any]:
        """The fields to change in a design that was made for another rule."""
        return {}

    def foldings(self, design: Specification[Any]) -> Iterator[tuple[int, int | None]]:
        """Folds and look-aheads to try after the design's own, roughly from the fastest."""
        operations = design.outputs * design.bank_count
        folds = sorted({math.ceil(operations / lanes) for lanes in range(1, operations + 1)})
        folds += [2 * operations, 4 * operations, 8 * operations]
        # Without look-ahead a sample takes about three passes over its weights, and the latency.
        options: list[tuple[int, int, int | None]]
        options = [(3 * fold + 6, fold, 0) for fold in folds if fold >= design.fold]
        if design.lookahead != 0:
            options += [(fold, fold, None) for fold in folds if fold > design.fold]
        return (option[1:] for option in sorted(options, key=lambda option: option[0]))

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
    """The registers of the basis and the rule, in the order of their addresses."""
    data, step, inputs = design.formats.data, design.formats.step, design.basis.input_count
    return [
        Register("step", Access.SETTING, step, "the normalised step", int(step.encode(0.5))),
        Register("input_low", Access.SETTING, data, "lower limits", data.min, inputs),
        Register("input_high", Access.SETTING, data, "upper limits", data.max, inputs),
        *design.basis.registers(design),
        *rule.registers(design),
        *design.basis.unit_registers(design),
        *warp_registers(design),
    ]


def service_registers(design: Specification, rule: Rule) -> list[Register]:
    """The further ones that keep a model whole while it learns unattended. They end the map."""
    return [
        *design.basis.service_registers(design),
        *input_guard_registers(design) * design.guarded,
        *target_guard_registers(design) * rule.screens(design),
    ]


def datapath_registers(design: Specification, rule: Rule) -> list[Register]:
    return setting_registers(design, rule) + service_registers(design, rule)


def smoothing_step(design: Specification, number_format: Format, init: float) -> list[Register]:
    """The register through which a rule descends the curvature penalty, if `design` needs one."""
    doc = "μλ: the step of samples that take a derivative"
    code = int(number_format.encode(init))
    register = Register("smoothing_step", Access.SETTING, number_format, doc, code)
    return [register] if design.learns and "order" in design.sample.layout.members else []


def sample_step(pipe: Pipeline, sample: Sample) -> Timed:
    """A sample that takes a derivative has a step of its own."""
    [step] = sample.settings["step"]
    if "smoothing_step" not in sample.settings:
        return step

    def chosen(step: Value, smoothing_step: Value, *orders: Value) -> Value:
        return Mux(Cat(orders).any(), smoothing_step, step)

    operands = step, *sample.settings["smoothing_step"], *sample.fields["order"]
    return pipe.logic(chosen, *operands, cost=Delay.LUT, name="step")
