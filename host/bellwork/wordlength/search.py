"""Sizes and widths are swept on the bit-exact model, and those that could do are then learned."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.schedule import schedule

from ..fitting import Fit, fit_rows
from ..models import Data, Range, Rows, as_rows
from ..models.bases import map_basis_of
from ..models.choice import SIMULATED, choose_design
from ..models.kinds.static import StaticMap, map_ranges
from ..models.rows import part
from ..output import write_output
from ..progress import progress_bar
from .candidates import SIZES, cost, data_widths, least_error, sizes, weight_bits, weight_widths

_SWEPT_ROWS = 2000
_DOUBT = 1.05
"""A least error this far over the budget may be due to the choice of rows."""


@dataclass
class Candidate:
    """Errors are the worst output's RMSE, or None where they were not measured."""

    design: Design
    least_rmse: float | None = None
    fit: Fit | None = None

    @property
    def rmse(self) -> float | None:
        return float(self.fit.rmse_by_output.max()) if self.fit else None

    def facts(self) -> dict[str, Any]:
        design, basis = self.design, map_basis_of(self.design)
        return {
            "basis": basis.name,
            "size": basis.capacity(design),
            "data_width": design.data_width,
            "weight_width": design.weight_width,
            "multipliers": schedule(design).multipliers,
            "weight_bits": weight_bits(design),
            "cost": cost(design),
            "least_rmse": self.least_rmse,
            "rmse": self.rmse,
        }


@dataclass(frozen=True)
class Study:
    """`fit` was learned on `design`. `tried` holds every candidate, from the cheapest."""

    design: Design
    fit: Fit
    tried: Sequence[Candidate]

    def save(self, path: str | Path) -> None:
        """Write the design, as TOML."""
        write_output(path, tomli_w.dumps(self.design.to_dict()))


def study(x: Data, y: Data, budget: float, **options: Any) -> Study:
    """The cheapest design found on which `fit(x, y)` leaves no output's RMSE above `budget`.

    The options are those of `study_rows`.
    """
    return study_rows(*as_rows(x, y), budget, **options)


def study_rows(
    rows: Rows,
    x: Sequence[str],
    y: Sequence[str],
    budget: float,
    *,
    basis: str | None = None,
    design: str | Path | Design | None = None,
    passes: int | None = None,
    ranges: Mapping[str, Range] | None = None,
    device: str = "virtual",
    first_row: int = 0,
    progress: bool = False,
) -> Study:
    """Every candidate is like `design`, if that is given, but for its size and widths."""
    if not budget > 0:
        raise InputError(f"the budget must be above 0, not {budget}")
    if device not in SIMULATED:
        raise InputError("a study tries many designs, so its device is virtual or model")
    limits = map_ranges(rows, x, y, ranges, first_row)
    templates = _templates(len(x), len(y), basis, design)

    def blank(design: Design) -> StaticMap:
        return StaticMap.blank(design, map_basis_of(design).capacity(design), *limits)

    inside = np.flatnonzero(~blank(templates[0]).samples(rows, learn=True)[1])
    if not len(inside):
        raise InputError("every row is outside the ranges")
    swept = part(rows, np.random.default_rng(0).permutation(inside)[:_SWEPT_ROWS])
    tried: dict[Design, Candidate] = {}

    def could_do(design: Design) -> bool:
        tried[design] = Candidate(design, least_error(blank(design), swept))
        bar.update()
        return (tried[design].least_rmse or 0) <= budget * _DOUBT

    def does(design: Design) -> bool:
        candidate = tried.setdefault(design, Candidate(design))
        candidate.fit = candidate.fit or fit_rows(
            rows, x, y, passes=passes, ranges=limits[0] | limits[1], design=design, device=device
        )
        bar.update()
        return bool(candidate.fit.rmse_by_output.max() <= budget)

    with progress_bar("studying", unit="designs", show=progress) as bar:
        best = _cheapest([sizes(template, len(inside)) for template in templates], could_do, does)
    if best is None:
        errors = [c.rmse or c.least_rmse or np.inf for c in tried.values()]
        raise InputError(
            f"no design meets a budget of {budget:g}; the least RMSE seen is {min(errors):.3g}"
        )
    fit = tried[best].fit
    assert fit is not None
    return Study(best, fit, sorted(tried.values(), key=lambda candidate: cost(candidate.design)))


Test = Callable[[Design], bool]


def _cheapest(families: Iterable[Iterable[Design]], could_do: Test, does: Test) -> Design | None:
    best: Design | None = None

    def cheaper(design: Design) -> bool:
        return best is None or cost(design) < cost(best)

    for growing in families:
        for ladder in takewhile(lambda ladder: cheaper(ladder[0]), map(data_widths, growing)):
            possible = _passing(takewhile(cheaper, ladder), could_do)
            # The narrowest that could do mostly does, which saves the search.
            enough = _passing(possible[:1], does) or _passing(possible[1:], does)
            best = enough[0] if enough else best
    return best and _passing(weight_widths(best), does)[0]


def _passing(widening: Iterable[Design], test: Test) -> list[Design]:
    """From the narrowest that passes on, supposing that wider is never worse."""
    designs = list(widening)
    if not designs or not test(designs[-1]):
        return []
    return designs[bisect_left(designs, True, hi=len(designs) - 1, key=test) :]


def _templates(
    inputs: int, outputs: int, basis: str | None, design: str | Path | Design | None
) -> list[Design]:
    bases = [basis] if basis or design else list(SIZES)
    templates = [choose_design(inputs, outputs, basis=name, design=design) for name in bases]
    if (name := map_basis_of(templates[0]).name) not in SIZES:
        raise InputError(f"a study sweeps the bases {' and '.join(SIZES)}, not {name}")
    return templates
