"""Fitting Gaussians at uneven centres."""

from ..fixed_units import FixedUnitsMethod

plan = FixedUnitsMethod().plan
