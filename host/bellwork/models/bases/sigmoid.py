"""Maps on a fixed array of sigmoids."""

from bellwork_hdl.bases.sigmoid import Sigmoid

from ..fixed_units import FixedUnitsMap


class SigmoidMap(FixedUnitsMap):
    name = "sigmoid"
    block = Sigmoid


BASIS = SigmoidMap()
