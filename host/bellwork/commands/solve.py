"""Solve for a map's weights on the host, without learning, ready to load."""

from argparse import ArgumentParser, Namespace

from . import Outcome, map_options, options

_SETTINGS = ("method", "basis", "size", "tikhonov", "design", "device")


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
    add(
        "--tikhonov",
        type=options.finite,
        metavar="ALPHA",
        help="the weight of the penalty on large weights (default: chosen from the data)",
    )
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Outcome:
    from ..report import Page, maps, sections
    from ..solving import solve_rows

    page = Page(f"{args.data}, solved on the host") if args.report else None
    table = options.read_data(args, [*args.x, *args.y])
    rows, x, y = map_options.named_rows(args, table)
    settings = {name: vars(args)[name] for name in _SETTINGS}
    ranges = options.ranges(args, table)
    result = solve_rows(rows, x, y, ranges=ranges, first_row=table.first_row, **settings)
    model = result.model
    model.save(args.out)

    penalty = "" if result.tikhonov is None else f", Tikhonov {result.tikhonov:.3g}"
    lines = [
        f"solved {result.rows:,} rows on the host by {model.solved_on_host}, not learned: "
        f"{model.basis.name} basis, size {model.size}{penalty}",
        *(
            f"RMSE of {name} on device {result.device}: {rmse:.4g}"
            for name, rmse in zip(y, result.rmse_by_output, strict=True)
        ),
    ]
    if page:
        page.text("; ".join(lines))
        maps.fit_and_residuals(page, model, rows)
        sections.settings(page, model, result.device, args.argv)
        page.write(args.report)
    result.saturation.show()
    return Outcome(result.facts() | {"model": args.out}, "\n".join([*lines, f"wrote {args.out}"]))
