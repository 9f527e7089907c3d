"""One driver for a board on a serial port, the virtual board and the model."""

from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.errors import InputError
from bellwork_hdl.specification import FOLDING
from bellwork_sim.virtual import VirtualBoard

from .board import BoardDevice
from .device import Device, Progress
from .model import ModelDevice
from .selftest import self_test
from .serial_port import SerialPort

__all__ = [
    "SIMULATED",
    "BoardDevice",
    "Device",
    "Progress",
    "open_device",
    "require_design",
    "self_test",
]

SIMULATED = ("virtual", "model")
"""The devices that can hold any design."""

_INESSENTIAL = (*FOLDING, "guards")
"""What a build may change to make a design fit."""


def open_device(name: str = "virtual", design: Design | None = None) -> Device:
    """`name` is "virtual" (the compiled gateware), "model" (numpy) or a serial port.

    A board says which design it holds. If `design` is given too, a board that holds another is
    refused; folding, pipelining and guards may differ, so use the device's `design` from then on.
    """
    if name in SIMULATED:
        if design is None:
            raise InputError(f"the device {name} needs a design")
        if name == "model":
            return ModelDevice(design)
        return BoardDevice(VirtualBoard(design), name, design)

    device = BoardDevice(SerialPort(name), name)
    try:
        require_design(device, design or device.design)
    except InputError:
        device.close()
        raise
    return device


def require_design(device: Device, needed: Design) -> None:
    """Refuses a device that does not hold `needed`, however folded, with the command to run."""
    held, wanted = _essentials(device.design), _essentials(needed)
    if held == wanted:
        return
    keys = ["basis.kind"] if held["basis.kind"] != wanted["basis.kind"] else list(wanted)
    differences = ", ".join(
        f"{key} is {held.get(key)}, not {wanted[key]}"
        for key in keys
        if held.get(key) != wanted[key]
    )
    name = next((n for n in shipped_designs() if _essentials(Design.load(n)) == wanted), None)
    command = f"bellwork build {name or 'DESIGN'} --board BOARD -o build --program"
    advice = "" if name else "\nwith DESIGN the design's file, or a model learned on it"
    raise InputError(
        f"the board on {device.name} holds another design: its {differences}. Run\n"
        f"  {command}{advice}"
    )


def _essentials(design: Design) -> dict[str, object]:
    table = {key: value for key, value in design.to_dict().items() if key not in _INESSENTIAL}
    basis = table.pop("basis")
    return {f"basis.{key}": value for key, value in basis.items()} | table
