"""The way from a host to a core: UART, frames, a reliable transport and a command interpreter."""

from .options import LinkOptions
from .protocol import BAUD
from .top import BoardTop, Link, LinkedCore
from .uart import Uart

__all__ = ["BAUD", "BoardTop", "Link", "LinkOptions", "LinkedCore", "Uart"]
