"""What a link holds, beside the core."""

from dataclasses import dataclass
from typing import Self

from ..design import Design
from ..errors import InputError, require_between

SPRAM_BYTES = 32768
_RECORD_SPRAM_BYTES = 2 * SPRAM_BYTES


@dataclass(frozen=True)
class LinkOptions:
    """Buffer sizes and optional parts. A board reports them in its identity.

    command_bytes, reply_bytes: the window each way. To fill a line, each must hold what that
        direction carries in one round trip: 4,800 bytes at 3 Mbaud and 16 ms.
    record_depth: samples in the record buffer, or 0 for none.
    spram: put all three buffers in an iCE40 UP5K's SPRAM, which leaves its block RAM to the
        core. The record is then replayed a byte a clock.
    self_test: include the excitation source and the plant.
    monitor: reach the core's bus only, and leave its samples and its reset to another design.
    """

    command_bytes: int = 8192
    reply_bytes: int = 8192
    record_depth: int = 4096
    spram: bool = False
    self_test: bool = True
    monitor: bool = False

    def __post_init__(self) -> None:
        for name in ("command_bytes", "reply_bytes"):
            size = getattr(self, name)
            require_between(name, size, 512, 16384, "two frames, to a quarter of the offsets")
            if size.bit_count() != 1:
                raise InputError(f"{name} must be a power of two, not {size}")
        require_between("record_depth", self.record_depth, 0, 1 << 20)
        if self.monitor and (self.record_depth or self.self_test):
            raise InputError("a monitor sends no samples, so it has no record and no self-test")

    @classmethod
    def for_up5k(cls, design: Design) -> Self:
        """Two SPRAM blocks for the windows, and two for the record."""
        return cls(record_depth=_RECORD_SPRAM_BYTES // design.sample.byte_count, spram=True)

    @classmethod
    def for_monitor(cls) -> Self:
        """The smallest link, for watching a core that another design feeds."""
        return cls(512, 512, record_depth=0, self_test=False, monitor=True)

    def record_stride(self, design: Design) -> int:
        """How many addresses of the record buffer one sample takes."""
        return design.sample.byte_count if self.spram else 1
