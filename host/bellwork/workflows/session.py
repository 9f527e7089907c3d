"""A model that learns on a device, from rows as they come."""

import time
import warnings
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..driver import SIMULATED, Device
from ..errors import GuardWarning
from ..models import Data, Learned, LeftOut, Model, Saturation, Withheld, load_model
from ..models.rows import checked, rms, select

_RECENT_ROWS = 1000


class Session:
    """`open_session` makes one. How the rows are split among calls has no effect on the bits."""

    def __init__(self, start: Model, device: Device) -> None:
        self.start = start
        self.rows = 0
        self.predicted = 0
        self.out_of_range = 0
        self.device = device
        self.last_checkpoint = 0, start
        """A number of rows, and the model as of them."""
        self._checkpoint_due = 0.0
        self._tracker = start.tracker(device)
        self._empty = array("q")
        self._norms = np.zeros(len(start.tracks))
        self._recent = np.zeros((0, len(start.tracks)))

    def feed(self, *data: Data) -> Learned:
        """Predict and learn more rows: `feed(x, y)`, or the columns by name.

        A row with a NaN is left out, and has NaN for what cannot be known of it.
        """
        rows = checked(select(self.start.learns_from, *data), may_be_empty=True)
        learned = self._tracker(rows)
        empty = np.logical_or.reduce([np.isnan(values) for values in rows.values()])
        if empty.any():
            self._empty.extend(self.rows + np.flatnonzero(empty))
            learned = learned.without(empty)
        error = learned.error[learned.predicted]
        self.rows += len(learned.error)
        self.predicted += len(error)
        self.out_of_range += int(learned.outside.sum())
        # Not a sum of squares, which one wild target would overflow.
        self._norms = np.hypot(self._norms, np.hypot.reduce(error))
        self._recent = np.concatenate([self._recent, error[-_RECENT_ROWS:]])[-_RECENT_ROWS:]
        return learned

    @property
    def rmse(self) -> float:
        """Of every prediction so far, with all outputs taken together. NaN before the first."""
        return rms(self.rmse_by_output)

    @property
    def rmse_by_output(self) -> Reals:
        return self._norms / np.sqrt(self.predicted or np.nan)

    @property
    def recent_rmse(self) -> float:
        """Of the last thousand predictions."""
        return rms(self._recent) if self.predicted else np.nan

    def saturation(self) -> Saturation:
        return Saturation.read(self.device, self.out_of_range)

    @property
    def warnings(self) -> list[str]:
        guards, design = self.start.guards, self.device.design
        if not guards or "error_limit" in design.registers:
            return []
        if not design.guarded:
            lack = "no guards, so rest and wild targets"
        elif guards.error_limit:
            lack = "no error limits, so wild targets"
        else:
            return []
        return [
            f"the board on {self.device.name} has {lack} can spoil the model; "
            "build it from this model to have them"
        ]

    def left_out(self, first_row: int = 0) -> LeftOut:
        return LeftOut(empty=first_row + np.array(self._empty))

    def withheld(self) -> Withheld:
        return Withheld.read(self.device)

    def checkpoint(self) -> None:
        """Renew `last_checkpoint`, in case the board is lost. It takes a tenth of the time at most.

        Pending updates stay pending, so that the bits are those of a pass without checkpoints.
        """
        if self.device.name not in SIMULATED and (now := time.monotonic()) >= self._checkpoint_due:
            model = self.start.with_weight_codes(self.device.read_weights())
            self.last_checkpoint = self.rows, model
            self._checkpoint_due = now + 10 * (time.monotonic() - now)

    def model(self) -> Model:
        """All that has been learned so far. Learning may go on afterwards."""
        return self.start.read_from(self.device)


@contextmanager
def open_session(
    start: Model | str | Path,
    *,
    step: float | None = None,
    forget: float | None = None,
    guards: bool = True,
    keep_all: bool = False,
    device: str | Device = "virtual",
) -> Iterator[Session]:
    """Put `start` on a device to go on learning, at its own pace unless one is given.

    Without `guards`, every row is learned, and the model that comes of it has none. With
    `keep_all`, no target is taken for wild.
    """
    start = load_model(start)
    if not start.design.learns:
        raise InputError("this model's design only predicts")
    start = start.adapting(step=step, forget=forget)
    start = start if guards else start.without_guards()
    start = start.with_codes_it_has(error_limit=0) if keep_all else start
    with start.on(device) as opened:
        session = Session(start, opened)
        for warning in session.warnings:
            warnings.warn(warning, GuardWarning, stacklevel=3)
        yield session
