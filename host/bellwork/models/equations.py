"""A plant's rows as the equations that a core learns."""

from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Flags, Reals

from .terms import low_pass


@dataclass(frozen=True)
class Equations:
    """Samples, and in floating point the terms and targets that a core makes of them, unfiltered.

    outside: the rows with a value past full scale.
    usable: the rows whose equation rests on no such row, and reaches across no break.
    """

    samples: Records
    terms: Reals
    target: Reals
    outside: Flags
    usable: Flags

    def __getitem__(self, rows: slice) -> Equations:
        return Equations(*(values[rows] for values in vars(self).values()))

    def filtered(
        self, offsets: Reals, shift: int, before: Reals | None = None
    ) -> tuple[Reals, Reals]:
        """The terms, less their `offsets`, and the targets, as they leave the filter."""
        both = np.hstack([self.terms - offsets, self.target])
        terms, target = np.hsplit(low_pass(both, self.usable, shift, before), [len(offsets)])
        return terms, target
