"""Parts built from the primitives of one FPGA family."""

from ..parts import Parts
from .ecp5 import ECP5Buffer, ECP5Multiplier, ECP5Rom
from .gowin import GowinMultiplier
from .ice40 import ICE40Multiplier, ICE40Ram, ICE40Rom

FAMILIES = {
    "ecp5": Parts(multiplier=ECP5Multiplier, rom=ECP5Rom, buffer=ECP5Buffer),
    "ice40": Parts(multiplier=ICE40Multiplier, rom=ICE40Rom, ram=ICE40Ram),
    "gowin": Parts(multiplier=GowinMultiplier),
}
