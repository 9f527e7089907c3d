"""The form of a static map, and the designs that hold it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from bellwork_hdl.bases import BASES
from bellwork_hdl.bases.static import Static
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.rules import Rls, Rule
from bellwork_hdl.specification import MAX_WARP_WIDTH

from ...driver import Device
from ...models import DesignSource
from ...models.static import MapRanges, StaticMap
from ...models.warp import Warp
from ..designs import imposed_design

MAX_INPUTS = 4
STATIC_BASES = {kind: basis for kind, basis in BASES.items() if issubclass(basis, Static)}


@dataclass(frozen=True)
class MapForm:
    """What the user says of a map. What is `None` is left to choose.

    imposed: the only design that may be used.
    warps: by input. They are chosen from the data.
    """

    ranges: MapRanges
    basis: str | None = None
    size: int | None = None
    rule: Rule | None = None
    imposed: Design[Static] | None = None
    warps: Mapping[str, Warp] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_between("the number of inputs", self.inputs, 1, MAX_INPUTS)
        if self.basis is not None and self.basis not in STATIC_BASES:
            raise InputError(f"the basis {self.basis!r} is not one of {', '.join(STATIC_BASES)}")
        if self.size is not None and self.size < 1:
            raise InputError(f"size must be positive, not {self.size}")

    @property
    def inputs(self) -> int:
        return len(self.ranges.inputs)

    @property
    def can_warp(self) -> bool:
        return not self.imposed or self.imposed.warp_width is not None

    def constrained_to(self, design: DesignSource | None, device: str | Device) -> Self:
        """Held to the design that the user or the device imposes, if there is one."""
        return replace(self, imposed=imposed_design(self, design, device, self.rule))

    def objection(self, design: Design) -> str | None:
        basis, outputs = design.basis, len(self.ranges.outputs)
        if not isinstance(basis, Static):
            return "does not learn static maps"
        if self.basis not in (None, basis.kind()):
            return f"has a {basis.kind()} basis, not {self.basis}"
        if basis.inputs != self.inputs:
            return f"takes {basis.inputs} input(s), not {self.inputs}"
        if design.outputs < outputs:
            return f"takes {design.outputs} target(s), not {outputs}"
        if (self.size or 0) > basis.capacity:
            return f"holds a size of at most {basis.capacity}, not {self.size}"
        return None

    def design(self, size: int | None = None) -> Design[Static]:
        """The imposed design, or else a standard one with room for `size` or the form's size."""
        if self.imposed:
            return self.imposed
        # A grid of Gaussians in several inputs has too many terms for least squares.
        usual = "bernstein" if self.rule == Rls() and self.inputs > 1 else "gaussian"
        kind, size = self.basis or usual, size or self.size
        try:
            basis = STATIC_BASES[kind].with_capacity(self.inputs, size)
            if self.rule and not (size or self.rule.suits(basis)):
                basis = basis.with_capacity(self.inputs, basis.capacity // 2)
            outputs, warp_width = len(self.ranges.outputs), MAX_WARP_WIDTH if self.warps else None
            design = Design(basis, outputs, fold=basis.usual_fold, warp_width=warp_width)
            return design.with_rule(self.rule)
        except InputError as error:
            sized = f" of size {size}" if size else ""
            raise InputError(f"no {kind} design{sized} suits these columns: {error}") from None

    def holds(self, size: int) -> bool:
        """Whether there is a design for a map of that size."""
        try:
            return size <= self.design(size).basis.capacity
        except InputError:
            return False

    def blank(self, size: int | None = None) -> StaticMap:
        """A map of `size`, or else of the form's own size, or else as large as its design."""
        design = self.design(size)
        size = size or self.size or design.basis.capacity
        return StaticMap.blank(design, size, self.ranges).warped(self.warps)

    def linear(self) -> Self:
        """Itself, or for a network one of fixed sigmoids, which can stand for it in a solve."""
        if not self.design().basis.hidden_sets:
            return self
        return replace(self, basis="sigmoid", size=None, rule=None, imposed=None)
