"""y[t] as a function of past outputs and of present and past inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
import scipy

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.extras import require
from bellwork_hdl.fixed import Codes, Flags, Reals
from bellwork_hdl.pipeline.filters import LOW_PASS_SHIFT

from ..driver import Device
from .file import ModelFile
from .model import Predictor
from .plant import FREE_RUN_LIMIT, Complexes, Plant, beyond, previous
from .resampling import AtAnyTimes
from .rows import Rows, row_count
from .terms import Terms

_LINEARISING_REACH = 0.01


def tapped(x: Reals, taps: Codes, rows: Codes) -> Reals:
    """[row, tap] of x[row, signal], for taps (signal, lag). The first row stands in for earlier."""
    return x[np.maximum(rows[:, None] - taps[:, 1], 0), taps[:, 0]]


def run_free(terms: Terms, taps: Codes, weights: Reals, bias: Reals, x: Reals, start: int) -> None:
    """Many models side by side, with weights[model, output, term] and x[row, signal, model].

    The last signals are the outputs, a row late. They are filled in after the row `start`.
    """
    (signals, lags), outputs = taps.T, weights.shape[1]
    for row in range(start, len(x) - 1):
        y = (weights @ terms(x[row - lags, signals].T)[..., None])[..., 0] + bias
        x[row + 1, -outputs:] = y.T.clip(-FREE_RUN_LIMIT, FREE_RUN_LIMIT)


@dataclass(frozen=True, eq=False)
class InputOutputModel(Plant[Arx | Fir]):
    """`inputs` are the plant's inputs and then, unless it is a FIR model, its outputs a row late.

    Polynomials and poles are those of the linear part: of a nonlinear model, its linearisation in
    the middle of the columns' ranges. The constant is left out of them.
    """

    kind = "input-output"
    bases = (Arx, Fir)
    continuous = False

    def __post_init__(self) -> None:
        super().__post_init__()
        names, count = [column.name for column in self.inputs], len(self.driven_by)
        fed_back = len(self.outputs) * self.design.basis.feeds_back
        if (
            not (count or fed_back)
            or names[:count] != list(self.driven_by)
            or len(names) != count + fed_back
        ):
            raise InputError("its columns must be the inputs, and then the outputs a row late")

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        """A file of 0.1.0 names its noise filter among the details, since the host set it."""
        shift = file.details.pop("learned_through", None)
        model = super().from_file(file)
        if shift is None:
            return model
        longest = LOW_PASS_SHIFT.max * ("noise_filter" in model.design.registers)
        require_between("learned_through", msgspec.convert(shift, int), 0, longest)
        return model.in_service(shift)

    def in_service(self, noise_filter: int, settling: int = 0) -> Self:
        """Set to go on learning by itself, from its first sample on, through that filter."""
        return self.with_codes_it_has(
            noise_filter=noise_filter, settling=settling, warm_up=self.reach
        )

    @property
    def noise_filter(self) -> int:
        return self.preset.settings.get("noise_filter", [0])[0] * (self.step > 0)

    @property
    def signals(self) -> list[str]:
        return [*self.driven_by, *self.predicts]

    @property
    def learns_from(self) -> Sequence[str]:
        return [*self.signals, *filter(None, [self.time])]

    @cached_property
    def taps(self) -> Codes:
        """The signal and the lag of each linear term."""
        basis = self.design.basis
        signals, lags = np.divmod(np.arange(basis.input_count * basis.taps), basis.taps)
        if basis.dead_time:
            lags += self.codes("dead_time")[signals]
        return np.column_stack([signals, lags])

    @cached_property
    def reach(self) -> int:
        return int(self.taps[self._in_use, 1].max(initial=0)) + 1

    @property
    def last_outputs(self) -> Sequence[int]:
        signals = range(len(self.driven_by), len(self.inputs))
        return (self.terms.linear.start + np.searchsorted(self.taps[:, 0], signals)).tolist()

    @property
    def fed_back(self) -> Flags:
        """For each term, whether it depends on a past output."""
        linear = self.taps[:, 0] >= len(self.driven_by)
        return self.terms.depending_on(linear)

    def ports(self, rows: Rows) -> tuple[Reals, Reals]:
        u, y = (self.encode(c, rows) for c in (self.inputs[: len(self.driven_by)], self.outputs))
        return np.hstack([u, previous(y)])[:, : len(self.inputs)], y

    def linear_terms(self, x: Reals, target: Reals) -> tuple[Reals, Reals]:
        x = np.pad(x, ((0, 0), (0, self.design.basis.input_count - x.shape[1])))
        return tapped(x, self.taps, np.arange(len(x))), target

    def term_name(self, term: int) -> str:
        signal, lag = self.taps[term]
        lag += signal >= len(self.driven_by)
        return f"{self.signals[signal]}[t-{lag}]" if lag else f"{self.signals[signal]}[t]"

    def parameters(self, weights: Reals) -> dict[str, Reals]:
        slopes = self._slopes(weights)
        return {
            f"{name}:{self.term_name(term)}": slopes[..., output, place]
            for output, name in enumerate(self.predicts)
            for place, term in enumerate(self._in_use)
        }

    @property
    def curves(self) -> list[str]:
        names = []
        for picks in self.terms.picks[self.terms.signs :]:
            if len(terms := np.flatnonzero(picks)):
                sign = " + " if picks[terms[-1]] * picks[terms[0]] > 0 else " - "
                names.append(sign.join(map(self.term_name, terms.tolist())))
        return names

    @property
    def lags(self) -> dict[str, list[int]]:
        """For each input and output, the rows back that it enters from."""
        signals, lags = self._lags_in_use
        return {name: lags[signals == n].tolist() for n, name in enumerate(self.signals)}

    def polynomials(self) -> tuple[Reals, Reals]:
        """a[k, output, output] and b[k, output, input] of Σ a[k] y[t-k] = Σ b[k] u[t-k]."""
        inputs, outputs = len(self.driven_by), len(self.outputs)
        signals, lags = self._lags_in_use
        both = np.zeros((lags.max(initial=0) + 1, outputs, inputs + outputs))
        both[lags, :, signals] = self._slopes(self.weights).T
        a = 0.0 - both[:, :, inputs:]
        a[0] = np.eye(outputs)
        return a[: lags[signals >= inputs].max(initial=0) + 1], both[:, :, :inputs]

    @property
    def poles(self) -> Complexes:
        """In the z plane. Those at zero, which only delay, are left out."""
        a, _ = self.polynomials()
        companion = np.eye((len(a) - 1) * len(a[0]), k=-len(a[0]))
        if len(a) > 1:
            companion[: len(a[0])] = -np.hstack(list(a[1:]))
        return np.sort_complex(np.linalg.eigvals(companion).astype(complex))

    @property
    def time_constant_rows(self) -> float:
        slowest = abs(self.poles).max(initial=0)
        return float(1 / (1 - slowest)) if slowest < 1 else math.inf

    @property
    def stable(self) -> bool:
        return bool(abs(self.poles).max(initial=0) < 1)

    def transfer_function(self) -> tuple[Reals, Reals]:
        a, b = self.polynomials()
        if len(self.outputs) == 1:
            return b.transpose(1, 2, 0), np.pad(a[:, 0, 0], (0, len(b) - len(a)))
        # The determinant and the adjugate are polynomials, which their values on a circle fix.
        length = len(b) + (len(a) - 1) * (len(self.outputs) - 1)
        left, right = np.fft.fft(a, length, axis=0), np.fft.fft(b, length, axis=0)
        determinant = np.linalg.det(left)
        numerators = np.fft.ifft(determinant[:, None, None] * np.linalg.solve(left, right), axis=0)
        return numerators.real.transpose(1, 2, 0), np.fft.ifft(determinant).real

    def response(self, hertz: Reals) -> Complexes:
        """Without `dt`, frequencies are in cycles a row."""
        delay = np.exp(-2j * np.pi * hertz * (self.dt or 1))[:, None]
        a, b = (np.tensordot(delay ** np.arange(len(p)), p, 1) for p in self.polynomials())
        return np.linalg.solve(a, b).astype(complex)

    def to_control(self) -> Any:
        if not self.driven_by:
            raise InputError("a model with no input has no transfer function")
        numerators, denominator = self.transfer_function()
        denominators = np.broadcast_to(denominator, numerators.shape)
        control = require("control", "control")
        return control.tf(numerators.tolist(), denominators.tolist(), self.dt or True)

    def one_step(self, rows: Rows) -> Reals:
        linear, _ = self.linear_terms(*self.ports(rows))
        return self.decode(self.outputs, (self.terms(linear) - self.offsets) @ self.weights.T)

    def predictor(self, device: Device | None, order: int, warmup: int) -> Predictor:
        simulate, count = super().predictor(device, order, warmup), 0
        before: Rows = {name: np.zeros(0) for name in self.predicts_from}
        if self.longest_step:
            simulate = AtAnyTimes(self, measured=warmup > 0)
        check = self._steps if self.longest_step else self.check_timing

        def run(rows: Rows) -> tuple[Reals, Flags]:
            nonlocal before, count
            check(rows, before, count)
            before, count = rows, count + row_count(rows)
            return simulate(rows)

        return run

    def simulator(self, warmup: int) -> Predictor:
        inputs, past = self.inputs[: len(self.driven_by)], int(self.taps[:, 1].max()) + 1
        # A row holds that row's inputs and outputs.
        history = np.hstack([self.at_rest(inputs), self.at_rest(self.outputs)]).repeat(past, axis=0)
        measured = warmup > 0

        def run(rows: Rows) -> tuple[Reals, Flags]:
            nonlocal history, measured
            u = self.encode(inputs, rows)
            if measured:
                y = self.encode(self.outputs, rows)
                history[:], measured = np.concatenate([u[0], y[0]]), False
            else:
                y = self._run_on(history, u)
            history = np.vstack([history, np.hstack([u, y])])[-past:]
            return self.decode(self.outputs, y), beyond(u, y)

        return run

    def _run_on(self, history: Reals, u: Reals) -> Reals:
        (past, signals), inputs = history.shape, u.shape[1]
        x = np.zeros((past + len(u) + 1, signals))
        x[:past, :inputs], x[past:-1, :inputs] = history[:, :inputs], u
        x[1 : past + 1, inputs:] = history[:, inputs:]
        # Signals that the design has room for and the model lacks have no weight.
        taps = np.minimum(self.taps, [signals - 1, past])
        weights, bias = self.weights, -self.weights @ self.offsets
        fed_back = self.taps[:, 0] >= inputs
        if len(self.outputs) > 1 or self.terms.picks[:, fed_back].any():
            run_free(self.terms, taps, weights[None], bias, x[:, :, None], past)
            return x[past + 1 :, inputs:]

        # The one loop is linear, so a filter runs it.
        linear = tapped(x, taps, past + np.arange(len(u))) * ~fed_back
        forced = self.terms(linear) @ weights[0] + bias
        a = self.polynomials()[0][:, 0, 0]
        y, _ = scipy.signal.lfilter(
            [1], a, forced, zi=scipy.signal.lfiltic([1], a, history[::-1, -1])
        )
        return np.nan_to_num(y, nan=np.inf).clip(-FREE_RUN_LIMIT, FREE_RUN_LIMIT)[:, None]

    @cached_property
    def _in_use(self) -> Codes:
        scaled = self.conditioning.diagonal()[self.terms.linear] != 0
        return np.flatnonzero(scaled & (self.taps[:, 0] < len(self.inputs)))

    @property
    def _lags_in_use(self) -> tuple[Codes, Codes]:
        """The signal and the lag of each term in use. An output's port is a row late already."""
        signals, lags = self.taps[self._in_use].T
        return signals, lags + (signals >= len(self.driven_by))

    def _slopes(self, weights: Reals) -> Reals:
        """[..., output, linear term in use], in the user's units."""
        slopes = self.terms.slopes(
            weights, np.zeros(self.design.basis.linear_count), _LINEARISING_REACH
        )
        signal_units = self.data_units(self.inputs)[self.taps[self._in_use, 0]]
        return slopes[..., self._in_use] * self.data_units(self.outputs)[:, None] / signal_units
