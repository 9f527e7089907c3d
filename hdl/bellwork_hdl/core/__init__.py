"""A core: the datapath, with handshakes, registers, reset and snapshots around it."""

from .core import Core, Shell

__all__ = ["Core", "Shell"]
