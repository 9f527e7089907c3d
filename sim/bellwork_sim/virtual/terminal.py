"""A virtual board behind a pseudo-terminal, where any program can open it as a serial port."""

import contextlib
import os
import select
import threading
import tty
from typing import Self

from .board import VirtualBoard

_SLICE = 0.001
_QUIET_SLICES = 25
"""The clock stops after this much silence. A waiting host polls, and so starts it again."""


class Terminal:
    """A pseudo-terminal, named by `port`, that is connected to `board`."""

    def __init__(self, board: VirtualBoard) -> None:
        self._board = board
        # Holding the far end open too keeps the port alive between one host and the next.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._near)
        os.close(self._far)

    def serve(self, stop: threading.Event | None = None) -> None:
        """Relays bytes between the terminal and the board, until `stop` is set or for ever."""
        quiet = 0
        while not (stop and stop.is_set()):
            resting = quiet >= _QUIET_SLICES
            if select.select([self._near], [], [], 0.1 if resting else 0)[0]:
                self._board.write(os.read(self._near, 1 << 16))
                quiet = 0
            elif resting:
                continue
            quiet += 1
            if data := self._board.read(_SLICE):
                quiet = 0
                # As on a real line, what the host leaves unread for too long is lost.
                with contextlib.suppress(BlockingIOError):
                    os.write(self._near, data)
