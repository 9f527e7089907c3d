"""The timing of a rule's loops, found by trial."""

import enum
from dataclasses import dataclass


class Loop(enum.Enum):
    """How an error reaches the next sample's."""

    PLAIN = enum.auto()
    ONE_CLOCK = enum.auto()


@dataclass(frozen=True)
class Plan:
    """The timing that a rule assumes while it is built. If a loop does not close, it asks for more.

    interval: clocks between samples.
    lookahead: samples between an error and the update that it causes.
    channels: samples from one of a channel to its next. Only those lags need look-ahead terms.
    interleaved: whether no pending update is of the same channel, so that memories can be slower.
    error_latency: clocks from reading the weights to the error.
    update_latency: clocks from the start of an update to the first read that sees it.
    row_interval: clocks between the rows of a triangle that take turns on the same hardware.
    """

    interval: int
    lookahead: int
    channels: int = 1
    interleaved: bool = False
    error_latency: int = 0
    update_latency: int = 0
    row_interval: int = 0

    @property
    def lags(self) -> range:
        """How far back the pending updates of a sample's own channel are."""
        return range(self.channels, self.lookahead + 1, self.channels)

    @property
    def max_lag(self) -> int:
        return max(self.lags, default=0)

    @property
    def loop(self) -> Loop:
        return Loop.ONE_CLOCK if self.interval == 1 and 1 in self.lags else Loop.PLAIN


class Replan(Exception):
    """A loop did not close. No value of `plan` is less than before, so trials come to an end."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan


class TimingViolation(Exception):
    """A value came `clocks` after it was due."""

    def __init__(self, clocks: int) -> None:
        self.clocks = clocks

    @classmethod
    def check(cls, time: int, due: int) -> None:
        if time > due:
            raise cls(time - due)
