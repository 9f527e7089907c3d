"""Ask a board what it holds and how many samples it has taken, with pyserial alone.

    bellwork serve gaussian-1d &                   # prints a port
    python examples/host_bare_protocol.py PORT     # or a real board's port

This is the least that a host must do, as a start for one in another language: one frame in
flight, sent again until its replies are all in. docs/protocol.md gives the formats.
"""

import json
import random
import struct
import sys
import zlib

import serial

OPEN = 0x40
IDENTIFY, READ = 1, 3
SAMPLES_REGISTER = 3


class Board:
    def __init__(self, port: serial.Serial) -> None:
        self.port = port
        self.epoch = 0
        self.sent, self.received = random.getrandbits(16), random.getrandbits(16)
        self.exchange(b"", 0, OPEN)

    def command(self, op: int, count: int, address: int, reply_length: int) -> bytes:
        """The reply must fit the board's reply buffer, since it is acknowledged only once whole."""
        command = struct.pack("<BH", op, count) + address.to_bytes(3, "little")
        return self.exchange(command, reply_length)

    def exchange(self, payload: bytes, reply_length: int, flags: int = 0) -> bytes:
        for _ in range(20):
            # A new epoch makes the board repeat its replies; it never repeats the commands.
            self.epoch = (self.epoch + 1) % 64
            self.write(struct.pack("<BHH", flags | self.epoch, self.sent, self.received) + payload)
            end, reply = (self.sent + len(payload)) % 65536, b""
            while frame := self.read():
                status, offset, received, _limit = struct.unpack_from("<BHHH", frame)
                expected = OPEN | self.epoch, (self.received + len(reply)) % 65536, end
                if (status & 0x7F, offset, received) == expected:
                    reply += frame[7:]
                    if len(reply) == reply_length:
                        self.sent, self.received = end, (self.received + reply_length) % 65536
                        return reply
        sys.exit("the board does not answer, or was reset")

    def write(self, content: bytes) -> None:
        frame = content + struct.pack("<I", zlib.crc32(content))
        self.port.write(b"~" + frame.replace(b"}", b"}]").replace(b"~", b"}^") + b"~")

    def read(self) -> bytes | None:
        """The next frame, or nothing if it is damaged or late."""
        frame = self.port.read_until(b"~")[:-1].replace(b"}^", b"~").replace(b"}]", b"}")
        intact = len(frame) >= 11 and frame[-4:] == struct.pack("<I", zlib.crc32(frame[:-4]))
        return frame[:-4] if intact else None


def main(name: str) -> None:
    with serial.Serial(name, 3_000_000, timeout=0.5) as port:
        board = Board(port)
        (length,) = struct.unpack("<H", board.command(IDENTIFY, 2, 0, 2))
        identity = json.loads(board.command(IDENTIFY, length, 2, length))
        (samples,) = struct.unpack("<I", board.command(READ, 1, SAMPLES_REGISTER, 4))
    print(json.dumps({"design": identity["design"], "samples": samples}, indent=2))


if __name__ == "__main__":
    main(sys.argv[1])
