"""Cores for other people's designs: their outer ports, their Verilog and their documents."""

from .axi import AxiCore
from .conversion import Units
from .documents import check_name, documents
from .plain import PlainCore
from .ports import Meaning, Pinout

__all__ = ["AxiCore", "Meaning", "Pinout", "PlainCore", "Units", "check_name", "documents"]
