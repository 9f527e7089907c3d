"""A core's guards, as the host sets and reports them."""

from dataclasses import dataclass
from typing import Self

from ..driver import Device


@dataclass(frozen=True)
class Guards:
    """What a model's guards are set to, in the user's units.

    jitter: for each input that is watched, how far it may move and still be at rest.
    hold: the rows that are learned after a move.
    error_limit: for each target, the error past which it is wild.
    patience: the wild targets in a row that are taken for a real change.
    """

    jitter: dict[str, float]
    hold: int
    error_limit: dict[str, float]
    patience: int


@dataclass(frozen=True)
class Withheld:
    """Counts of the rows that the guards kept from being learned."""

    resting: int = 0
    wild_targets: int = 0

    @classmethod
    def read(cls, device: Device) -> Self:
        counters = device.counters()
        return cls(counters.get("resting", 0), counters.get("wild_targets", 0))

    def notes(self) -> list[str]:
        causes = {
            "rows at rest, where no change is learned until an input moves": self.resting,
            "rows at or just after a wild target, which at most gave a nudge": self.wild_targets,
        }
        return [f"{cause}: {count:,}" for cause, count in causes.items() if count]
