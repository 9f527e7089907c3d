"""Bhama and Singh's identifier: φ = [x; u] and the target is dx/dt, so the weights are [A B]."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from amaranth.hdl import Mux

from ..errors import InputError, require_between
from ..fixed import Format
from ..pipeline import Delay, Pipeline, Timed, any_of, earlier, subtract, total
from ..registers import Access, Register
from .basis import Context, Sample
from .conditioning import UNIT_GAIN, gain_format, limited
from .regression import Regression

MAX_STATES = 8
MAX_INPUTS = 4


class StateSpace(Regression, frozen=True, kw_only=True, tag="state-space", tag_field="kind"):
    """A sample's `x` holds the states and then the inputs.

    differencing: whether the core can work from the states alone. While the register
        `differenced` is not zero, that many of `x` are the states and the rest are inputs. The
        target is then ignored, and the trapezoidal rule takes its place:

            rate_scale (x[t] - x[t-1]) = w·[(x[t] + x[t-1]) / 2; u[t-1]]

        For a linear plant whose inputs are held, that is exact, with tanh(AT/2) in place of AT/2.
        It needs `filtering`, against the noise that a difference brings.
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
    def stages(self) -> list[str]:
        return ["differences"] * self.differencing + super().stages

    def check(self, design: Context) -> None:
        require_between("states", self.states, 1, MAX_STATES)
        require_between("inputs", self.inputs, 0, MAX_INPUTS)
        if self.differencing and design.outputs != self.states:
            raise InputError(f"outputs must be {self.states}: each state has one derivative")
        if self.differencing and not self.filtering:
            raise InputError("differencing needs filtering")
        super().check(design)

    def registers(self, design: Context) -> Sequence[Register]:
        setting, gain = Access.SETTING, gain_format(design)
        count = Format(self.states.bit_length(), 0, signed=False)
        differencing = [
            Register("differenced", setting, count, "states whose changes are the targets, or 0"),
            Register("rate_scale", setting, gain, "multiplies each change", UNIT_GAIN, self.states),
        ]
        return [*differencing * self.differencing, *super().registers(design)]

    def linear_terms(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        if not self.differencing:
            return sample
        [count], real = sample.settings["differenced"], sample.real
        is_state = [
            pipe.logic(lambda n, place=place: n > place, count, cost=Delay.LUT, name="is_state")
            for place in range(self.states)
        ]
        from_states = is_state[0]

        def either(condition: Timed, a: Timed, b: Timed) -> Timed:
            return pipe.logic(Mux, condition, a, b, cost=Delay.LUT, name="x", fraction=a.fraction)

        now = [pipe.registered(x) for x in sample.x]
        before = [earlier(pipe, x, 1, when=real)[0] for x in now]
        pairs = list(zip(now, before, strict=True))[: self.states]
        doubled = [total(pipe, pair, "midpoint") for pair in pairs]
        midpoints = [x.rewired(x.value.shift_right(1), x.fraction) for x in doubled]
        changes = [subtract(pipe, *pair, "change") for pair in pairs]
        gains = sample.settings["rate_scale"]
        rates, clipped = limited(pipe, design, pipe.multiply, changes, gains)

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
        held = [*map(either, is_state, midpoints, before, strict=False), *before[self.states :]]
        return replace(
            sample,
            x=list(map(partial(either, from_states), held, now, strict=True)),
            target=list(map(partial(either, from_states), rates, sample.target, strict=True)),
            out_of_range=out_of_range,
            fields={**sample.fields, "restart": [restart]},
        )
