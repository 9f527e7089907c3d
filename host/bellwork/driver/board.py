"""A board, real or virtual, as a device."""

from itertools import pairwise

import msgspec
import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, ToolError
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.link.protocol import (
    COMMAND,
    IDENTITY_LENGTH,
    VERSION,
    WORD_BYTES,
    Identity,
    Op,
)
from bellwork_hdl.registers import WORD

from .connection import ByteLine, Connection
from .device import Device

_BURST = 1 << 14
"""The most that one command asks for, so that even a slow core is seen to get on."""

_COUNT, _ADDRESS = COMMAND["count"].offset, COMMAND["address"].offset
_WORDS = np.dtype("<u4")


def command(op: Op, count: int = 1, address: int = 0) -> bytes:
    bits = op | count << _COUNT | address << _ADDRESS
    return bits.to_bytes(COMMAND.size // 8, "little")


def _bursts(op: Op, count: int, data: bytes = b"", address: int = 0, stride: int = 0) -> bytes:
    """Commands for `count` items, which lie `stride` addresses apart and share out `data`."""
    parts = []
    for start in range(0, count, _BURST):
        size = len(data) // count
        parts.append(command(op, min(_BURST, count - start), address + start * stride))
        parts.append(data[start * size : (start + _BURST) * size])
    return b"".join(parts)


def _runs(addresses: Codes) -> list[tuple[int, int]]:
    """The bounds of each run of consecutive addresses."""
    breaks = np.flatnonzero(np.diff(addresses) != 1) + 1
    return list(pairwise([0, *breaks.tolist(), len(addresses)]))


class BoardDevice(Device):
    """Takes over `port`, and learns the design from the board's `identity`.

    Checking the core's id takes the design's schedule. A board that was `built_from` a design by
    this very code is spared that.
    """

    def __init__(self, port: ByteLine, name: str, built_from: Design | None = None) -> None:
        self._port = port
        try:
            self.connection = Connection(port, name)
            self.identity, design = self._identify(name, built_from)
        except BaseException:
            port.close()
            raise
        super().__init__(name, design)

    def _identify(self, name: str, built_from: Design | None) -> tuple[Identity, Design]:
        size = IDENTITY_LENGTH.size
        (length,) = IDENTITY_LENGTH.unpack(
            self.connection.exchange(command(Op.IDENTIFY, size), size)
        )
        text = self.connection.exchange(command(Op.IDENTIFY, length, size), length)
        try:
            identity = msgspec.json.decode(text, type=Identity)
            if identity.protocol != VERSION:
                raise InputError(f"it speaks protocol {identity.protocol}, not {VERSION}")
            design = Design.from_dict(identity.design)
            read_id = command(Op.READ, address=design.registers.address("id"))
            core_id = int.from_bytes(self.connection.exchange(read_id, WORD_BYTES), "little")
            if design != built_from and core_id != design.id:
                raise InputError("its core's id is not that of the design it names")
            return identity, design
        except (msgspec.DecodeError, InputError) as error:
            raise ToolError(
                f"the bitstream on {name} is from another version of Bellwork ({error}). "
                "Run `bellwork build` again"
            ) from None

    def close(self) -> None:
        self._port.close()

    def excite(self, count: int) -> int:
        """Learn the next `count` samples of the self-test. Returns the core's clocks they took."""
        if not self.identity.link.self_test:
            raise InputError(f"the bitstream on {self.name} was built without the self-test")
        clock = command(Op.CLOCK)
        reply = self.connection.exchange(clock + _bursts(Op.EXCITE, count) + clock, 2 * WORD_BYTES)
        before, after = np.frombuffer(reply, _WORDS).tolist()
        return int(WORD.from_bits(after - before))

    def _run(self, commands: bytes) -> None:
        """For commands without replies: the clock's reading shows that they are done."""
        self.connection.exchange(commands + command(Op.CLOCK), WORD_BYTES)

    def _require_control(self) -> None:
        if self.identity.link.monitor:
            raise InputError(
                f"the core on {self.name} is fed by a design on the board; "
                "the link reaches only its registers and weights"
            )

    def _process(self, samples: Records) -> Records:
        self._require_control()
        commands = _bursts(Op.PROCESS, len(samples), self.design.sample.pack(samples))
        reply = self.connection.exchange(commands, len(samples) * self.design.result.byte_count)
        return self.design.result.unpack(reply)

    def _load(self) -> None:
        self._require_control()
        link = self.identity.link
        held, stride = self._record[: link.record_depth], link.record_stride(self.design)
        self._run(_bursts(Op.LOAD, len(held), self.design.sample.pack(held), stride=stride))

    def _replay(self, steps: Codes, rows: range) -> None:
        link = self.identity.link
        stride = link.record_stride(self.design)
        # What the buffer cannot hold crosses the line again in every pass.
        split = min(max(link.record_depth, rows.start), rows.stop)
        rest = self._record[split : rows.stop]
        one_pass = _bursts(Op.REPLAY, split - rows.start, b"", rows.start * stride, stride)
        one_pass += _bursts(Op.LEARN, len(rest), self.design.sample.pack(rest))
        set_step = command(Op.WRITE, address=self.design.registers.address("step"))
        words = (step.to_bytes(WORD_BYTES, "little") for step in steps.tolist())
        self._run(b"".join(set_step + word + one_pass for word in words))

    def _read(self, addresses: Codes) -> Codes:
        ordered, places = np.unique(addresses, return_inverse=True)
        commands = b"".join(
            _bursts(Op.READ, stop - start, address=int(ordered[start]), stride=1)
            for start, stop in _runs(ordered)
        )
        reply = self.connection.exchange(commands, len(ordered) * WORD_BYTES)
        return np.frombuffer(reply, _WORDS).astype(np.int64)[places]

    def _write(self, addresses: Codes, words: Codes) -> None:
        order = np.argsort(addresses)
        ordered, data = addresses[order], words[order].astype(_WORDS)
        self._run(
            b"".join(
                _bursts(Op.WRITE, stop - start, data[start:stop].tobytes(), int(ordered[start]), 1)
                for start, stop in _runs(ordered)
            )
        )

    def _reset(self) -> None:
        self._require_control()
        self._run(command(Op.RESET))
