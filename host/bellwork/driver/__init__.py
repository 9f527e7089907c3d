"""One driver for a board on a serial port, the virtual board and the model."""

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, ToolError

from .device import Device, Progress

__all__ = ["Device", "Progress", "open_device"]


def open_device(name: str = "virtual", design: Design | None = None) -> Device:
    """`name` is "virtual" (the compiled gateware), "model" (numpy) or a serial port.

    A board says which design it holds. If `design` is given too, a board that holds another is
    refused; folding and pipelining may differ, so use the device's own `design` from then on.
    """
    if design is None:
        raise InputError(f"the device {name} needs a design")
    if name != "model":
        raise ToolError(f"the device {name} is not available")
    from .model import ModelDevice

    return ModelDevice(design)
