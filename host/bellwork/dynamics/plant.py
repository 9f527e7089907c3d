"""What the two kinds of dynamic model share: one equation, target = weights · (terms - offsets)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bellwork_hdl.bases.conditioning import gain_format
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Codes, Reals
from bellwork_hdl.registers import Preset

from ..driver import Device
from ..models.model import Flags, Model, Predictor, Tracker
from ..models.rows import Rows, row_count
from ..models.scale import Column
from .terms import Settings, Terms, setting
from .timing import SHORTEST_STEP, time_steps

Complexes = NDArray[np.complex128]

FREE_RUN_LIMIT = 1e6
"""In data units. An unstable model stops growing here, and so stays finite."""

_FARTHEST = 1e60
"""Wild values stop here, so that their squares are finite."""

_NONLINEAR_REGISTERS = ("sign_source", "sign_offset", "array_source", "array_offset", "array_scale")


@dataclass(frozen=True, eq=False)
class Plant(Model):
    """Every figure that it gives is worked out from the registers and weights that a core holds.

    driven_by: the names of the plant's inputs.
    dt: seconds between rows, if that is known.
    time: the name of the column of time stamps, if there is one.
    """

    predicts_on_device = False
    """A free run feeds back each prediction, which would cost a round trip a row."""

    driven_by: tuple[str, ...]
    dt: float | None
    time: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dt is not None and not SHORTEST_STEP < self.dt < 1 / SHORTEST_STEP:
            raise InputError(f"the time between rows cannot be {self.dt:g} s")

    @property
    @abstractmethod
    def linear_count(self) -> int: ...

    @property
    @abstractmethod
    def reach(self) -> int:
        """How many earlier rows a row's equation needs."""

    @abstractmethod
    def ports(self, rows: Rows) -> tuple[Reals, Reals]:
        """What a core is given as `x` and as `target`, in data units."""

    @abstractmethod
    def equations(self, x: Reals, target: Reals) -> tuple[Reals, Reals]:
        """The linear terms and the targets that a core makes of those."""

    @abstractmethod
    def parameters(self, weights: Reals) -> dict[str, Reals]:
        """The linear part of `weights[..., output, term]`, by name, in the user's units."""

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
    def poles(self) -> Complexes: ...

    @property
    @abstractmethod
    def stable(self) -> bool: ...

    @abstractmethod
    def to_control(self) -> Any:
        """The linear part as a python-control system."""

    def predictor(self, device: Device | None, order: int, warmup: int) -> Predictor:
        if order:
            raise InputError("--order gives derivatives of a static map; this model is dynamic")
        return self.simulator(warmup)

    def tracker(self, device: Device) -> Tracker:
        from .feed import tracker

        return tracker(self, device)

    @property
    def last_outputs(self) -> Sequence[int]:
        """For each target, the term that is its value a row earlier, if there are such terms."""
        return ()

    def prepare(self, device: Device) -> None:
        """Set what differs while the host, and not a sensor, feeds the core."""

    @property
    def tracking_filter(self) -> int:
        """Where the core has no filter in use, one that `track` learns through all the same."""
        return 0

    def check_timing(self, rows: Rows, before: Rows, first_row: int) -> None:
        """Refuse `rows` unless they follow on evenly from the rows `before`."""
        steps = self._steps(rows, before, first_row)
        # Jitter moves the span by a step or two; another rate moves it in proportion.
        if self.dt and abs(steps.sum() / self.dt - len(steps)) > 3 + len(steps) / 50:
            raise InputError(
                f"the rows are {steps.mean():.6g} s apart, and the model was learned on rows "
                f"{self.dt:.6g} s apart"
            )

    def _steps(self, rows: Rows, before: Rows, first_row: int) -> Reals:
        """From each row's last to itself, if there are time stamps. A gap is refused."""
        if not (self.time and self.dt):
            return np.zeros(0)
        time = np.concatenate([before[self.time][-1:], rows[self.time]])
        return time_steps(time, self.time, max(first_row - 1, 0), self.dt)

    def port_notes(self) -> dict[str, str]:
        notes = {"x": f"inputs, a sample every {self.dt:.6g} s"} if self.dt else {}
        ignored = {"target": "ignored: the core takes differences of the states; give 0"}
        return notes | (ignored if self.setting("differenced").any() else {})

    def setting(self, name: str) -> Codes:
        return setting(self.design, self.preset, name)

    def with_settings(self, settings: Settings) -> Self:
        merged = {**self.preset.settings, **settings}
        return replace(self, preset=replace(self.preset, settings=merged))

    @cached_property
    def terms(self) -> Terms:
        settings = {name: self.setting(name) for name in _NONLINEAR_REGISTERS}
        return Terms.of(self.design, self.linear_count, settings)

    @property
    def filter(self) -> int:
        return int(self.setting("filter").sum())

    @property
    def conditioned(self) -> bool:
        return len(self.setting("scale")) > 0 and not isinstance(self.design.basis, Fir)

    @cached_property
    def offsets(self) -> Reals:
        codes = self.setting("offset") if self.conditioned else np.zeros(self.design.bank_count)
        return self.design.formats.data.decode(codes)

    @cached_property
    def conditioning(self) -> Reals:
        """T in φ = T (terms - offsets). Its diagonal is zero for the terms that are not in use."""
        basis, count = self.design.basis, self.design.bank_count
        if isinstance(basis, Fir):
            return np.diag(np.arange(count) % basis.taps <= self.setting("order")).astype(float)
        if not self.conditioned:
            return np.eye(count)
        matrix = np.diag(self.setting("scale"))
        if len(mixing := self.setting("mixing")):
            matrix[np.tril_indices(count, -1)] = mixing
        return gain_format(self.design).decode(matrix)

    def unconditioned(self, codes: Codes) -> Reals:
        """A core's weights [..., output, bank] as weights of the terms."""
        formats = self.design.formats
        # A multiplier sees a weight rounded down, so learning leaves it that much higher.
        weights = formats.weight.decode(codes) - formats.tap.lsb / 2
        return weights[..., : len(self.outputs), :] @ self.conditioning

    @cached_property
    def weights(self) -> Reals:
        """[output, term]."""
        codes = self.preset.weights
        return self.unconditioned(0 * self.design.weight_addresses if codes is None else codes)

    def with_weights(self, weights: Reals) -> Self:
        """The inverse of `weights`."""
        formats, used = self.design.formats, np.flatnonzero(self.conditioning.diagonal())
        conditioned = np.zeros(self.design.weight_addresses.shape)
        matrix = self.conditioning[np.ix_(used, used)]
        conditioned[: len(weights), used] = np.linalg.solve(matrix.T, weights[:, used].T).T
        if abs(conditioned).max() > formats.weight.decode(formats.weight.max) * 1.001:
            raise InputError(
                f"the model needs weights up to {abs(conditioned).max():.3g}, which the design "
                "cannot hold; give a --design with more weight_headroom"
            )
        codes = formats.weight.encode(conditioned + formats.tap.lsb / 2)
        return replace(self, preset=Preset(self.preset.settings, codes))

    def units(self, columns: Sequence[Column]) -> Reals:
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
        return values * self.units(columns) + [column.scale.at_zero for column in columns]

    def at_rest(self, columns: Sequence[Column]) -> Reals:
        """One row of zeros, or of what is nearest to that in each column's range."""
        rest = {c.name: np.clip([0.0], c.scale.low, c.scale.high) for c in columns}
        return self.encode(columns, rest)


def beyond(*values: Reals) -> Flags:
    """The rows in which any value, in data units, is past full scale."""
    return np.any(abs(np.hstack(values)) > 1, axis=1)


def earlier(values: Reals, lag: int = 1) -> Reals:
    """The rows `lag` back. The first row stands in for those before it."""
    return values[np.maximum(np.arange(len(values)) - lag, 0)]
