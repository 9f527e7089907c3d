"""Bit-exact numpy models. They share formats and tables with the gateware, and no datapath code."""

from .core import CoreModel

__all__ = ["CoreModel"]
