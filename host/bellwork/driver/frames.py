"""Frames on a serial line, as the host writes and reads them."""

import zlib

from bellwork_hdl.link.protocol import (
    BOARD_HEADER,
    CRC_BYTES,
    DELIMITER,
    ESCAPE,
    ESCAPE_MASK,
    FRAME_PAYLOAD,
)

END = bytes([DELIMITER])
_ESCAPE = bytes([ESCAPE])
_ESCAPED_END = bytes([ESCAPE, DELIMITER ^ ESCAPE_MASK])
_ESCAPED_ESCAPE = bytes([ESCAPE, ESCAPE ^ ESCAPE_MASK])

_LONGEST = 2 * (BOARD_HEADER.size // 8 + FRAME_PAYLOAD + CRC_BYTES)


def _crc(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CRC_BYTES, "little")


def encode(content: bytes) -> bytes:
    checked = content + _crc(content)
    return checked.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


class Decoder:
    """Finds the intact frames in any bytes, however they are divided between calls."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *finished, unfinished = (self._unfinished + data).split(END)
        # One byte too many is enough to condemn a frame, so noise cannot fill the memory.
        self._unfinished = unfinished[: _LONGEST + 1]
        contents = []
        for escaped in finished:
            frame = escaped.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)
            content, crc = frame[:-CRC_BYTES], frame[-CRC_BYTES:]
            if len(escaped) <= _LONGEST and crc == _crc(content):
                contents.append(content)
        return contents
