"""What the two kinds of dynamic model share: one equation, target = weights · (terms - offsets)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bellwork_hdl.bases.conditioning import gain_format
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.regression import Regression
from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Reals
from bellwork_hdl.registers import Settings

from ..driver import Device
from .equations import Equations
from .model import Learned, Model, Predictor, Tracker
from .rows import Rows, checked, concatenated, part, row_count
from .scale import Column
from .terms import ArrayCodes, SignCodes, Terms
from .timing import SHORTEST_STEP, rate_varies, time_steps

Complexes = NDArray[np.complex128]

FREE_RUN_LIMIT = 1e6
"""In data units. An unstable model stops growing here, and so stays finite."""

_FARTHEST = 1e60
"""Wild values stop here, so that their squares are finite."""

_SHORTEST_READING, _LONGEST_READING = 16, 512
"""Rows between readings of the weights, while a plant is tracked."""


@dataclass(frozen=True, eq=False)
class Plant[B: Regression | Fir = Any](Model[B]):
    """Every figure that it gives is worked out from the registers and weights that a core holds.

    driven_by: the names of the plant's inputs.
    dt: seconds between rows, if that is known.
    time: the name of the column of time stamps, if there is one.
    time_unit, time_rounding: in seconds, a unit of that column, and what its stamps are rounded to.
    longest_step: in seconds, if it was learned from rows at truly uneven times, and otherwise 0.
    """

    predicts_on_device = False
    """A free run feeds back each prediction, which would cost a round trip a row."""

    continuous: ClassVar[bool]
    """Whether it models derivatives in continuous time, and not the next row."""

    driven_by: tuple[str, ...]
    dt: float | None
    time: str | None
    time_unit: float = field(default=1.0, kw_only=True)
    time_rounding: float = field(default=0.0, kw_only=True)
    longest_step: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dt is not None and not SHORTEST_STEP < self.dt < 1 / SHORTEST_STEP:
            raise InputError(f"the time between rows cannot be {self.dt:g} s")
        if not (SHORTEST_STEP < self.time_unit < 1 / SHORTEST_STEP and self.time_rounding >= 0):
            raise InputError("the unit of time must be positive, and its rounding not negative")
        if self.longest_step and not (self.time and self.dt and self.dt <= self.longest_step):
            raise InputError("a longest step needs time stamps, and cannot be less than dt")

    def seconds(self, rows: Rows) -> Reals:
        """The time stamps."""
        return checked({"time": rows[str(self.time)]})["time"] * self.time_unit

    @property
    def predicts_from(self) -> Sequence[str]:
        return [*self.driven_by, *filter(None, [self.time])]

    @property
    def warms_up_from(self) -> Sequence[str]:
        return self.predicts

    @property
    @abstractmethod
    def reach(self) -> int:
        """How many earlier rows a row's equation needs."""

    @abstractmethod
    def ports(self, rows: Rows) -> tuple[Reals, Reals]:
        """What a core is given as `x` and as `target`, in data units."""

    @abstractmethod
    def linear_terms(self, x: Reals, target: Reals) -> tuple[Reals, Reals]:
        """The linear terms and the targets that a core makes of those."""

    @abstractmethod
    def parameters(self, weights: Reals) -> dict[str, Reals]:
        """The linear part of `weights[..., output, term]`, by name, in the user's units."""

    def learned_parameters(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.parameters(self.weights).items()}

    @abstractmethod
    def simulator(self, warmup: int) -> Predictor:
        """The free run, which needs no device."""

    @abstractmethod
    def one_step(self, rows: Rows) -> Reals:
        """Each row's outputs, predicted from the measured rows before it."""

    @abstractmethod
    def transfer_function(self) -> tuple[Reals, Reals]:
        """Numerators [output, input, power] and their denominator, the highest power first."""

    @abstractmethod
    def response(self, hertz: Reals) -> Complexes:
        """The frequency response of the linear part, as [frequency, output, input]."""

    @property
    @abstractmethod
    def curves(self) -> list[str]:
        """The input of each array."""

    @property
    @abstractmethod
    def poles(self) -> Complexes: ...

    @property
    @abstractmethod
    def stable(self) -> bool: ...

    @property
    @abstractmethod
    def time_constant_rows(self) -> float:
        """Of its slowest pole."""

    @abstractmethod
    def to_control(self) -> Any:
        """The linear part as a python-control system."""

    def predictor(self, device: Device | None, order: int, warmup: int) -> Predictor:
        if order:
            raise InputError(
                t"{Option('order')} gives derivatives of a static map; this model is dynamic"
            )
        return self.simulator(warmup)

    def equations(
        self, rows: Rows, breaks: Flags | bool = False, refused: Flags | bool = False
    ) -> Equations:
        """`breaks` marks the rows after a gap, and `refused` those out of range."""
        x, given = self.ports(rows)
        linear, target = self.linear_terms(x, given)
        row = np.arange(len(x))
        outside = beyond(x, given) | refused
        start = np.where(outside, row + 1, row * breaks)
        usable = row >= np.maximum.accumulate(start) + self.reach
        outside |= usable & beyond(target)
        usable &= ~outside

        data, samples = self.design.formats.data, self.design.sample.zeros(len(x))
        samples["x"][:, : x.shape[1]] = data.encode(x)
        samples["target"][:, : given.shape[1]] = data.encode(given)
        samples["learn"] = usable
        if self.design.basis.filtering:
            samples["restart"] = ~usable
        return Equations(samples, self.terms(linear), target, outside, usable)

    def tracker(self, device: Device) -> Tracker:
        return PlantTracker(self, device)

    @property
    def last_outputs(self) -> Sequence[int]:
        """For each target, the term that is its value a row earlier, if there are such terms."""
        return ()

    @property
    def host_settings(self) -> Settings:
        """The registers that differ while the host, and not a sensor, feeds the core."""
        return {}

    @property
    def noise_filter(self) -> int:
        """As `filter`, for one that acts on the learning and not on the predictions."""
        return 0

    def check_timing(self, rows: Rows, before: Rows, first_row: int) -> None:
        """Refuse `rows` unless they follow on evenly from the rows `before`."""
        steps = self._steps(rows, before, first_row)
        if not (self.dt and len(steps)):
            return
        # Jitter moves the span by a step or two; another rate moves it in proportion.
        slack = 3 + self.time_rounding / self.dt + len(steps) / 50
        if abs(steps.sum() / self.dt - len(steps)) > slack:
            raise InputError(
                f"the rows are {steps.mean():.6g} s apart, and the model was learned on rows "
                f"{self.dt:.6g} s apart"
            )
        if not self.time_rounding and rate_varies(steps):
            raise InputError(f"the time steps vary; resample the rows to {self.dt:.6g} s apart")

    def _steps(self, rows: Rows, before: Rows, first_row: int) -> Reals:
        """From each row's last to itself, if there are time stamps. A gap is refused."""
        if not (self.time and self.dt):
            return np.zeros(0)
        time = self.seconds({self.time: np.append(before[self.time][-1:], rows[self.time])})
        usual = max(self.dt, self.longest_step)
        return time_steps(time, self.time, max(first_row - 1, 0), usual, self.time_rounding)

    def port_notes(self) -> dict[str, str]:
        return {"x": f"inputs, a sample every {self.dt:.6g} s"} if self.dt else {}

    @cached_property
    def terms(self) -> Terms:
        basis = self.design.basis
        signs = SignCodes(*map(self.codes, SignCodes._fields)) if basis.signs else SignCodes()
        arrays = ArrayCodes(*map(self.codes, ArrayCodes._fields)) if basis.arrays else ArrayCodes()
        return Terms.of(self.design, basis.linear_count, signs, arrays)

    def with_arrays(self, arrays: ArrayCodes) -> Self:
        return self.with_codes(**arrays._asdict()) if self.design.basis.arrays else self

    @property
    def filter(self) -> int:
        """log2 of the filter's time constant."""
        return int(self.codes("filter")[0]) if self.design.basis.filtering else 0

    def with_filter(self, shift: int) -> Self:
        return self.with_codes(filter=shift) if shift != self.filter else self

    @property
    def conditioned(self) -> bool:
        return self.design.basis.conditioning != "none"

    @cached_property
    def offsets(self) -> Reals:
        codes = self.codes("offset") if self.conditioned else np.zeros(self.design.bank_count)
        return self.design.formats.data.decode(codes)

    @cached_property
    def conditioning(self) -> Reals:
        """T in φ = T (terms - offsets). Its diagonal is zero for the terms that are not in use."""
        basis, count = self.design.basis, self.design.bank_count
        if isinstance(basis, Fir):
            return np.diag(np.arange(count) % basis.taps <= self.codes("order")).astype(float)
        if not self.conditioned:
            return np.eye(count)
        matrix = np.diag(self.codes("scale"))
        if basis.mixing_count:
            matrix[np.tril_indices(count, -1)] = self.codes("mixing")
        return gain_format(self.design).decode(matrix)

    def unconditioned(self, codes: Codes) -> Reals:
        """A core's words, after any leading axes, as weights [..., output, term]."""
        weights = self.design.rule.weights(self.design, codes)
        return weights[..., : len(self.outputs), :] @ self.conditioning

    @cached_property
    def weights(self) -> Reals:
        """[output, term]."""
        return self.unconditioned(self.design.weights_in(self.preset))

    def as_core_weights(self, weights: Reals) -> Reals:
        """The weights of the features that make `weights[row, term]` of the terms."""
        used, conditioned = np.flatnonzero(self.conditioning.diagonal()), np.zeros_like(weights)
        matrix = self.conditioning[np.ix_(used, used)]
        conditioned[:, used] = np.linalg.solve(matrix.T, weights[:, used].T).T
        return conditioned

    def with_weights(self, weights: Reals) -> Self:
        """The inverse of `weights`."""
        formats, conditioned = self.design.formats, np.zeros(self.design.bank_addresses.shape)
        conditioned[: len(weights)] = self.as_core_weights(weights)
        if abs(conditioned).max() > formats.weight.decode(formats.weight.max) * 1.001:
            raise InputError(
                t"the model needs weights up to {abs(conditioned).max():.3g}, which the design "
                t"cannot hold; give a {Option('design')} with more weight_headroom"
            )
        return self.with_core_weights(conditioned)

    def data_units(self, columns: Sequence[Column]) -> Reals:
        """One data unit of each column, in the user's units."""
        return np.array([c.scale.per_code for c in columns]) / self.design.formats.data.lsb

    def encode(self, columns: Sequence[Column], rows: Rows) -> Reals:
        """[row, column] in data units, neither rounded nor limited to full scale."""
        values = np.zeros((row_count(rows), len(columns)))
        for place, column in enumerate(columns):
            values[:, place] = self.design.formats.data.decode(
                column.scale.exact(rows[column.name])
            )
        return values.clip(-_FARTHEST, _FARTHEST)

    def decode(self, columns: Sequence[Column], values: Reals) -> Reals:
        return values * self.data_units(columns) + [column.scale.at_zero for column in columns]

    def at_rest(self, columns: Sequence[Column]) -> Reals:
        """One row of zeros, or of what is nearest to that in each column's range."""
        rest = {c.name: np.clip([0.0], c.scale.low, c.scale.high) for c in columns}
        return self.encode(columns, rest) if columns else np.zeros((1, 0))


