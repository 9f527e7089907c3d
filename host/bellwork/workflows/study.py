"""The word-length study.

Sizes and widths are swept on the bit-exact model, and those that could do are then learned.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import tomli_w

from bellwork_hdl.bases.static import Static
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError

from ..driver import SIMULATED
from ..estimate.maps.form import MapForm
from ..estimate.maps.word_lengths import (
    SIZES,
    cost,
    data_widths,
    least_error,
    sizes,
    weight_bits,
    weight_widths,
)
from ..estimate.screening import screen_map
from ..models import Data, DesignSource, LeftOut, Range, StaticMap
from ..models.rows import as_rows, part, row_count
from ..models.static import MapRanges
from ..output import write_output
from ..progress import progress_bar
from .fit import Fit, fit

_SWEPT_ROWS = 2000
_DOUBT = 1.05
"""A least error this far over the budget may be due to the choice of rows."""


@dataclass
class Candidate:
    """Errors are the worst output's RMSE, or None where they were not measured."""

    design: Design[Static]
    least_rmse: float | None = None
    fit: Fit | None = None

    @property
    def rmse(self) -> float | None:
        return float(self.fit.rmse_by_output.max()) if self.fit else None

    @property
    def weight_bits(self) -> int:
        return weight_bits(self.design)

    @property
    def cost(self) -> int:
        return cost(self.design)


@dataclass(frozen=True)
class Study:
    """`fit` was learned on `design`. `tried` holds every candidate, from the cheapest."""

    design: Design[Static]
    fit: Fit
    tried: Sequence[Candidate]
    left_out: LeftOut

    def save(self, path: str | Path) -> None:
        """Write the design, as TOML."""
        write_output(path, tomli_w.dumps(self.design.to_dict()))


def study(
    x: Data,
    y: Data,
    budget: float,
    *,
    basis: str | None = None,
    design: DesignSource | None = None,
    passes: int | None = None,
    keep_all: bool = False,
    ranges: Mapping[str, Range] | None = None,
    device: str = "virtual",
    first_row: int = 0,
    progress: bool = False,
) -> Study:
    """The cheapest design found on which `fit(x, y)` leaves no output's RMSE above `budget`.

    Every candidate is like `design`, if that is given, but for its size and widths.
    """
    if not budget > 0:
        raise InputError(f"the budget must be above 0, not {budget}")
    if device not in SIMULATED:
        raise InputError("a study tries many designs, so its device is virtual or model")
    rows, inputs, targets = as_rows(x, y)
    screened = screen_map(rows, inputs, targets, ranges, keep_all=keep_all, first_row=first_row)
    rows = screened.good_rows
    limits = MapRanges.of(rows, inputs, targets, ranges)
    bases = [basis] if basis or design else list(SIZES)
    templates = [MapForm(limits, kind).constrained_to(design, device).design() for kind in bases]
    if (kind := templates[0].basis.kind()) not in SIZES:
        raise InputError(f"a study sweeps the bases {' and '.join(SIZES)}, not {kind}")

    def blank(design: Design[Static]) -> StaticMap:
        return StaticMap.blank(design, design.basis.capacity, limits)

    inside = blank(templates[0]).shuffled_in_range(rows)
    if not row_count(inside):
        raise InputError("every row is outside the ranges")
    swept = part(inside, slice(_SWEPT_ROWS))
    tried: dict[Design[Static], Candidate] = {}

    def could_do(design: Design[Static]) -> bool:
        tried[design] = Candidate(design, least_error(blank(design), swept))
        bar.update()
        return (tried[design].least_rmse or 0) <= budget * _DOUBT

    def does(design: Design[Static]) -> bool:
        candidate = tried.setdefault(design, Candidate(design))
        candidate.fit = candidate.fit or fit(
            {name: rows[name] for name in inputs},
            {name: rows[name] for name in targets},
            passes=passes,
            keep_all=True,
            ranges={**limits.inputs, **limits.outputs},
            design=design,
            device=device,
        )
        bar.update()
        return bool(candidate.fit.rmse_by_output.max() <= budget)

    with progress_bar("studying", unit="designs", show=progress) as bar:
        best = _cheapest(
            [sizes(template, row_count(inside)) for template in templates], could_do, does
        )
    if best is None:
        errors = [c.rmse or c.least_rmse or math.inf for c in tried.values()]
        raise InputError(
            f"no design meets a budget of {budget:g}; the least RMSE seen is {min(errors):.3g}"
        )
    fitted = tried[best].fit
    assert fitted is not None
    by_cost = sorted(tried.values(), key=lambda candidate: candidate.cost)
    return Study(best, fitted, by_cost, screened.left_out)


type Test = Callable[[Design[Static]], bool]


def _cheapest(
    families: Iterable[Iterable[Design[Static]]], could_do: Test, does: Test
) -> Design[Static] | None:
    best: Design[Static] | None = None

    def cheaper(design: Design[Static]) -> bool:
        return best is None or cost(design) < cost(best)

    for growing in families:
        for ladder in takewhile(lambda ladder: cheaper(ladder[0]), map(data_widths, growing)):
            possible = _passing(takewhile(cheaper, ladder), could_do)
            # The narrowest that could do mostly does, which saves the search.
            enough = _passing(possible[:1], does) or _passing(possible[1:], does)
            best = enough[0] if enough else best
    return best and _passing(weight_widths(best), does)[0]


def _passing(widening: Iterable[Design[Static]], test: Test) -> list[Design[Static]]:
    """From the narrowest that passes on, supposing that wider is never worse."""
    designs = list(widening)
    if not designs or not test(designs[-1]):
        return []
    return designs[bisect_left(designs, True, hi=len(designs) - 1, key=test) :]
