"""Learn a dynamical system from a record: state-space, or input-output.

With --state it learns dx/dt = Ax + Bu. With --output it learns each output from past outputs and
inputs, and chooses the lags by how the model runs free on held-out rows.
"""

import warnings
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import bellwork
from bellwork_hdl.errors import InputError

from .. import facts, options
from ..answer import Answer, warn

_SIGNALS = ("states", "outputs", "inputs", "derivatives")
_SETTINGS = ("dt", "constant", "nonlinear", "input_lags", "output_lags", "dead_time", "keep_all")


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser, nargs="+", help="a data file for each experiment on the plant")
    options.add_output(parser, metavar="MODEL", help="the model")
    states = parser.add_argument_group("a state-space model")
    outputs = parser.add_argument_group("an input-output model")
    for group, name, doc in (
        (parser, "input", "an input, held from its row to the next; repeat it for more"),
        (states, "state", "a state; repeat it for more"),
        (states, "derivative", "each state's measured derivative (default: made from the states)"),
        (states, "array", "add a learned curve of this state or input"),
        (states, "sign", "add the sign of this state or input, as for Coulomb friction"),
        (outputs, "output", "an output; repeat it for more"),
    ):
        group.add_argument(
            f"--{name}", dest=f"{name}s", action="append", default=[], metavar="COL", help=doc
        )
    parser.add_argument(
        "--time",
        metavar="COL",
        help="ISO time stamps, or time in the unit that the file gives, or else in seconds",
    )
    parser.add_argument("--dt", type=options.finite, metavar="SECONDS", help="between rows")
    states.add_argument(
        "--constant",
        action=BooleanOptionalAction,
        help="add a constant term (default: if the data calls for one)",
    )
    states.add_argument(
        "--known",
        nargs=3,
        action="append",
        default=[],
        metavar=("STATE", "COL", "VALUE"),
        help="hold the entry of [A B] in the row of STATE and the column of COL at VALUE",
    )
    outputs.add_argument("--nonlinear", action="store_true", help="add curves where they help")
    for name, doc in (
        ("input-lags", "terms of each input"),
        ("output-lags", "terms of each output; 0 for a FIR model"),
        ("dead-time", "rows before an input acts"),
    ):
        outputs.add_argument(f"--{name}", type=int, metavar="N", help=f"{doc} (default: chosen)")
    parser.add_argument("--basis", choices=["bernstein", "gaussian"], help="of the curves")
    parser.add_argument("--size", type=int, metavar="N", help="terms in a curve (default: chosen)")
    options.add_range(parser)
    options.add_keep_all(parser)
    options.add_rule(parser, "nlms")
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Answer:
    page = options.report_page(args, f"Identifying {', '.join(args.data)}")
    signals = options.given(args, *_SIGNALS)
    if not (columns := [column for role in _SIGNALS for column in signals[role]]):
        raise InputError("give --state for a state-space model, or else --output")
    tables = [options.read_data(args, [*columns, *filter(None, [args.time])], p) for p in args.data]
    table = tables[0]
    try:
        known = {(table.name(a), table.name(b)): options.finite(v) for a, b, v in args.known}
    except ArgumentTypeError as error:
        raise InputError(f"--known: {error}") from None
    if (time := args.time and table.name(args.time)) in map(table.name, columns):
        raise InputError(f"column {time!r} cannot be both the time and a signal")

    data: dict[str, Any] = {role: _joined(tables, signals[role]) for role in _SIGNALS}
    if time:
        data |= _time(tables, args.time)
    with warnings.catch_warnings(action="ignore", category=bellwork.IdentificationWarning):
        result = bellwork.identify(
            **data,
            starts=[*accumulate(map(len, tables[:-1]))],
            signs=[*map(table.name, args.signs)],
            arrays=[*map(table.name, args.arrays)],
            known=known,
            ranges=options.ranges(args, table),
            first_row=table.first_row,
            progress=True,
            **options.given(args, *_SETTINGS, "basis", "size", "rule", "design", "device"),
        )
    result.model.save(args.out)
    if page:
        bellwork.report.describe_plant(page, result, args.argv)
        page.write(args.report)
    warn(result.warnings)
    return Answer(_facts(result) | {"model": args.out}, bellwork.report.plant_summary(result))


def _joined(
    tables: Sequence[bellwork.tables.Table], columns: Sequence[str]
) -> bellwork.models.Rows:
    """End to end, under the names that the first file gives them."""
    names = options.columns(tables[0], columns)
    parts = [{name: table[c] for name, c in zip(names, columns, strict=True)} for table in tables]
    return bellwork.models.rows.concatenated(parts)


def _time(tables: Sequence[bellwork.tables.Table], column: str) -> dict[str, Any]:
    """Each file's from its first row, in the first file's unit."""
    seconds_in, name = bellwork.models.timing.seconds_in, tables[0].name(column)
    units = [seconds_in(t.unit(column), t.name(column), stamps=t[column]) for t in tables]
    parts = [{name: t.elapsed(column) * (u / units[0])} for t, u in zip(tables, units, strict=True)]
    return {"time": bellwork.models.rows.concatenated(parts), "time_unit": units[0]}


def _facts(result: bellwork.Identified) -> dict[str, Any]:
    from_row = result.record.row_in_file(result.held_out_from)
    return {
        "device": result.device,
        "rows": len(result.record),
        "drift": dict(result.record.drifts),
        "experiments": result.record.experiments,
        **facts.of_left_out(result.left_out),
        **_of_plant(result.model, result.errors),
        "held_out": result.held_out and {"from_row": from_row} | vars(result.held_out),
        "least_squares": _of_plant(result.least_squares, result.least_squares_errors),
        "uncertainty": result.uncertainty,
        "filter_rows": result.filter_rows,
        "passes": result.convergence.passes,
        **facts.of_pace(result.model),
        **facts.of_saturation(result.convergence.saturation),
        "warnings": result.warnings,
    }


def _of_plant(
    model: bellwork.models.Plant, errors: bellwork.workflows.identify.Errors
) -> dict[str, Any]:
    numerators, denominator = model.transfer_function()
    return {
        "rmse": errors.rmse,
        **vars(errors),
        **facts.of_model(model),
        "poles": model.poles,
        "stable": model.stable,
        "transfer_function": {"numerators": numerators, "denominator": denominator},
    }
