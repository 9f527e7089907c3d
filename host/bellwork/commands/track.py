"""Follow data in one pass: predict each row, and then learn it.

It starts from zero with --x and --y, or from any saved model with --from, and writes `prediction`
and `error`, a row for each row. DATA may be a live pipe. Ctrl-C ends the pass and keeps it.
"""

import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING, Any

from bellwork_hdl.errors import InputError

from . import Outcome, map_options, model_columns, options

if TYPE_CHECKING:
    from ..models import Model, Rows
    from ..tracking import Session
    from ..tracking.trace import Trace


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="OUT.csv", help="predictions and errors; - for stdout")
    map_options.add_map(parser, required=False)
    options.add_range(parser)
    options.add_design(parser)
    options.add_input(parser, "--from", dest="model", help="go on from this model")
    model_columns.add_column(parser)
    parser.add_argument(
        "--step",
        type=options.finite,
        metavar="MU",
        help="the normalised step, up to 1.9; at 1 a row is fitted exactly "
        "(default: chosen from the data, or the model's own)",
    )
    options.add_output(
        parser, "--save", may_replace="model", metavar="MODEL", help="write the model at the end"
    )
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Outcome:
    from ..report import Page
    from ..tracking import open_session
    from ..tracking.live import Stop
    from ..tracking.trace import Trace

    page = (
        Page(f"Tracking {'standard input' if args.data == '-' else args.data}")
        if args.report
        else None
    )
    start, data, total = _from_model(args) if args.model else _from_zero(args)
    trace = Trace(start.tracks) if page else None
    with open_session(start, step=args.step, device=args.device) as session, Stop() as stop:
        _follow(args, session, stop.watch(data), total, trace)
        if not session.rows:
            raise KeyboardInterrupt
        end, saturation = session.model(), session.saturation()
        if args.save:
            end.save(args.save)
    facts = _facts(args, session, end) | saturation.facts() | {"interrupted": stop.requested}

    if page and trace:
        from ..report import sections
        from ..report.tracking import describe_pass

        shown = ("rows", "rmse", "recent_rmse", "basis", "size", "step", "saturated")
        page.facts({_LABELS.get(key, key): facts[key] for key in shown if key in facts})
        describe_pass(page, trace, session.start, end)
        sections.saturation(page, end, saturation)
        chosen = [key for key in ("size", "step") if key in facts and vars(args)[key] is None]
        chosen = [key for key in chosen if key == "step" or not args.model]
        spelt = [word for key in chosen for word in (f"--{key}", str(facts[key]))]
        sections.settings(page, end, args.device, [*args.argv, *spelt])
        page.write(args.report)
    saturation.show()
    return Outcome(facts, _summary(facts), 128 + signal.SIGINT if stop.requested else 0)


_LABELS = {"rmse": "RMSE", "recent_rmse": "RMSE, last 1,000 rows"}

Start = tuple["Model", Iterable["Rows"], int | None]
"""The model, the data in pieces, and the number of rows if it is known."""


def _from_model(args: Namespace) -> Start:
    from ..models import load_model

    for option in ("x", "y", "basis", "size", "range", "design"):
        if vars(args)[option] not in (None, []):
            raise InputError(f"--{option} cannot be given with --from, as the model fixes it")
    model = load_model(args.model)
    return model, model_columns.stream_rows(args, model, model.learns_from), None


def _from_zero(args: Namespace) -> Start:
    from ..models.rows import pieces
    from ..tables import is_live
    from ..tracking.start import start_for

    if not args.x or not args.y:
        raise InputError("give --x and --y to start from zero, or --from to start from a model")
    if args.column:
        raise InputError("--column names a model's columns, and needs --from")
    columns = [*args.x, *args.y]
    if streamed := is_live(args.data) or len(args.range) >= len(columns):
        _require_ranges(columns if not args.range else [])
        tables = options.stream_data(args, columns)
    else:
        tables = iter([options.read_data(args, columns)])
    table = next(tables)
    rows, x, y = map_options.named_rows(args, table)
    ranges = options.ranges(args, table)
    _require_ranges([name for name in x + y if streamed and name not in ranges])
    data = chain(pieces(rows), ({name: later[name] for name in rows} for later in tables))
    total = None if streamed else len(table)
    settings = {key: vars(args)[key] for key in ("basis", "size", "step", "design", "device")}
    return start_for(rows, x, y, ranges=ranges, first_row=table.first_row, **settings), data, total


def _require_ranges(missing: list[str]) -> None:
    if missing:
        wanted = " ".join(f"--range {shlex.quote(f'{name}=LO:HI')}" for name in missing)
        raise InputError(f"a pipe cannot be read ahead for its ranges: give {wanted}, or --from")


def _follow(
    args: Namespace, session: Session, data: Iterable[Rows], total: int | None, trace: Trace | None
) -> None:
    from ..output import open_output
    from ..progress import progress_bar
    from ..tables import CsvWriter, is_live
    from ..tracking.live import is_replaceable, open_live, spare

    live, targets = is_live(args.data), session.start.tracks
    suffixes = [f"_{name}" for name in targets] if len(targets) > 1 else [""]
    names = [f"{stem}{suffix}" for stem in ("prediction", "error") for suffix in suffixes]
    writer = None
    try:
        with ExitStack() as stack, progress_bar("tracking", total) as bar:
            for rows in data:
                learned = session.feed(rows)
                if writer is None:
                    file = stack.enter_context((open_live if live else open_output)(args.out))
                    writer = CsvWriter(file, [*names, *learned.extra])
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


def _status(session: Session) -> str:
    outside = f", {session.out_of_range:,} out of range" if session.out_of_range else ""
    return f"RMSE {session.rmse:.3g}, lately {session.recent_rmse:.3g}{outside}"


def _facts(args: Namespace, session: Session, end: Model) -> dict[str, Any]:
    return {
        "device": args.device,
        "rows": session.rows,
        "predicted": session.predicted,
        "rmse": session.rmse,
        "rmse_by_output": dict(zip(end.tracks, session.rmse_by_output, strict=True)),
        "recent_rmse": session.recent_rmse,
        **end.facts(),
        "step": end.step,
        "out": args.out,
        "model": args.save,
    }


def _summary(facts: dict[str, Any]) -> str:
    ended = "stopped after" if facts["interrupted"] else "tracked"
    kind = f"{facts['basis']} basis, size {facts['size']}" if "size" in facts else facts["kind"]
    how = f"device {facts['device']}: {kind}, step {facts['step']:.5g}"
    lines = [f"{ended} {facts['rows']:,} rows, {how}"]
    lines += [f"range of {name}: {a:.12g} to {b:.12g}" for name, (a, b) in facts["ranges"].items()]
    lines += [f"RMSE of {name}: {rmse:.4g}" for name, rmse in facts["rmse_by_output"].items()]
    if facts["rows"] > 1000:
        lines += [f"RMSE of the last 1,000 rows: {facts['recent_rmse']:.4g}"]
    return "\n".join(lines)
