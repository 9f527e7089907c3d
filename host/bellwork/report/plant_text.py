"""An identified model in words."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..models import InputOutputModel, StateSpaceModel
from ..workflows.identify import Errors, Identified

type Grid = tuple[list[str], list[list[object]]]
"""A header, and rows."""


def parameter_table(result: Identified) -> Grid:
    """What the device learned, beside what least squares gives."""
    learned, direct = (model.learned_parameters() for model in (result.model, result.least_squares))
    return ["parameter", "learned", "least squares"], [[n, learned[n], direct[n]] for n in learned]


def error_table(result: Identified) -> Grid:
    start = result.record.row_in_file(result.held_out_from)
    cases: dict[str, Errors | None] = {
        "all rows": result.errors,
        "all rows, least squares": result.least_squares_errors,
        f"held out, from row {start}": result.held_out,
    }
    rows: list[list[object]] = [
        [f"{name}, {case}", errors.one_step[name], errors.free_run[name]]
        for name in result.model.predicts
        for case, errors in cases.items()
        if errors
    ]
    return ["RMSE of", "one step", "free run"], rows


def structure_lines(result: Identified) -> list[str]:
    model, lines = result.model, []
    if isinstance(model, StateSpaceModel):
        source = "the states alone" if model.from_states else "measured derivatives"
        lines += [
            f"dx/dt = Ax + Bu from {source}, with x = [{', '.join(model.predicts)}] "
            f"and u = [{', '.join(model.driven_by)}]"
        ]
    if isinstance(model, InputOutputModel):
        lags = (f"{name} {ks[0]} to {ks[-1]}" for name, ks in model.lags.items() if ks)
        lines += [f"lags: {'; '.join(lags)}"]
    if model.curves:
        lines.append(f"curves of {'; '.join(model.curves)}")
    if model.dt:
        lines.append(f"rows {model.dt:.6g} s apart")
    filtered = f", filtered over {result.filter_rows} rows" * (result.filter_rows > 1)
    rule = model.design.rule.name
    lines.append(f"learned in {result.convergence.passes:,} passes of {rule}{filtered}")
    poles = (
        f"{p.real:.5g} ± {p.imag:.5g}j" if p.imag else f"{p.real:.5g}"
        for p in model.poles
        if p.imag >= 0
    )
    unit = "rad/s" if model.continuous else "z plane"
    verdict = "stable" if model.stable else "not stable"
    lines.append(f"poles ({unit}): {', '.join(poles) or 'none'}; {verdict}")
    if result.uncertainty is not None:
        lines.append(f"standard error of [A B]: {result.uncertainty:.2%}")
    return lines


def transfer_lines(result: Identified) -> list[str]:
    model = result.model
    numerators, denominator = model.transfer_function()
    powers = np.arange(len(denominator))
    symbols = (
        [f" z^-{k}" for k in powers] if not model.continuous else [f" s^{k}" for k in powers[::-1]]
    )
    symbols = [" s" if s == " s^1" else "" if s in (" s^0", " z^-0") else s for s in symbols]

    def polynomial(coefficients: Iterable[float]) -> str:
        terms = (f"{c:.5g}{symbol}" for c, symbol in zip(coefficients, symbols, strict=True) if c)
        return " + ".join(terms).replace("+ -", "- ") or "0"

    return [
        f"{output} / {name} = ({polynomial(numerators[i, j])}) / ({polynomial(denominator)})"
        for i, output in enumerate(model.predicts)
        for j, name in enumerate(model.driven_by)
    ]


def plant_summary(result: Identified) -> str:
    model, transfer = result.model, transfer_lines(result)
    lines = [f"identified from {len(result.record):,} rows, device {result.device}"]
    lines += structure_lines(result)
    if len(model.driven_by) == 1 and len(transfer) <= 2:
        lines += transfer
    return "\n\n".join(
        ["\n".join(lines), _text(*parameter_table(result)), _text(*error_table(result))]
    )


def _text(header: Sequence[str], rows: list[list[object]]) -> str:
    width = max(len(str(row[0])) for row in [header, *rows])
    lines = [f"{header[0]:{width}}" + "".join(f"{name:>15}" for name in header[1:])]
    lines += [f"{name:{width}}" + "".join(f"{v:15.6g}" for v in values) for name, *values in rows]
    return "\n".join(lines)
