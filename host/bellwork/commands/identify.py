"""Learn a dynamical system from a record: state-space, or input-output.

With --state it learns dx/dt = Ax + Bu. With --output it learns each output from past outputs and
inputs, and chooses the lags by how the model runs free on held-out rows.
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace

from bellwork_hdl.errors import InputError

from . import Outcome, options

_COLUMNS = ("states", "outputs", "inputs", "derivatives", "signs", "arrays")
_SETTINGS = ("constant", "nonlinear", "input_lags", "output_lags", "dead_time", "array", "units")


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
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
    parser.add_argument("--time", metavar="COL", help="time in seconds, or ISO time stamps")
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
    outputs.add_argument(
        "--nonlinear", action="store_true", default=None, help="add curves where they help"
    )
    for name, doc in (
        ("input-lags", "terms of each input"),
        ("output-lags", "terms of each output; 0 for a FIR model"),
        ("dead-time", "rows before an input acts"),
    ):
        outputs.add_argument(f"--{name}", type=int, metavar="N", help=f"{doc} (default: chosen)")
    parser.add_argument(
        "--basis", dest="array", choices=["bernstein", "gaussian"], help="of the curves"
    )
    parser.add_argument(
        "--size", dest="units", type=int, metavar="N", help="terms in a curve (default: chosen)"
    )
    options.add_range(parser)
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Outcome:
    from ..dynamics.api import equation_of
    from ..dynamics.identification import identify_record
    from ..dynamics.record import Record
    from ..dynamics.summary import summary
    from ..report import Page

    page = Page(f"Identifying {args.data}") if args.report else None
    columns = {role: vars(args)[role] for role in _COLUMNS}
    settings = {name: vars(args)[name] for name in _SETTINGS}
    signals = [*args.states, *args.outputs, *args.inputs, *args.derivatives]
    if not signals:
        raise InputError("give --state for a state-space model, or else --output")
    table = options.read_data(args, [*signals, *filter(None, [args.time])])
    try:
        known = {(table.name(a), table.name(b)): options.finite(v) for a, b, v in args.known}
    except ArgumentTypeError as error:
        raise InputError(f"--known: {error}") from None
    named = {role: [*map(table.name, names)] for role, names in columns.items()}
    form = equation_of(**named, known=known, **settings)

    rows = {name: table[name] for name in map(table.name, signals)}
    if time := args.time and table.name(args.time):
        if time in rows:
            raise InputError(f"column {time!r} cannot be both the time and a signal")
        rows[time] = table.elapsed(time)
    record = Record.of(rows, time, args.dt, options.ranges(args, table), table.first_row)
    result = identify_record(form, record, args.design, args.device, progress=True)
    result.model.save(args.out)

    if page:
        from ..report import sections
        from ..report.dynamics import describe_plant

        describe_plant(page, result)
        sections.saturation(page, result.model, result.history.saturation)
        sections.settings(page, result.model, args.device, args.argv)
        page.write(args.report)
    for warning in result.warnings:
        print(f"bellwork: warning: {warning}", file=sys.stderr)
    return Outcome(result.facts() | {"model": args.out}, summary(result))
