"""The virtual board: a board's gateware compiled to run on this machine."""

from .board import VirtualBoard

__all__ = ["VirtualBoard"]
