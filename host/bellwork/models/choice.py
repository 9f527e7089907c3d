"""Which design a static map is learned on."""

from dataclasses import replace
from pathlib import Path

from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.errors import InputError, require_between

from ..driver import Device, open_device
from .bases import MapBasis, map_basis, map_basis_of
from .file import load_design

MAX_INPUTS = 4
SIMULATED = ("virtual", "model")


def choose_design(
    inputs: int,
    outputs: int,
    *,
    basis: str | None = None,
    size: int | None = None,
    design: str | Path | Design | None = None,
    device: str | Device = "virtual",
) -> Design:
    """The design given, or else the board's own, or else one that suits `basis` and `size`.

    A shipped design is preferred, as it is compiled only once for every size that it holds.
    """
    require_between("the number of inputs", inputs, 1, MAX_INPUTS)
    if size is not None and size < 1:
        raise InputError(f"size must be positive, not {size}")
    if design is not None:
        chosen, _ = load_design(design)
        if objection := _objection(chosen, inputs, outputs, basis, size):
            raise InputError(f"the design {objection}")
        return chosen
    if isinstance(device, Device):
        return choose_design(inputs, outputs, basis=basis, size=size, design=device.design)
    if device not in SIMULATED:
        with open_device(device) as board:
            if not _objection(board.design, inputs, outputs, basis, size):
                return board.design
    # A board is then opened with a design that it does not hold, which says what to build.
    return _suitable(map_basis(basis or "gaussian"), inputs, outputs, size)


def _suitable(basis: MapBasis, inputs: int, outputs: int, size: int | None) -> Design:
    if basis.shipped(inputs) in shipped_designs():
        shipped = Design.load(basis.shipped(inputs))
        if shipped.basis.input_count == inputs and (size or 0) <= basis.capacity(shipped):
            return replace(shipped, outputs=max(outputs, shipped.outputs))
    try:
        return basis.design(inputs, outputs, size)
    except InputError as error:
        sized = f" of size {size}" if size else ""
        raise InputError(f"no {basis.name} design{sized} suits these columns: {error}") from None


def _objection(
    design: Design, inputs: int, outputs: int, basis: str | None, size: int | None
) -> str | None:
    try:
        held = map_basis_of(design)
    except InputError:
        return "does not learn static maps"
    if not design.learns:
        return "only predicts"
    if basis is not None and map_basis(basis) is not held:
        return f"has a {held.name} basis, not {basis}"
    if design.basis.input_count != inputs:
        return f"takes {design.basis.input_count} --x, not {inputs}"
    if design.outputs < outputs:
        return f"takes {design.outputs} --y, not {outputs}"
    if (size or 0) > held.capacity(design):
        return f"holds a size of at most {held.capacity(design)}, not {size}"
    return None
