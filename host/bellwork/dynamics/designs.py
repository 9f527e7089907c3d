"""Which design a plant is learned on."""

from collections.abc import Callable
from pathlib import Path

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError

from ..driver import Device, open_device
from ..models import load_design
from ..models.choice import SIMULATED

DesignSource = str | Path | Design | None
Objection = Callable[[Design], str | None]
"""Says why a design cannot do a job, if it cannot."""


def imposed_design(
    design: DesignSource, device: str | Device, objection: Objection
) -> Design | None:
    """The design given, or else a board's own if that suits.

    Otherwise the caller makes one to measure. A board is then refused when it is opened, with the
    command that builds the right design.
    """
    if design is None and device in SIMULATED:
        return None
    if design is None and isinstance(device, str):
        with open_device(device) as board:
            return None if objection(board.design) or not board.design.learns else board.design
    chosen = device.design if design is None and isinstance(device, Device) else design
    assert chosen is not None
    chosen, _ = load_design(chosen)
    if reason := objection(chosen) or (not chosen.learns and "only predicts"):
        raise InputError(f"the design {reason}")
    return chosen


def rounded_up(count: int, unit: int) -> int:
    """Sizes come in steps, so that like plants share a design and its compiled board."""
    return -(-count // unit) * unit
