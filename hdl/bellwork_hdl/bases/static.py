"""What the bases of static maps share: a size chosen at run time, and derivatives."""

from collections.abc import Sequence
from typing import ClassVar, Self

from ..fields import Field
from ..fixed import Format, Reals
from ..registers import Preset
from .basis import Basis, Context

MAX_ORDER = 2

ORDER = Format(MAX_ORDER.bit_length(), 0, signed=False)


class Static(Basis, frozen=True, kw_only=True):
    """Features of the present inputs alone.

    A map may use only part of the basis. Its `size` counts the units in use: along each input of
    an array, or in the whole of a layer.

    derivatives: whether a sample may ask for a derivative of the features in their place. The
        output is then that derivative of the map, and learning a second derivative towards zero
        descends the curvature penalty (Bishop, 3 and 31).
    """

    inputs: int = 1
    derivatives: bool = False

    least_size: ClassVar[int] = 2
    follows_data: ClassVar[bool] = False
    """Whether `blank` places the units by the data."""

    @classmethod
    def with_capacity(cls, inputs: int, size: int | None) -> Self:
        """A basis with room for `size`, or for a usual size.

        Similar sizes should get the same one, so that they share a bitstream.
        """
        raise NotImplementedError

    @property
    def usual_fold(self) -> int:
        """Of a design that the host chooses."""
        return 1

    @property
    def input_count(self) -> int:
        return self.inputs

    @property
    def capacity(self) -> int:
        """The largest size."""
        raise NotImplementedError

    def grid_ends(self, design: Context, size: int) -> tuple[int, int]:
        """The positions of the two ends of an input's range, as codes."""
        # The end codes are left free, so that the core can tell an input outside the range.
        return design.formats.data.min + 1, design.formats.data.max - 1

    def blank(self, design: Context, size: int, x: Reals | None = None) -> Preset:
        """The state before anything is learned. `x[row, input]` is the data, if it is known."""
        return Preset()

    def derivative_gain(self, size: int, order: int, preset: Preset | None = None) -> float:
        """Turns an output into the derivative by an input whose range is scaled to [0, 1]."""
        raise NotImplementedError

    def fields(self, design: Context) -> Sequence[Field]:
        doc = "which derivative to take by each input: 0, 1 or 2"
        return [Field("order", ORDER, doc, self.inputs)] if self.derivatives else []
