"""The wire format, as gateware and driver both read it. docs/protocol.md explains it."""

import enum
import struct

import msgspec
from amaranth.lib import data

from ..design import Design
from ..errors import InputError
from .options import LinkOptions

VERSION = 1
BAUD = 3_000_000

# Frames are delimited and escaped as in HDLC, and end in a CRC-32.
DELIMITER = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20
CRC_BYTES = 4
FRAME_PAYLOAD = 256

OFFSET_WIDTH = 16
"""The bytes of each direction are numbered, modulo 2**16."""
EPOCH_WIDTH = 6

HOST_HEADER = data.StructLayout(
    {
        "epoch": EPOCH_WIDTH,
        "open": 1,
        "reserved": 1,
        "offset": OFFSET_WIDTH,
        "received": OFFSET_WIDTH,
    }
)
BOARD_HEADER = data.StructLayout(
    {
        "epoch": EPOCH_WIDTH,
        "open": 1,
        "refused": 1,
        "offset": OFFSET_WIDTH,
        "received": OFFSET_WIDTH,
        "limit": OFFSET_WIDTH,
    }
)


class Op(enum.IntEnum):
    IDENTIFY = 1
    CLOCK = 2
    READ = 3
    WRITE = 4
    RESET = 5
    PROCESS = 6
    LEARN = 7
    LOAD = 8
    REPLAY = 9
    EXCITE = 10


COMMAND = data.StructLayout({"op": 8, "count": 16, "address": 24})
WORD_BYTES = 4

IDENTITY_LENGTH = struct.Struct("<H")


class Identity(msgspec.Struct, frozen=True):
    """What a board says about itself."""

    protocol: int
    design: dict[str, object]
    link: LinkOptions
    core_hz: int

    @classmethod
    def of(cls, design: Design, options: LinkOptions, core_hz: float) -> Identity:
        return cls(VERSION, design.to_dict(), options, round(core_hz))

    def to_bytes(self) -> bytes:
        text = msgspec.json.encode(self)
        if len(text) >> 8 * IDENTITY_LENGTH.size:
            raise InputError(f"the design's description is too long for a board: {len(text)} bytes")
        return IDENTITY_LENGTH.pack(len(text)) + text
