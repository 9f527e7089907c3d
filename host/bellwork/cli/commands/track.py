"""Follow data in one pass: predict each row, and then learn it.

It starts from zero with --x and --y, or from any saved model with --from, and writes `prediction`
and `error`, a row for each row. DATA may be a live pipe. Ctrl-C ends the pass and keeps it.
"""

import shlex
import signal
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain

import bellwork
from bellwork_hdl.errors import InputError, ToolError

from ...output import open_output
from .. import facts, map_options, model_columns, options
from ..answer import Answer, ranges_and_errors, warn
from ..live import Stop, is_replaceable, open_live, spare


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="OUT.csv", help="predictions and errors; - for stdout")
    map_options.add_map(parser, required=False)
    options.add_range(parser)
    options.add_rule(parser, "rls for rows that sweep a fixed map, and nlms for others")
    options.add_design(parser)
    options.add_input(parser, "--from", dest="model", help="go on from this model")
    model_columns.add_column(parser)
    parser.add_argument(
        "--step",
        type=options.finite,
        metavar="MU",
        help="the normalised step of nlms, up to 1.9; at 1 a row is fitted exactly "
        "(default: chosen from the data, or the model's own)",
    )
    options.add_forget(parser)
    options.add_guards(parser)
    options.add_output(
        parser, "--save", may_replace="model", metavar="MODEL", help="write the model at the end"
    )
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Answer:
    source = "standard input" if args.data == "-" else args.data
    page = options.report_page(args, f"Tracking {source}")
    start, data, total, left_out = _from_model(args) if args.model else _from_zero(args)
    trace = bellwork.report.Trace(start.tracks) if page else None
    settings = options.given(args, "step", "forget", "guards", "keep_all", "device")
    with (
        warnings.catch_warnings(action="ignore", category=bellwork.GuardWarning),
        bellwork.open_session(start, **settings) as session,
        Stop() as stop,
    ):
        warn(session.warnings)
        _follow(args, session, stop.watch(data), total, trace)
        if not session.rows:
            raise KeyboardInterrupt
        end, saturation, withheld = session.model(), session.saturation(), session.withheld()
        left_out = left_out if left_out.count else session.left_out(args.rows.start or 0)
        if args.save:
            end.save(args.save)

    if page and trace:
        sized = {"size": end.size} if isinstance(end, bellwork.StaticMap) and not args.model else {}
        command = options.command_with(args, **sized, **end.pace)
        bellwork.report.describe_pass(page, trace, session, end, saturation, command)
        page.write(args.report)
    warn([*left_out.notes(), *saturation.warnings()])
    all_facts = {
        "device": args.device,
        "rows": session.rows,
        "predicted": session.predicted,
        "rmse": session.rmse,
        "rmse_by_output": dict(zip(end.tracks, session.rmse_by_output, strict=True)),
        "recent_rmse": session.recent_rmse,
        **facts.of_model(end),
        **facts.of_pace(end),
        "out": args.out,
        "model": args.save,
        **facts.of_saturation(saturation),
        **vars(withheld),
        **facts.of_left_out(left_out, withheld.wild_targets),
        "interrupted": stop.requested,
    }
    status = 128 + signal.SIGINT if stop.requested else 0
    summary = [_summary(session, end, stop.requested), *withheld.notes()]
    return Answer(all_facts, "\n".join(summary), status)


type Pieces = Iterable[bellwork.models.Rows]
type Start = tuple[bellwork.Model, Pieces, int | None, bellwork.models.LeftOut]
"""The model, the data in pieces, the number of rows if known, and those screened out."""


def _from_model(args: Namespace) -> Start:
    for option in ("x", "y", "basis", "size", "rule", "range", "design"):
        if vars(args)[option] not in (None, []):
            raise InputError(f"--{option} cannot be given with --from, as the model fixes it")
    model = bellwork.load_model(args.model)
    rows = model_columns.stream_rows(args, model, model.learns_from, keep_empty=True)
    return model, rows, None, bellwork.models.LeftOut()


