"""Maps on an even grid of Gaussians."""

from amaranth.utils import ceil_log2

from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design

from .basis import MapBasis


class GaussianMap(MapBasis):
    name = "gaussian"
    block = Gaussian

    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        usual = {1: 64, 2: 32}.get(inputs, 8)
        # The weights take a power of two anyway, and fewer designs are compiled.
        size = max(usual, 1 << ceil_log2(size or usual))
        if inputs == 1:
            return Design(Gaussian(size=size), outputs)
        return Design(Gaussian(inputs=inputs, size=size, window=6, sigma=0.75), outputs)


BASIS = GaussianMap()
