"""Solve for a map's weights on the host, without learning, ready to load."""

from argparse import ArgumentParser, Namespace

import bellwork

from .. import facts, map_options, options
from ..answer import Answer, warn

_SETTINGS = ("method", "basis", "size", "smooth", "tikhonov", "design", "device")


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="MODEL", help="the model file to write")
    map_options.add_map(parser)
    options.add_range(parser)
    add = parser.add_argument_group("solving").add_argument
    add(
        "--method",
        choices=["direct", "bernstein", "diffusion"],
        default="direct",
        help="least squares (the default), the Bernstein operator, or reversed diffusion; the "
        "last two interpolate the rows, and suit clean tables",
    )
    map_options.add_smooth(add, None, "auto, or 0 with --tikhonov")
    add(
        "--tikhonov",
        type=options.finite,
        metavar="ALPHA",
        help="the weight of the penalty on large weights (default: chosen from the data)",
    )
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Answer:
    page = options.report_page(args, f"{args.data}, solved on the host")
    data = map_options.arguments(args, options.read_data(args, [*args.x, *args.y]))
    result = bellwork.solve(**data, **options.given(args, *_SETTINGS))
    model = result.model
    model.save(args.out)

    smooths = dict.fromkeys(result.smooth_by_output or ())
    penalty = "".join(f", smooth {smooth:g}" for smooth in smooths)
    penalty += f", Tikhonov {result.tikhonov:.3g}" if result.tikhonov else ""
    lines = [
        f"solved {result.rows:,} rows on the host by {model.solved_on_host}, not learned: "
        f"{model.design.basis.kind()} basis, size {model.size}{penalty}",
        *(
            f"RMSE of {name} on device {result.device}: {rmse:.4g}"
            for name, rmse in zip(model.predicts, result.rmse_by_output, strict=True)
        ),
        *map_options.shape_lines(result),
    ]
    if page:
        page.text("; ".join(lines))
        bellwork.report.describe_solved(
            page, result, map_options.kept_rows(data, result), args.argv
        )
        page.write(args.report)
    warn(result.warnings())
    own = {"tikhonov": result.tikhonov, "model": args.out}
    return Answer(facts.of_map(result) | own, "\n".join([*lines, f"wrote {args.out}"]))
