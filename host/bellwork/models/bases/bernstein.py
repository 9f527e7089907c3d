"""Maps of Bernstein polynomials."""

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.design import Design

from .basis import MapBasis


class BernsteinMap(MapBasis):
    name = "bernstein"
    block = Bernstein

    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        usual, largest = {1: (8, 16), 2: (6, 8)}.get(inputs, (4, 4))
        # Like sizes share a design, so that fewer are compiled.
        size = usual if (size or 0) <= usual else max(size or 0, largest)
        return Design(Bernstein(inputs=inputs, degree=size - 1), outputs)


BASIS = BernsteinMap()
