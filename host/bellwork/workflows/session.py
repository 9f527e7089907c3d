"""A model that learns on a device, from rows as they come."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..errors import GuardWarning
from ..models import Data, Learned, Model, Saturation, Withheld, load_model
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
        self._tracker = start.tracker(device)
        self._norms = np.zeros(len(start.tracks))
        self._recent = np.zeros((0, len(start.tracks)))

    def feed(self, *data: Data) -> Learned:
        """Predict and learn more rows: `feed(x, y)`, or the columns by name."""
        learned = self._tracker(checked(select(self.start.learns_from, *data)))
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
        if self.device.design.guarded or not self.start.guards:
            return []
        return [
            f"the board on {self.device.name} has no guards, so rest and wild targets can spoil "
            "the model; build it from this model to have them"
        ]

    def withheld(self) -> Withheld:
        return Withheld.read(self.device)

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
    device: str | Device = "virtual",
) -> Iterator[Session]:
    """Put `start` on a device to go on learning, at its own pace unless one is given.

    Without `guards`, every row is learned, and the model that comes of it has none.
    """
    start = load_model(start)
    if not start.design.learns:
        raise InputError("this model's design only predicts")
    start = start.adapting(step=step, forget=forget)
    start = start if guards else start.without_guards()
    with start.on(device) as opened:
        session = Session(start, opened)
        for warning in session.warnings:
            warnings.warn(warning, GuardWarning, stacklevel=3)
        yield session
