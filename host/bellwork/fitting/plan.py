"""What is to be fitted, and what a device is to do about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ..models import Range, Rows
from ..models.choice import choose_design
from ..models.kinds.static import StaticMap


@dataclass(frozen=True)
class Task:
    """What is None is for a method to choose.

    rows: those to learn. They are in random order, and within the ranges.
    design: the only one that may be used.
    smooth: Bishop's λ.
    at_data: the curvature is penalised at the rows, and not evenly over the range.
    stops_early: the weights may be taken from any moment, so the steps should stay gentle.
    """

    rows: Rows
    inputs: Mapping[str, Range]
    outputs: Mapping[str, Range]
    basis: str
    design: Design | None
    size: int | None
    smooth: float | None
    at_data: bool
    passes: int | None
    stops_early: bool

    def blank(self, size: int) -> StaticMap:
        counts = len(self.inputs), len(self.outputs)
        design = self.design or choose_design(*counts, basis=self.basis, size=size)
        return StaticMap.blank(design, size, self.inputs, self.outputs)


@dataclass(frozen=True)
class Stage:
    """Write `settings`, and then pass over `record` once for each code in `steps`."""

    record: Records
    steps: Codes
    settings: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """start: the map before anything is learned.

    exact: the minimum that the stages descend towards, solved in float. It gives [row, output] in
        the user's units, for comparison alone.
    apart: by output, plans for those that are learned again with a λ of their own.
    """

    start: StaticMap
    smooth: float
    passes: int
    stages: Sequence[Stage]
    exact: Callable[[Rows], Reals] | None = None
    apart: Mapping[int, Plan] = field(default_factory=dict)

    @property
    def samples(self) -> int:
        own = sum(len(stage.steps) * len(stage.record) for stage in self.stages)
        return own + sum(plan.samples for plan in self.apart.values())
