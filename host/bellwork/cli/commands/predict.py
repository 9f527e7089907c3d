"""Run a saved model over a data file, without learning.

It writes a row for each row, in columns named after the learned targets. An input outside the
model's range is taken for the nearest end of it, and counted. If DATA holds the targets, the
error is reported.
"""

from argparse import ArgumentParser, Namespace
from copy import copy

import bellwork

from ...output import open_output
from .. import facts, model_columns, options
from ..answer import Answer, ranges_and_errors, warn


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser, "model", metavar="MODEL", help="from fit, identify or track --save")
    options.add_data(parser)
    options.add_output(parser, metavar="OUT.csv", help="the predictions; - for standard output")
    parser.add_argument(
        "--order",
        type=int,
        choices=range(3),
        default=0,
        help="give this derivative of a one-input map (default: 0, the value)",
    )
    parser.add_argument(
        "--warmup",
        type=int,
        default=50,
        metavar="N",
        help="rows in which a dynamic model reads measured outputs, before it runs free "
        "(default: 50)",
    )
    model_columns.add_column(parser)
    options.add_device(parser)


def run(args: Namespace) -> Answer:
    model = bellwork.load_model(args.model)
    always, at_first = bellwork.workflows.predict.columns_read(model, args.warmup)
    measured = {}
    if bellwork.tables.is_live(args.data):
        always += at_first
    elif at_first:
        # Read apart from the rest, since later cells of these columns may hold anything.
        head = copy(args)
        rows = range(2**62)[args.rows][: args.warmup]
        head.rows = slice(rows.start, rows.stop)
        measured = bellwork.models.rows.concatenated(
            list(model_columns.stream_rows(head, model, at_first))
        )

    data = model_columns.stream_rows(
        args, model, always, keep_empty=not model.predicts_from, optional=model.predicts
    )
    opened = bellwork.workflows.predict.open_prediction(model, args.device, args.order, args.warmup)
    with opened as run:
        with open_output(args.out) as file, bellwork.progress.progress_bar("predicting") as bar:
            writer = None
            for values in run.answers(data, measured):
                # Not before there are rows, so that a refusal leaves standard output empty.
                writer = writer or bellwork.tables.CsvWriter(file, model.predicts)
                writer.write(values)
                bar.update(len(values))
        saturation = run.saturation()
    warn(saturation.warnings())
    own = {"device": run.where, "rows": run.rows, "columns": list(model.predicts)}
    summary = f"predicted {', '.join(model.predicts)} for {run.rows:,} rows, device {run.where}"
    errors = run.rmse_by_output
    if errors:
        own |= {"rmse": bellwork.models.rows.rms([*errors.values()]), "rmse_by_output": errors}
    lines = [summary, *ranges_and_errors({}, errors, errors.values())]
    return Answer(own | facts.of_saturation(saturation) | {"out": args.out}, "\n".join(lines))
