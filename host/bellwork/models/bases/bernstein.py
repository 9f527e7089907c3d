"""Maps of Bernstein polynomials."""

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.design import Design

from .basis import MapBasis


class BernsteinMap(MapBasis):
    name = "bernstein"
    block = Bernstein

    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        size = size or (8 if inputs == 1 else 4)
        return Design(Bernstein(inputs=inputs, degree=size - 1), outputs)


BASIS = BernsteinMap()
