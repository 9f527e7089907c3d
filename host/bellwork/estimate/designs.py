"""Which design a job is learned on."""

from typing import Any, Protocol

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.rules import Rule

from ..driver import SIMULATED, Device, open_device
from ..models import DesignSource, load_design


class Needs(Protocol):
    """What a job asks of a design."""

    def objection(self, design: Design) -> str | None:
        """Why `design` cannot do the job, to follow the words "the design". None if it can."""


def imposed_design(
    needs: Needs, design: DesignSource | None, device: str | Device, rule: Rule | None = None
) -> Design[Any] | None:
    """The design given, or an open device's, or else a board's own if that can do the job.

    None means that the caller is free to generate one. A board is then refused when it is opened,
    with the command that builds that design.
    """

    def objection(design: Design) -> str | None:
        if rule and rule != design.rule:
            return f"learns by {design.rule.name}, not {rule.name}"
        return needs.objection(design) or (None if design.learns else "only predicts")

    if design is None and isinstance(device, Device):
        design = device.design
    if design is not None:
        given, _ = load_design(design)
        if reason := objection(given):
            raise InputError(f"the design {reason}")
        return given
    if device in SIMULATED:
        return None
    with open_device(str(device)) as board:
        return None if objection(board.design) else board.design


def rounded_up(count: int, unit: int) -> int:
    """Sizes come in steps, so that similar jobs share a design and its compiled board."""
    return -(-count // unit) * unit
