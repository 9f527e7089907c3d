"""A serial line with delay and faults, between a driver and a virtual board."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..virtual.board import VirtualBoard

Fault = Literal["drop", "flip", "repeat", "insert"]
FAULTS: tuple[Fault, ...] = ("drop", "flip", "repeat", "insert")


class Line:
    """A port to `board` with a delay of `round_trip` seconds and random byte errors.

    In each direction, a byte suffers one of `faults` with probability `fault_rate`.
    """

    def __init__(
        self,
        board: VirtualBoard,
        *,
        round_trip: float = 0,
        fault_rate: float = 0,
        faults: Sequence[Fault] = FAULTS,
        seed: int = 0,
    ) -> None:
        self.board = board
        self.fault_count = 0
        self._round_trip, self._fault_rate, self._faults = round_trip, fault_rate, faults
        self._random = np.random.default_rng(seed)
        # Only the sum of the two delays can be observed, so it all lies on the way back.
        self._returning: deque[tuple[float, bytes]] = deque()

    def close(self) -> None:
        self.board.close()

    def now(self) -> float:
        return self.board.now()

    def write(self, data: bytes) -> None:
        self.board.write(self._damage(data))

    def read(self, timeout: float) -> bytes:
        deadline = self.now() + timeout
        # Short slices keep the error in a byte's arrival time to 1% of the round trip.
        longest = self._round_trip / 100 or math.inf
        while self.now() < deadline:
            if self._returning and self._returning[0][0] <= self.now():
                return self._damage(self._returning.popleft()[1])
            if data := self.board.read(min(longest, deadline - self.now())):
                self._returning.append((self.now() + self._round_trip, data))
        return b""

    def _damage(self, data: bytes) -> bytes:
        damaged = bytearray(data)
        for place in np.flatnonzero(self._random.random(len(data)) < self._fault_rate)[::-1]:
            self.fault_count += 1
            match self._random.choice(self._faults):
                case "drop":
                    del damaged[place]
                case "flip":
                    damaged[place] ^= int(self._random.integers(1, 256))
                case "repeat":
                    damaged.insert(place, damaged[place])
                case "insert":
                    damaged.insert(place, int(self._random.integers(256)))
        return bytes(damaged)