def _from_zero(args: Namespace) -> Start:
    if not args.x or not args.y:
        raise InputError("give --x and --y to start from zero, or --from to start from a model")
    if args.column:
        raise InputError("--column names a model's columns, and needs --from")
    columns = [*args.x, *args.y]
    if streamed := bellwork.tables.is_live(args.data) or len(args.range) >= len(columns):
        _require_ranges(columns if not args.range else [])
        tables = options.stream_data(args, columns, keep_empty=True)
    else:
        tables = iter([options.read_data(args, columns)])
    table = next(tables)
    given = map_options.arguments(args, table)
    rows = given["x"] | given["y"]
    _require_ranges([name for name in rows if streamed and name not in given["ranges"]])
    later = ({name: piece[name] for name in rows} for piece in tables)
    settings = options.given(args, "basis", "size", "rule", "step", "forget", "design", "device")
    start, screened = bellwork.workflows.track.start_for(**given, **settings)
    data = chain(bellwork.models.rows.pieces(screened.rows), later)
    return start, data, None if streamed else len(table), screened.left_out


def _require_ranges(missing: list[str]) -> None:
    if missing:
        wanted = " ".join(f"--range {shlex.quote(f'{name}=LO:HI')}" for name in missing)
        raise InputError(f"a pipe cannot be read ahead for its ranges: give {wanted}, or --from")


def _follow(
    args: Namespace,
    session: bellwork.Session,
    data: Pieces,
    total: int | None,
    trace: bellwork.report.Trace | None,
) -> None:
    live, targets = bellwork.tables.is_live(args.data), session.start.tracks
    suffixes = [f"_{name}" for name in targets] if len(targets) > 1 else [""]
    names = [f"{stem}{suffix}" for stem in ("prediction", "error") for suffix in suffixes]
    writer, lost = None, None
    try:
        with ExitStack() as stack, bellwork.progress.progress_bar("tracking", total) as bar:
            for rows in data:
                try:
                    learned = session.feed(rows)
                    if args.save:
                        session.checkpoint()
                except ToolError as error:
                    if writer is None:
                        raise
                    lost = error
                    break
                if writer is None:
                    file = stack.enter_context((open_live if live else open_output)(args.out))
                    writer = bellwork.tables.CsvWriter(file, [*names, *learned.extra])
                writer.write(learned.prediction, learned.error, *learned.extra.values())
                if trace:
                    trace.add(rows, learned)
                if not bar.disable:
                    bar.set_postfix_str(_status(session), refresh=False)
                    bar.update(len(learned.outside))
    except InputError, OSError:
        if live and args.save and session.rows and is_replaceable(args.save):
            session.model().save(kept := spare(args.save))
            print(f"bellwork: the model so far is in {kept}", file=sys.stderr)
        raise
    if lost:
        _keep(args, session)
        raise lost


def _keep(args: Namespace, session: bellwork.Session) -> None:
    """What a board that is lost had learned when it was last read."""
    if args.save:
        rows, model = session.last_checkpoint
        model.save(args.save)
        print(f"bellwork: {args.save} has the model as of row {rows:,}", file=sys.stderr)


def _status(session: bellwork.Session) -> str:
    outside = f", {session.out_of_range:,} out of range" if session.out_of_range else ""
    return f"RMSE {session.rmse:.3g}, lately {session.recent_rmse:.3g}{outside}"


def _summary(session: bellwork.Session, end: bellwork.Model, interrupted: bool) -> str:
    kind = end.kind
    if isinstance(end, bellwork.StaticMap):
        kind = f"{end.design.basis.kind()} basis, size {end.size}"
    [(pace, value)] = end.pace.items()
    lines = [
        f"{'stopped after' if interrupted else 'tracked'} {session.rows:,} rows, "
        f"device {session.device.name}: {kind}, {end.design.rule.name}, {pace} {value:.5g}",
        *ranges_and_errors(end.ranges, end.tracks, session.rmse_by_output),
    ]
    if session.rows > 1000:
        lines.append(f"RMSE of the last 1,000 rows: {session.recent_rmse:.4g}")
    return "\n".join(lines)
