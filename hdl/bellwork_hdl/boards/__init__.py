"""From a core to a bitstream: the boards, their clocks, and the open toolchain."""

from typing import Any, NamedTuple

from ..errors import InputError
from ..extras import require


class Board(NamedTuple):
    """Where amaranth-boards keeps a board's platform, and what openFPGALoader calls it."""

    module: str
    platform: str
    loader_name: str


BOARDS = {
    "icebreaker": Board("icebreaker", "ICEBreakerPlatform", "ice40_generic"),
    "ulx3s-12f": Board("ulx3s", "ULX3S_12F_Platform", "ulx3s"),
    "ulx3s-85f": Board("ulx3s", "ULX3S_85F_Platform", "ulx3s"),
    "ecpix5-85f": Board("ecpix5", "ECPIX585Platform", "ecpix5"),
    "tang-nano-9k": Board("tang_nano_9k", "TangNano9kPlatform", "tangnano9k"),
}


def board_named(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"there is no board {name!r}; there are {', '.join(BOARDS)}")
    return BOARDS[name]


def platform_of(name: str) -> Any:
    """The board's `amaranth.build.Platform`."""
    board = board_named(name)
    return getattr(require(f"amaranth_boards.{board.module}", "boards"), board.platform)()
