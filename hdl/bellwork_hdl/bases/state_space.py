"""Bhama and Singh's identifier: φ = [x; u] and the target is dx/dt, so the weights are [A B]."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from amaranth.hdl import Mux

from ..errors import InputError, require_between
from ..fields import FLAG, Field
from ..fixed import Format
from ..pipeline import Delay, Pipeline, Timed, any_of, each, earlier, subtract, total
from ..pipeline.filters import LOW_PASS_SHIFT_WIDTH, low_pass
from ..registers import Access, Register
from .basis import Sample
from .conditioning import UNIT_GAIN, gain_format, scaled
from .regression import Regression

if TYPE_CHECKING:
    from ..design import Design

MAX_STATES = 8
MAX_INPUTS = 4


class StateSpace(Regression, frozen=True, kw_only=True, tag="state-space", tag_field="kind"):
    """A sample's `x` holds the states and then the inputs.

    differencing: whether the core can work from the states alone. While the register
        `from_states` is set, the target is ignored and the trapezoidal rule takes its place:

            rate_scale (x[t] - x[t-1]) = w·[(x[t] + x[t-1]) / 2; u[t-1]]

        For a linear plant whose inputs are held, that is exact, with tanh(AT/2) in place of AT/2.
        In either mode one low-pass filter then acts on every term and target. Being linear, it
        leaves the equation true and takes out most of the noise that a difference brings.
    """

    states: int = 4
    inputs: int = 2
    differencing: bool = False

    @property
    def input_count(self) -> int:
        return self.states + self.inputs

    @property
    def linear_count(self) -> int:
        return self.input_count

    @property
    def remembers(self) -> bool:
        return self.differencing

    @property
    def stages(self) -> list[str]:
        return ["differences", "low-pass filter"] * self.differencing + super().stages

    def check(self, design: "Design") -> None:
        require_between("states", self.states, 1, MAX_STATES)
        require_between("inputs", self.inputs, 0, MAX_INPUTS)
        if self.differencing and design.outputs != self.states:
            raise InputError(f"outputs must be {self.states}: each state has one derivative")
        super().check(design)

    def fields(self, design: "Design") -> Sequence[Field]:
        doc = "1 if the sample does not follow on from the last: the filter starts afresh"
        return [Field("restart", FLAG, doc)] * self.differencing

    def registers(self, design: "Design") -> Sequence[Register]:
        setting, gain = Access.SETTING, gain_format(design)
        shift = Format(LOW_PASS_SHIFT_WIDTH, 0, signed=False)
        differencing = [
            Register("from_states", setting, FLAG, "1 to take differences of states as targets"),
            Register("rate_scale", setting, gain, "multiplies each", UNIT_GAIN, self.states),
            Register("filter", setting, shift, "log2 of the filter's time constant in samples"),
        ]
        return [*differencing * self.differencing, *super().registers(design)]

    def linear_terms(self, pipe: Pipeline, design: "Design", sample: Sample) -> Sample:
        if not self.differencing:
            return sample
        [from_states], real = sample.settings["from_states"], sample.real

        def by_mode(derived: Timed, given: Timed) -> Timed:
            operands = from_states, derived, given
            return pipe.logic(
                Mux, *operands, cost=Delay.LUT, name=given.name, fraction=given.fraction
            )

        now = [pipe.registered(x) for x in sample.x]
        before = [earlier(pipe, x, 1, when=real)[0] for x in now]
        pairs = list(zip(now, before, strict=True))[: self.states]
        doubled = [total(pipe, pair, "midpoint") for pair in pairs]
        midpoints = [x.rewired(x.value.shift_right(1), x.fraction) for x in doubled]
        changes = [subtract(pipe, *pair, "change") for pair in pairs]
        rates, clipped = scaled(pipe, design, changes, sample.settings["rate_scale"])

        # The first sample after a reset has nothing to follow on from.
        [started] = earlier(pipe, real, 1, when=real)
        restart = pipe.logic(
            lambda asked, started: asked | ~started,
            sample.fields["restart"][0],
            started,
            cost=Delay.LUT,
            name="restart",
        )
        out_of_range = pipe.logic(
            lambda outside, clipped, restart, mode: outside | clipped & ~restart & mode,
            sample.out_of_range,
            any_of(pipe, clipped, "clipped"),
            restart,
            from_states,
            cost=Delay.LUT,
            name="out_of_range",
        )
        return replace(
            sample,
            x=list(map(by_mode, midpoints + before[self.states :], now)),
            target=list(map(by_mode, rates, sample.target)),
            out_of_range=out_of_range,
            fields={**sample.fields, "restart": [restart]},
        )

    def filtered(self, pipe: Pipeline, sample: Sample) -> Sample:
        if not self.differencing:
            return sample
        [shift], [restart] = sample.settings["filter"], sample.fields["restart"]

        def smooth(values: Sequence[Timed]) -> list[Timed]:
            return each(pipe, lambda x: low_pass(pipe, x, shift, restart, sample.real), values)

        return replace(sample, x=smooth(sample.x), target=smooth(sample.target))
