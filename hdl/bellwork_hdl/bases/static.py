"""What the bases of static maps share: a size chosen at run time, and derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from amaranth.hdl import Cat, Mux, Value

from ..fields import Field
from ..fixed import Format
from ..pipeline import Delay, Pipeline
from ..registers import Access, Register
from .basis import Basis, Sample

if TYPE_CHECKING:
    from ..design import Design

MAX_ORDER = 2

ORDER = Format(MAX_ORDER.bit_length(), 0, signed=False)


@dataclass(frozen=True)
class ActiveSize:
    """How to use part of a basis: the codes that its range maps to, and registers to set."""

    low: int
    high: int
    settings: dict[str, int]


class Static(Basis, frozen=True, kw_only=True):
    """Features of the present inputs alone.

    derivatives: whether a sample may ask for a derivative of the features in their place. The
        output is then that derivative of the map, and learning a second derivative towards zero
        descends the curvature penalty (Bishop, 3 and 31).
    """

    inputs: int = 1
    derivatives: bool = False

    @property
    def input_count(self) -> int:
        return self.inputs

    @property
    def capacity(self) -> int:
        """The largest size that can be chosen at run time."""
        raise NotImplementedError

    def active(self, design: Design, size: int) -> ActiveSize:
        """Spread `size` units over an input's range."""
        raise NotImplementedError

    def derivative_gain(self, size: int, order: int) -> float:
        """Turns an output into the derivative by an input whose range is scaled to [0, 1]."""
        raise NotImplementedError

    def fields(self, design: Design) -> Sequence[Field]:
        doc = "which derivative to take by each input: 0, 1 or 2"
        return [Field("order", ORDER, doc, self.inputs)] if self.derivatives else []

    def registers(self, design: Design) -> Sequence[Register]:
        if not (self.derivatives and design.learns):
            return []
        step, doc = design.formats.step, "μλ: the step of samples that take a derivative"
        return [Register("smoothing_step", Access.SETTING, step, doc, int(step.encode(0.5)))]

    def condition(self, pipe: Pipeline, design: Design, sample: Sample) -> Sample:
        if "smoothing_step" not in sample.settings:
            return sample

        def chosen(step: Value, smoothing_step: Value, *orders: Value) -> Value:
            return Mux(Cat(orders).any(), smoothing_step, step)

        operands = sample.step, *sample.settings["smoothing_step"], *sample.fields["order"]
        return replace(sample, step=pipe.logic(chosen, *operands, cost=Delay.LUT, name="step"))
