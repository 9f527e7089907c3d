"""A layer of units, each of which sees every input. Unlike a grid, it has no axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from amaranth.hdl import Cat, Const, Mux, Value

from ..errors import require_between
from ..fixed import Format, Reals
from ..pipeline import Delay, Pipeline, Timed, pick, select
from ..registers import Access, Preset, Register
from .basis import Context, Sample
from .static import ORDER, Static

MAX_INPUTS = 4


class Layer(Static, frozen=True, kw_only=True):
    """A derivative is along one input: the first whose `order` is not zero.

    units: how many there are. Fewer can be chosen at run time.
    """

    units: int = 32
    derivatives: bool = True

    least_size: ClassVar[int] = 1

    @property
    def capacity(self) -> int:
        return self.units

    def check(self, design: Context) -> None:
        require_between("inputs", self.inputs, 1, MAX_INPUTS)

    def registers(self, design: Context) -> Sequence[Register]:
        count = Format(self.units.bit_length(), 0, signed=False)
        in_use = Register("units", Access.SETTING, count, "the units in use", self.units)
        return [in_use]

    def blank(self, design: Context, size: int, x: Reals | None = None) -> Preset:
        return Preset({"units": (size,)})


@dataclass(frozen=True)
class Derivative:
    """What a sample asks for: an `order` of 0, 1 or 2, and a flag for the input it is `along`."""

    order: Timed
    along: Sequence[Timed]

    @staticmethod
    def of(pipe: Pipeline, sample: Sample) -> Derivative | None:
        if "order" not in sample.fields:
            return None
        asked = sample.fields["order"]

        def is_first(*orders: Value) -> Value:
            return orders[-1].any() & ~Cat(orders[:-1]).any()

        def first(*orders: Value) -> Value:
            order: Value = Const(0, ORDER.shape)
            for candidate in reversed(orders):
                order = Mux(candidate[1], 2, Mux(candidate[0], 1, order))
            return order

        cost = 2 * Delay.LUT
        along = [
            pipe.logic(is_first, *asked[: axis + 1], cost=cost, name="along")
            for axis in range(len(asked))
        ]
        return Derivative(pipe.logic(first, *asked, cost=cost, name="order"), along)

    def on_axis(self, pipe: Pipeline, values: Sequence[Timed]) -> Timed:
        """Of a value for each input, the one that the derivative is along."""
        count = len(values)
        if count == 1:
            return values[0]

        def chosen(*codes: Value) -> Value:
            return select(list(zip(codes[count:], codes[:count], strict=True)))

        return pipe.logic(chosen, *values, *self.along, cost=Delay.mux(count), name="on_axis")

    def by_order(self, pipe: Pipeline, values: Sequence[Timed], to: Format, name: str) -> Timed:
        """Of a value for each order, the one that is asked for. `to` must hold them all."""
        return pipe.logic(
            lambda *codes: pick(codes[:-1], codes[-1]),
            *(value.narrowed(to) for value in values),
            self.order,
            cost=Delay.mux(len(values)),
            name=name,
            shape=to.shape,
        )
