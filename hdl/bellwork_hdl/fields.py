"""The payload of a stream, as one description for gateware and for numpy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from .fixed import Format

Records = NDArray[np.void]
FLAG = Format(1, 0, signed=False)


@dataclass(frozen=True)
class Field:
    """One code, or an array of `count` codes."""

    name: str
    format: Format
    doc: str
    count: int | None = None


@dataclass(frozen=True)
class Payload:
    """Fields packed without gaps, the first in the lowest bits."""

    fields: tuple[Field, ...]

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    @property
    def layout(self) -> data.StructLayout:
        return data.StructLayout(
            {
                field.name: field.format.shape
                if field.count is None
                else data.ArrayLayout(field.format.shape, field.count)
                for field in self
            }
        )

    @property
    def byte_count(self) -> int:
        return -(-self.layout.size // 8)

    def zeros(self, length: int) -> Records:
        """A structured array with a member for each field."""
        members = [(f.name, np.int32, () if f.count is None else (f.count,)) for f in self]
        return np.zeros(length, members)

    def pack(self, records: Records) -> bytes:
        """Each record as `byte_count` bytes, little-endian."""
        packed = np.zeros((len(records), self.byte_count), np.uint8)
        for column, number_format, offset in self._columns(records):
            bits = (column.astype(np.int64) % (1 << number_format.width)) << offset % 8
            for place, byte in enumerate(_bytes_spanned(offset, number_format.width)):
                packed[:, byte] |= (bits >> 8 * place).astype(np.uint8)
        return packed.tobytes()

    def unpack(self, raw: bytes) -> Records:
        packed = np.frombuffer(raw, np.uint8).reshape(-1, self.byte_count)
        records = self.zeros(len(packed))
        for column, number_format, offset in self._columns(records):
            bits = np.zeros(len(packed), np.int64)
            for place, byte in enumerate(_bytes_spanned(offset, number_format.width)):
                bits |= packed[:, byte].astype(np.int64) << 8 * place
            column[:] = number_format.from_bits(bits >> offset % 8)
        return records

    def _columns(self, records: Records) -> Iterator[tuple[NDArray[np.int32], Format, int]]:
        """A view of each code in `records`, with its format and its bit offset."""
        offset = 0
        for field in self:
            member = records[field.name]
            for column in [member] if field.count is None else member.T:
                yield column, field.format, offset
                offset += field.format.width


def _bytes_spanned(offset: int, width: int) -> range:
    return range(offset // 8, (offset + width + 7) // 8)