def beyond(*values: Reals) -> Flags:
    """The rows in which any value, in data units, is past full scale."""
    return np.any(abs(np.hstack(values)) > 1, axis=1)


def previous(values: Reals) -> Reals:
    """Each row's predecessor. The first row stands in for its own."""
    return values[np.maximum(np.arange(len(values)) - 1, 0)]


class PlantTracker:
    """Feeds a plant's rows to a device, and reads its weights now and then."""

    def __init__(self, plant: Plant, device: Device) -> None:
        for name, words in plant.host_settings.items():
            device.set(name, words)
        self._plant, self._device = plant, device
        self._codes, self._count = device.read_weights(), 0
        self._before: Rows = {name: np.zeros(0) for name in plant.learns_from}
        self._filter_state: Reals | None = None

    def __call__(self, rows: Rows) -> Learned:
        plant, shift = self._plant, self._plant.noise_filter
        plant.check_timing(rows, self._before, self._count)
        joined = concatenated([self._before, rows])
        piece = plant.equations(joined)[row_count(self._before) :]
        self._before = part(joined, slice(-plant.reach - 2, None))
        terms, target = piece.filtered(plant.offsets, shift or plant.filter, self._filter_state)
        self._filter_state = np.concatenate([terms[-1], target[-1]])
        prediction, parameters = self._process(piece.samples)

        # A row without an equation has no prediction, and is given no error.
        target = piece.target if shift else np.where(piece.usable[:, None], target, piece.target)
        prediction = np.where(piece.usable[:, None], prediction, target)
        return Learned(
            plant.decode(plant.outputs, prediction),
            plant.decode(plant.outputs, target),
            piece.outside | beyond(terms @ plant.conditioning.T),
            piece.usable,
            parameters,
        )

    def _process(self, samples: Records) -> tuple[Reals, dict[str, Reals]]:
        """For each sample, the prediction and the parameters at the last reading before it."""
        plant, readings, results = self._plant, [self._codes], []
        ends = _readings_due(self._count, len(samples))
        for index, some in enumerate(np.split(samples, ends)):
            results.append(self._device.process(some)["prediction"][:, : len(plant.outputs)])
            if index < len(ends):
                readings.append(self._device.read_weights())
        self._codes, self._count = readings[-1], self._count + len(samples)
        latest = np.searchsorted(ends, np.arange(len(samples)), side="right")
        parameters = plant.parameters(plant.unconditioned(np.array(readings)))
        prediction = plant.design.formats.data.decode(np.vstack(results))
        return prediction, {name: values[latest] for name, values in parameters.items()}


def _readings_due(done: int, count: int) -> Codes:
    """After how many of the next `count` rows to read the weights.

    A reading costs as much as a thousand samples, so they thin out as the record grows.
    """
    rows = done + 1 + np.arange(count)
    apart = 2 ** np.log2((rows / 512).clip(_SHORTEST_READING, _LONGEST_READING)).astype(int)
    return np.flatnonzero(rows % apart == 0) + 1
