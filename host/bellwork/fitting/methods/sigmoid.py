"""Fitting a fixed array of sigmoids."""

from ..fixed_units import FixedUnitsMethod

plan = FixedUnitsMethod().plan
