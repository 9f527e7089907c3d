# amaranth: UnusedElaboratable=no
"""A pipeline that places and balances its own registers."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value

from ..parts import Multiplier, Parts
from .clocks import pulse_after
from .ring import through_ring
from .timed import Delay, Timed

_UNHURRIED_BUDGET = 64
_LONGEST_WAIT_IN_REGISTERS = 2
_LONGEST_WINDOW_BY_OR = 4
"""A longer run of clocks is cheaper to open and close than to list."""
_LONGEST_SHIFT_REGISTER = 64
"""A longer wait for one pulse is counted."""

Choice = tuple[Value, Value]
"""A condition, and the value to pick when it holds."""


def select(choices: Sequence[Choice]) -> Value:
    """The value whose condition holds, or zero. At most one may hold."""
    return reduce(or_, (Mux(condition, value, 0) for condition, value in choices))


def pick(values: Sequence[Value], index: Value) -> Value:
    """`values[index]`. An index past the end picks one of them."""
    for bit in index:
        pairs = [values[i : i + 2] for i in range(0, len(values), 2)]
        values = [Mux(bit, pair[1], pair[0]) if pair[1:] else pair[0] for pair in pairs]
    return values[0]


@dataclass(frozen=True)
class SharedMultiplier:
    """One multiplier, and who uses it in each clock of the interval between samples."""

    part: Multiplier
    taken: set[int] = field(default_factory=set)
    turns: list[tuple[Value, Value, Value]] = field(default_factory=list)


class Pipeline:
    """Builds a datapath that never stalls, from operations on `Timed` values.

    A sample enters in each clock where `enter` is high. Samples in flight together must be a
    multiple of `interval` clocks apart; that is what lets operations at different times share a
    multiplier. Each operation starts when its operands are ready, delays the early ones, and
    takes a register where its logic would pass the budget. Call `finish` last, and
    call nothing from inside an `m.If`: the registers that it adds would obey the condition.
    """

    def __init__(
        self,
        m: Module,
        enter: Value,
        *,
        parts: Parts,
        pipelining: str,
        operand_width: int,
        fold: int,
        interval: int,
    ) -> None:
        self.m = m
        self.parts = parts
        self.budget = Delay.budget(pipelining, interval)
        self.fold = fold
        self.patience = fold - 1
        self.interval = interval
        self._multipliers: list[SharedMultiplier] = []
        self._within_reach: list[SharedMultiplier] = []
        self._nested: list[Pipeline] = []
        self._prefix = ""
        self._pipelining = pipelining
        self._enclosed = pipelining != "standard"
        self.frugal = pipelining == "shallow"
        """Whether flip-flops are scarce, so that bursts wait in memory."""
        self._operand_width = operand_width
        self._valid = {0: enter}
        self._windows: dict[tuple[int, ...], Value] = {}
        # Values are not hashable. Each entry keeps its source alive, so that its id is not reused.
        self._registers: dict[tuple[int, int, bool], tuple[Value, Signal]] = {}
        self._rings: dict[tuple[int, int, int], tuple[Value, Signal]] = {}
        self._held: dict[int, tuple[Value, int]] = {}

    @property
    def length(self) -> int:
        """Clocks after which a sample has left no work behind."""
        return max(self._valid) + 1

    def nested(self, m: Module, enter: Value, *, interval: int, deep: bool = False) -> Pipeline:
        """A pipeline for work that one sample enters many times. Its multipliers are its own."""
        inner = Pipeline(
            m,
            enter,
            parts=self.parts,
            pipelining="deep" if deep else self._pipelining,
            operand_width=self._operand_width,
            fold=self.fold,
            interval=interval,
        )
        inner._prefix = f"{self._prefix}inner_{len(self._nested)}_"
        self._nested.append(inner)
        return inner

    def meanwhile(self, enter: Value, *, interval: int) -> Pipeline:
        """A pipeline for work that is done while this one is empty, on this one's multipliers."""
        other = self.nested(self.m, enter, interval=interval)
        other._within_reach = [replace(each, taken=set()) for each in self._multipliers]
        return other

    @contextmanager
    def unhurried(self, when: bool = True) -> Iterator[None]:
        """For logic outside every loop: more registers, which leave its wires time to be long."""
        usual = self.budget
        self.budget = min(usual, _UNHURRIED_BUDGET) if when else usual
        yield
        self.budget = usual

    @property
    def multiplier_count(self) -> int:
        return len(self._multipliers) + sum(inner.multiplier_count for inner in self._nested)

    def valid(self, time: int) -> Value:
        """High when a sample is at `time`."""
        assert time >= 0
        if time not in self._valid:
            latest = max(known for known in self._valid if known < time)
            if _LONGEST_SHIFT_REGISTER < time - latest <= self.interval:
                self._valid[time] = pulse_after(self.m, self._valid[latest], time - latest)
            else:
                for stage in range(latest + 1, time + 1):
                    self._valid[stage] = Signal(name=f"valid_{stage}")
                    self.m.d.sync += self._valid[stage].eq(self._valid[stage - 1])
        return self._valid[time]

    def during(self, times: Sequence[int]) -> Value:
        """High when a sample is at any of `times`."""
        key = tuple(times)
        if len(key) == 1 or 0 in key:
            return Cat(self.valid(time) for time in key).any()
        if key not in self._windows:
            self._windows[key] = window = Signal(name=f"valid_{key[0]}_to_{key[-1]}")
            opens: Value = Cat(self.valid(time - 1) for time in key).any()
            if _LONGEST_WINDOW_BY_OR < len(key) == key[-1] + 1 - key[0] <= self.interval:
                opens = self.valid(key[0] - 1) | window & ~self.valid(key[-1])
            self.m.d.sync += window.eq(opens)
            self.valid(max(key))
        return self._windows[key]

    def at(self, x: Timed, time: int, span: int = 1) -> Timed:
        """`x`, delayed to `time`, and held for `span` clocks unless it is a burst."""
        assert time >= x.ready(span), f"{x.name} is not ready at {time}"
        if x.beats > 1:
            if self.frugal and time - x.time > _LONGEST_WAIT_IN_REGISTERS:
                key = id(x.value), x.time, time
                if key not in self._rings:
                    self._rings[key] = x.value, through_ring(self.m, x, time)
                return replace(x, value=self._rings[key][1], time=time, delay=0)
            while x.time < time:
                x = self._register(x, x.time)
            return x
        while (x.delay and x.time < time) or x.time + x.life < time + span:
            # Capturing as late as possible takes the fewest registers.
            last = x.time if x.delay else int(min(x.time + x.life, time)) - 1
            x = self._register(x, last)
        return replace(x, time=time, life=x.time + x.life - time)

    def origin(self, x: Timed) -> tuple[Value, int]:
        """Where and when `x` was, before any register held it."""
        value, time = x.value, x.time
        while id(value) in self._held:
            value, time = self._held[id(value)]
        return value, time

    def registered(self, x: Timed) -> Timed:
        return self.at(x, x.time + 1) if x.delay else x

    def align(self, operands: Sequence[Timed], cost: int = 0) -> list[Timed]:
        """`operands` at the first time that leaves room for `cost` more logic."""
        span = max(x.beats for x in operands)
        assert all(x.beats in (1, span) for x in operands)
        time = max(0, *(x.ready(span) for x in operands))
        if any(x.time == time and x.delay and x.delay + cost > self.budget for x in operands):
            time += 1
        return [self.at(x, time, span) for x in operands]

    def logic(
        self,
        function: Callable[..., Value],
        *operands: Timed,
        cost: int,
        name: str,
        fraction: int | None = None,
        shape: Shape | None = None,
    ) -> Timed:
        """Apply `function` to the codes. By default the result has the first one's fraction."""
        aligned = self.align(operands, cost)
        value = Value.cast(function(*(x.value for x in aligned)))
        result = Signal(value.shape() if shape is None else shape, name=name)
        self.m.d.comb += result.eq(value)
        return Timed(
            result,
            operands[0].fraction if fraction is None else fraction,
            aligned[0].time,
            min(x.life for x in aligned),
            max(x.beats for x in aligned),
            max(x.delay for x in aligned) + cost,
            name,
        )

    def multiply(
        self, a: Timed, b: Timed, name: str = "product", *, urgent: bool = False, bare: bool = False
    ) -> Timed:
        """The exact product. Unless `urgent`, it may wait, to share a part or to ease timing.

        bare: a part of its own registers the operands alone, as a shared one does.
        """
        fraction = a.fraction + b.fraction
        for constant, other in (a, b), (b, a):
            low, high = constant.bounds
            if low == high > 0 and low.bit_count() == 1:
                return other.rewired(other.value, fraction - low.bit_length() + 1).floor(fraction)

        shared = self.interval > 1
        a, b = self.align([a, b], Delay.BLOCK_WIRE + shared * Delay.mux(self.fold + 2))
        span = max(a.beats, b.beats)
        if shared:
            multiplier, time = self._find_turn(a.time, span, 0 if urgent else self.patience)
            a, b = self.at(a, time, span), self.at(b, time, span)
        else:
            # The wire to a multiplier can be long, so only a multiplexer may share its clock.
            direct = not self._enclosed and (urgent or max(a.delay, b.delay) <= Delay.mux(4))
            registers = (True, self._enclosed) if bare else (not direct, True)
            multiplier = self._add_multiplier(_signed_width(a), _signed_width(b), *registers)
        multiplier.turns.append((self.during(range(a.time, a.time + span)), a.value, b.value))

        part = multiplier.part
        return Timed(
            part.product[: _signed_width(a) + _signed_width(b)].as_signed(),
            fraction,
            a.time + part.register_inputs + part.register_output,
            beats=span,
            delay=Delay.BLOCK_WIRE + (not part.register_output) * Delay.MULTIPLY,
            name=name,
        )

    def dedicated_multiplier(self, a_width: int, b_width: int) -> Multiplier:
        """One with only its inputs registered, for the caller to wire."""
        return self._add_multiplier(a_width, b_width, True, False).part

    def finish(self) -> None:
        """Connect each multiplier to its users, now that all are known."""
        for part, turns in ((each.part, each.turns) for each in self._multipliers if each.turns):
            a, b = turns[0][1:]
            if len(turns) > 1:
                a = select([(turn, a) for turn, a, _ in turns])
                b = select([(turn, b) for turn, _, b in turns])
            self.m.d.comb += [part.a.eq(a), part.b.eq(b)]

    def _find_turn(self, earliest: int, span: int, patience: int) -> tuple[SharedMultiplier, int]:
        def slots(time: int) -> set[int]:
            return {(time + beat) % self.interval for beat in range(span)}

        free = (
            (multiplier, time)
            for time in range(earliest, earliest + patience + 1)
            for multiplier in self._within_reach
            if multiplier.taken.isdisjoint(slots(time))
        )
        width = self._operand_width
        multiplier, time = next(free, None) or (
            self._add_multiplier(width, width, True, self._enclosed),
            earliest,
        )
        multiplier.taken.update(slots(time))
        return multiplier, time

    def _add_multiplier(
        self, a_width: int, b_width: int, inputs: bool, output: bool
    ) -> SharedMultiplier:
        part = self.parts.multiplier(
            a_width, b_width, register_inputs=inputs, register_output=output
        )
        self.m.submodules[f"{self._prefix}multiplier_{len(self._multipliers)}"] = part
        self._multipliers.append(SharedMultiplier(part))
        self._within_reach.append(self._multipliers[-1])
        return self._multipliers[-1]

    def _register(self, x: Timed, time: int) -> Timed:
        if isinstance(x.value, Const):
            return replace(x, time=time + 1, delay=0)
        holds = self.interval > 1 and x.beats == 1 and x.life < math.inf
        key = id(x.value), time, holds
        if key not in self._registers:
            register = Signal(x.value.shape(), name=f"{x.name}_{time + 1}", reset_less=True)
            self._registers[key] = x.value, register
            if holds:
                self._held[id(register)] = x.value, time
            self.m.d.sync += register.eq(
                Mux(self.valid(time), x.value, register) if holds else x.value
            )
        life = self.interval if holds else math.inf if x.life == math.inf else 1
        return replace(x, value=self._registers[key][1], time=time + 1, life=life, delay=0)


def _signed_width(x: Timed) -> int:
    low, high = x.bounds
    return Shape.cast(range(min(low, -1), high + 1)).width
