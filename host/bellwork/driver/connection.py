"""The host's end of the transport: commands out and replies back, each byte exactly once."""

import secrets
import struct
from typing import Protocol

from bellwork_hdl.errors import ToolError
from bellwork_hdl.link.protocol import (
    BOARD_HEADER,
    EPOCH_WIDTH,
    FRAME_PAYLOAD,
    HOST_HEADER,
    OFFSET_WIDTH,
)

from . import frames

POLL = 0.04
"""Seconds of silence after which the host asks how things stand. Asking early does no harm."""
SILENCE = 3.0
"""A board answers every poll, however busy its core. This long without an answer, it is gone."""
STALL = 30.0
"""No single command takes this long, even on the slowest core."""

# Both headers are a byte of flags, and then offsets.
_HOST, _BOARD = struct.Struct("<BHH"), struct.Struct("<BHHH")
_OPEN = 1 << HOST_HEADER["open"].offset
_REFUSED = 1 << BOARD_HEADER["refused"].offset
_EPOCHS, _OFFSETS = 1 << EPOCH_WIDTH, 1 << OFFSET_WIDTH


class ByteLine(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """Whatever has arrived, waiting up to `timeout` seconds for the first of it."""

    def now(self) -> float:
        """Seconds, on the clock that `read` waits by."""

    def close(self) -> None: ...


def _nearest(offset: int, position: int) -> int:
    """The position in a stream that has this offset, and is nearest to `position`."""
    return position + (offset - position + _OFFSETS // 2) % _OFFSETS - _OFFSETS // 2


class Connection:
    """Opening one abandons whatever an earlier host left unfinished, but leaves the core alone.

    `recoveries` counts the times that something was lost and had to be sent again.
    """

    def __init__(self, port: ByteLine, name: str) -> None:
        self.recoveries = 0
        self._port, self._name = port, name
        self._decoder = frames.Decoder()
        self._failure: ToolError | None = None
        self._epoch = 0

        # Random first offsets tell this connection's frames from an earlier one's.
        self._commands, self._commands_start = b"", secrets.randbelow(_OFFSETS)
        self._replies, self._replies_start = bytearray(), secrets.randbelow(_OFFSETS)
        self._sent = self._limit = self._commands_start
        self._acknowledged = self._replies_end = self._replies_start
        self._open()

    def exchange(self, commands: bytes, reply_length: int) -> bytes:
        """Sends `commands`, of which the last must have a reply, and returns all their replies.

        An exchange that was interrupted is completed first. After a failure the host cannot know
        how much the board did, so every later exchange fails too.
        """
        if self._failure:
            raise self._failure
        self._commands += commands
        self._replies_end += reply_length
        try:
            self._complete()
        except ToolError as failure:
            self._failure = failure
            raise
        replies = bytes(self._replies[-reply_length:])
        self._commands, self._commands_start = b"", self._commands_end
        self._replies, self._replies_start = bytearray(), self._replies_end
        self._sent = self._commands_start
        return replies

    @property
    def _commands_end(self) -> int:
        return self._commands_start + len(self._commands)

    @property
    def _received(self) -> int:
        return self._replies_start + len(self._replies)

    def _open(self) -> None:
        deadline = self._port.now() + SILENCE
        expected = (_OPEN, self._received, self._sent)
        asked = -POLL
        while (now := self._port.now()) < deadline:
            if now - asked >= POLL:
                self._port.write(frames.END + self._frame(_OPEN, b""))
                asked = now
            for frame in self._read():
                *header, limit = _BOARD.unpack_from(frame)
                if tuple(header) == expected:
                    self._limit = _nearest(limit, self._sent)
                    return
        raise ToolError(
            f"no Bellwork board answers on {self._name}. Check the port and the baud rate, and "
            "that the board holds a bitstream from `bellwork build`"
        )

    def _complete(self) -> None:
        silent = stalled = unprompted = 0.0
        epoch, then = self._epoch, self._port.now()
        while self._received < self._replies_end:
            unacknowledged = self._received - self._acknowledged
            due = epoch != self._epoch or unacknowledged >= FRAME_PAYLOAD or unprompted >= POLL
            if self._write(even_if_empty=due):
                unprompted, epoch = 0.0, self._epoch

            before = self._limit, self._received
            answers = self._read()
            for frame in answers:
                self._take(frame)

            # Time that this process spent suspended is not held against the board.
            now = self._port.now()
            waited, then = min(now - then, 2 * POLL), now
            unprompted += waited
            silent = 0 if answers else silent + waited
            stalled = 0 if before != (self._limit, self._received) else stalled + waited
            if silent > SILENCE:
                raise ToolError(f"the board on {self._name} has stopped answering")
            if stalled > STALL:
                raise ToolError(
                    f"the board on {self._name} answers but gets no further: the line is too "
                    "noisy, or the core has no clock"
                )

    def _write(self, *, even_if_empty: bool) -> bool:
        """Sends as many frames as the board has room for, and says whether there were any."""
        out = []
        end = self._commands_end
        while self._sent < (stop := min(self._sent + FRAME_PAYLOAD, end)) <= self._limit:
            start = self._commands_start
            out.append(self._frame(0, self._commands[self._sent - start : stop - start]))
            self._sent = stop
        if not out and even_if_empty:
            out.append(self._frame(0, b""))
        if out:
            self._port.write(b"".join([frames.END, *out]))
            self._acknowledged = self._received
        return bool(out)

    def _frame(self, flags: int, payload: bytes) -> bytes:
        header = _HOST.pack(flags | self._epoch, self._sent % _OFFSETS, self._received % _OFFSETS)
        return frames.encode(header + payload)

    def _read(self) -> list[bytes]:
        found = self._decoder.feed(self._port.read(POLL))
        return [frame for frame in found if len(frame) >= _BOARD.size]

    def _take(self, frame: bytes) -> None:
        flags, offset, received, limit = _BOARD.unpack_from(frame)
        if not flags & _OPEN:
            raise ToolError(f"the board on {self._name} was reset, and has lost what it learned")
        if flags % _EPOCHS != self._epoch:
            return  # It was sent before the board heard of the last loss.

        self._limit = max(self._limit, _nearest(limit, self._limit))
        in_order = offset == self._received % _OFFSETS
        if in_order:
            self._replies += frame[_BOARD.size :]
        if flags & _REFUSED:
            self._sent = _nearest(received, self._sent)
        if flags & _REFUSED or not in_order:
            self._epoch = (self._epoch + 1) % _EPOCHS
            self.recoveries += 1

        in_bounds = self._commands_start <= self._sent <= self._commands_end
        if not in_bounds or self._received > self._replies_end:
            raise ToolError(f"another program is using the board on {self._name}")
