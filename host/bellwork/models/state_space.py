"""dx/dt = Ax + Bu + c, and perhaps signs and curves of some of x and u."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bellwork_hdl.bases.regression import LEVEL
from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.errors import InputError
from bellwork_hdl.extras import require
from bellwork_hdl.fixed import Flags, Reals
from bellwork_hdl.registers import Settings

from .continuous import from_trapezoid, hold_integrals
from .model import Predictor
from .plant import FREE_RUN_LIMIT, Complexes, Plant, beyond, previous
from .rows import Rows, row_count
from .scale import Column
from .timing import time_steps


@dataclass(frozen=True, eq=False)
class StateSpaceModel(Plant[StateSpace]):
    """`inputs` are the states and then the plant's inputs; `outputs` are the derivatives.

    from_states: whether the derivatives are made from the states, and not measured.
    uneven: whether rows truly come at uneven times, so that the host divides each change of
        state by its own step. A core by itself takes the steps as equal.
    known: (state, signal, value) for each entry of [A B] that was given and not learned.
    """

    kind = "state-space"
    bases = (StateSpace,)
    continuous = True

    from_states: bool
    uneven: bool
    known: tuple[tuple[int, int, float], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        names, states = [column.name for column in self.inputs], len(self.outputs)
        if self.dt is None:
            raise InputError("a state-space model needs dt")
        if len(names) < states or names[states:] != list(self.driven_by):
            raise InputError("its columns must be the states, and then the inputs")
        if self.uneven and self.time is None:
            raise InputError("uneven steps need a column of time stamps")
        if not all(0 <= i < states and 0 <= j < len(names) for i, j, _ in self.known):
            raise InputError("a known entry lies outside [A B]")

    @property
    def states(self) -> Sequence[Column]:
        return self.inputs[: len(self.outputs)]

    @property
    def period(self) -> float:
        assert self.dt is not None
        return self.dt

    @property
    def _stamped(self) -> bool:
        """Whether stamps give each step. Rounded ones stand for even steps."""
        return bool(self.time and not self.time_rounding)

    @property
    def host_differences(self) -> bool:
        return self.from_states and (self.uneven or not self._core_differences)

    @property
    def _core_differences(self) -> bool:
        return self.design.basis.differencing and bool(self.codes("differenced").any())

    @property
    def predicts(self) -> Sequence[str]:
        return [column.name for column in self.states]

    @property
    def tracks(self) -> Sequence[str]:
        return [column.name for column in self.outputs]

    @property
    def learns_from(self) -> Sequence[str]:
        # One state may be the derivative of another.
        derivatives = () if self.from_states else self.tracks
        return [*dict.fromkeys([*self.predicts, *self.predicts_from, *derivatives])]

    @property
    def reach(self) -> int:
        return int(self.from_states)

    def ports(self, rows: Rows) -> tuple[Reals, Reals]:
        x = self.encode(self.inputs, rows)
        if not self.from_states:
            return x, self.encode(self.outputs, rows)
        if not self.host_differences:
            return x, np.zeros((len(x), len(self.outputs)))
        held, rates = self._trapezoid(x)
        if self.uneven:
            rates *= self.period / np.diff(self.seconds(rows), prepend=-np.inf)[:, None]
        return held, rates

    def linear_terms(self, x: Reals, target: Reals) -> tuple[Reals, Reals]:
        if self.from_states and not self.host_differences:
            x, target = self._trapezoid(x)
        return self._padded(x), target

    @property
    def host_settings(self) -> Settings:
        return {"differenced": (0,)} if self.uneven and self._core_differences else {}

    def port_notes(self) -> dict[str, str]:
        ignored = {"target": "ignored: the core takes differences of the states; give 0"}
        return super().port_notes() | (ignored if self._core_differences else {})

    def check_timing(self, rows: Rows, before: Rows, first_row: int) -> None:
        if self.uneven:
            self._steps(rows, before, first_row)
        elif self.from_states:
            super().check_timing(rows, before, first_row)

    def rates(self, weights: Reals) -> Reals:
        """The weights [..., state, term] of the continuous plant, in data units a second."""
        rates = weights * (self.data_units(self.outputs) / self.data_units(self.states))[:, None]
        if not self.from_states:
            return rates
        return from_trapezoid(self._slopes(rates)[..., : len(self.outputs)], self.period) @ rates

    def matrices(self, weights: Reals) -> Reals:
        """[A B] in the user's units. An array adds the chord across its range."""
        ratios = self.data_units(self.states)[:, None] / self.data_units(self.inputs)
        return self._slopes(self.rates(weights)) * ratios

    def parameters(self, weights: Reals) -> dict[str, Reals]:
        matrices, states = self._as_known(self.matrices(weights)), len(self.outputs)
        entries = {}
        for name, block in zip("AB", np.split(matrices, [states], axis=-1), strict=True):
            for i, j in np.ndindex(block.shape[-2:]):
                entries[f"{name}_{i + 1}_{j + 1}"] = block[..., i, j]
        return entries

    def learned_parameters(self) -> dict[str, float]:
        found = super().learned_parameters()
        vectors = {f"sign({name})": gains for name, gains in self.signs.items()}
        for name, values in ({"c": self.c} | vectors).items():
            found |= {f"{name}_{n}": v for n, v in enumerate(values.tolist(), 1) if values.any()}
        return found

    @property
    def A(self) -> Reals:
        return self._as_known(self.matrices(self.weights))[:, : len(self.outputs)]

    @property
    def B(self) -> Reals:
        return self._as_known(self.matrices(self.weights))[:, len(self.outputs) :]

    @property
    def signs(self) -> dict[str, Reals]:
        """For each column with a sign term, what its sign is multiplied by in each derivative."""
        sources = self.codes("sign_source") if self.design.basis.signs else np.zeros(0, int)
        return {
            self.inputs[source].name: LEVEL * self._rates[:, term] * self.data_units(self.states)
            for term, source in enumerate(sources, self.terms.linear.stop)
            if self.conditioning[term, term] and source < len(self.inputs)
        }

    @property
    def curves(self) -> list[str]:
        picks = abs(self.terms.picks[self.terms.signs :]).sum(axis=0)
        return [column.name for column, picked in zip(self.inputs, picks, strict=False) if picked]

    @property
    def c(self) -> Reals:
        """dx/dt where every state and input is zero."""
        if not (self.terms.constant and self.conditioning[0, 0]):
            return np.zeros(len(self.outputs))
        return self.curve(self.inputs[0].name, [0.0])[0]

    def curve(self, name: str, values: ArrayLike) -> Reals:
        """dx/dt [row, state] along one column, with the other states and inputs at zero."""
        values = np.asarray(values, float)
        rows = {c.name: values * (c.name == name) for c in self.inputs}
        if name not in rows:
            raise InputError(f"{name!r} is none of the model's columns: {', '.join(rows)}")
        return self._rate(self._padded(self.encode(self.inputs, rows))) * self.data_units(
            self.states
        )

    @property
    def poles(self) -> Complexes:
        """In radians a second."""
        return np.sort_complex(np.linalg.eigvals(self.A).astype(complex))

    @property
    def time_constant_rows(self) -> float:
        return float(-1 / self.poles.real.max() / self.period) if self.stable else math.inf

    @property
    def stable(self) -> bool:
        return bool(self.poles.real.max() < 0)

    def transfer_function(self) -> tuple[Reals, Reals]:
        a, b = self.A, self.B
        numerators = np.zeros((*b.shape, len(a) + 1))
        for column in range(b.shape[1]):
            numerators[:, column] = scipy.signal.ss2tf(a, b, np.eye(len(a)), 0 * b, column)[0]
        return numerators, np.poly(a).astype(float)

    def response(self, hertz: Reals) -> Complexes:
        s = 2j * np.pi * hertz[:, None, None] * np.eye(len(self.outputs))
        return np.linalg.solve(s - self.A, self.B[None]).astype(complex)

    def to_control(self) -> Any:
        control, (states, inputs) = require("control", "control"), self.B.shape
        return control.ss(self.A, self.B, np.eye(states), np.zeros((states, inputs)))

    def one_step(self, rows: Rows) -> Reals:
        x = self._padded(self.encode(self.inputs, rows))
        steps = np.diff(self.seconds(rows)) if self._stamped else np.full(len(x) - 1, self.period)
        after = self._advance(x[:-1], hold_integrals(self._a, steps))
        return self.decode(self.states, np.vstack([x[:1, : len(self.outputs)], after]))

    def simulator(self, warmup: int) -> Predictor:
        size, count, usual = len(self.outputs), 0, max(self.period, self.longest_step)
        last, stamp = np.zeros((0, self.design.basis.linear_count)), np.zeros(0)

        def steps_to(rows: Rows) -> Reals:
            nonlocal stamp, usual
            if not self._stamped:
                return np.full(len(last) + row_count(rows) - 1, self.period)
            time = np.concatenate([stamp, self.seconds(rows)])
            if count < 2 and len(time) > 1:
                # A continuous model may run at any rate, so the first step says what is a gap.
                usual = max(usual, time[1] - time[0])
            stamp = time[-1:]
            return time_steps(time, str(self.time), max(count - 1, 0), usual, 0)

        def run(rows: Rows) -> tuple[Reals, Flags]:
            nonlocal count, last
            steps, measured = steps_to(rows), count < warmup
            x = np.zeros((row_count(rows), self.design.basis.linear_count))
            x[:, size : len(self.inputs)] = self.encode(self.inputs[size:], rows)
            x[:, :size] = self.encode(self.states, rows) if measured else self.at_rest(self.states)
            joined = np.vstack([last, x])
            if not measured and len(steps):
                self._integrate(joined, hold_integrals(self._a, steps))
            x, last, count = joined[len(last) :], joined[-1:], count + len(x)
            return self.decode(self.states, x[:, :size]), beyond(x)

        return run

    def _integrate(self, x: Reals, integrals: Reals) -> None:
        """Fill in the states of every row but the first."""
        states = x[:, : len(self.outputs)]
        if len(self.terms.picks):
            for row, integral in enumerate(integrals):
                states[row + 1] = self._advance(x[row], integral)
            return
        states[1:] = 0
        forced = self._advance(x[:-1], integrals)
        transitions = np.eye(len(self._a)) + integrals @ self._a
        state = states[1] = forced[0]
        with np.errstate(all="ignore"):
            for row in range(1, len(forced)):
                state = states[row + 1] = transitions[row].dot(state) + forced[row]
        states[:] = np.nan_to_num(states, nan=np.inf).clip(-FREE_RUN_LIMIT, FREE_RUN_LIMIT)

    def _advance(self, x: Reals, integrals: Reals) -> Reals:
        """The states a step later. Exact for the linear part; the rest is taken at the midpoint."""
        size = len(self.outputs)
        change = (integrals @ self._rate(x)[..., None])[..., 0]
        if len(self.terms.picks):
            middle = x.copy()
            middle[..., :size] += change / 2
            rate = self._rate(middle) - change / 2 @ self._a.T
            change = (integrals @ rate[..., None])[..., 0]
        return (x[..., :size] + change).clip(-FREE_RUN_LIMIT, FREE_RUN_LIMIT)

    def _rate(self, x: Reals) -> Reals:
        return (self.terms(x) - self.offsets) @ self._rates.T

    @cached_property
    def _rates(self) -> Reals:
        return self.rates(self.weights)

    @cached_property
    def _a(self) -> Reals:
        return self._slopes(self._rates)[:, : len(self.outputs)]

    def _slopes(self, weights: Reals) -> Reals:
        chords = self.terms.slopes(weights, np.zeros(self.design.basis.linear_count), np.inf)
        return chords[..., : len(self.inputs)]

    def _as_known(self, matrices: Reals) -> Reals:
        for state, signal, value in self.known:
            matrices[..., state, signal] = value
        return matrices

    def _padded(self, x: Reals) -> Reals:
        return np.pad(x, ((0, 0), (0, self.design.basis.linear_count - x.shape[1])))

    def _trapezoid(self, x: Reals) -> tuple[Reals, Reals]:
        size, held = len(self.outputs), previous(x)
        changes = (x - held)[:, :size]
        held[:, :size] += changes / 2
        return held, changes / self.period * self.data_units(self.states) / self.data_units(
            self.outputs
        )
