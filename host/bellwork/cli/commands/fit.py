"""Learn a curve or a surface on the device, in as many passes as it needs.

The size, the smoothing and the number of passes are chosen from the data unless they are given.
"""

from argparse import ArgumentParser, Namespace

import bellwork

from .. import facts, map_options, options
from ..answer import Answer, ranges_and_errors, warn

_SETTINGS = ("basis", "size", "rule", "smooth", "smooth_at", "passes", "early_stop", "monotone")


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="MODEL", help="the model file to write")
    map_options.add_map(parser)
    options.add_range(parser)
    add = parser.add_argument_group("learning").add_argument
    map_options.add_smooth(add, "auto", "auto, by cross-validation")
    add(
        "--smooth-at",
        choices=["range", "data"],
        default="range",
        help="penalise curvature evenly over the range (the default), or at the data alone",
    )
    add("--monotone", action="store_true", help="make a curve only rise or only fall")
    add("--passes", type=int, metavar="N", help="over the data (default: as many as it needs)")
    add(
        "--early-stop",
        type=options.finite,
        nargs="?",
        const=0.2,
        default=0.0,
        metavar="SHARE",
        help="hold out this share of the rows (0.2 if none is named), and keep the weights that "
        "did best on them",
    )
    options.add_rule(parser, "nlms")
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Answer:
    page = options.report_page(args, f"Fit of {args.data}")
    data = map_options.arguments(args, options.read_data(args, [*args.x, *args.y]))
    fit = bellwork.fit(**data, **options.given(args, *_SETTINGS, "design", "device"), progress=True)
    fit.model.save(args.out)
    descended = fit.model.forget is None
    if page:
        chosen = {"size": fit.model.size, "smooth": fit.smooth}
        chosen |= {"passes": fit.passes} if descended else {}
        repeatable = set(fit.smooth_by_output) == {fit.smooth}
        command = options.command_with(args, **chosen) if repeatable else args.argv
        bellwork.report.describe_fit(page, fit, map_options.kept_rows(data, fit), command)
        page.write(args.report)
    warn(fit.warnings())
    if args.size and args.smooth not in ("auto", 0) and not (args.passes or args.early_stop):
        _warn_if_stiff(fit, descended)

    own = {
        "smooth": fit.smooth,
        "passes": fit.passes,
        "samples_learned": fit.samples_learned,
        "held_out": fit.held_out,
        "held_out_rmse": fit.held_out_rmse,
        "float_gap": fit.float_gap,
        "model": args.out,
    }
    return Answer(facts.of_map(fit) | own, "\n".join([*_summary(fit), f"wrote {args.out}"]))


def _warn_if_stiff(fit: bellwork.Fit, descended: bool) -> None:
    span = max(column.scale.high - column.scale.low for column in fit.model.outputs)
    if (fit.float_gap or 0) > fit.rmse / 10 + span / 1000:
        remedy = "A strong penalty is slow to learn on a fine grid: lower --size"
        remedy += ", or raise --passes" * descended
        warn([f"the map is still {fit.float_gap:.2g} RMS from the minimum. {remedy}"])


def _summary(fit: bellwork.Fit) -> list[str]:
    model = fit.model
    lines = [
        f"fitted {fit.rows:,} rows, device {fit.device}: {model.design.basis.kind()} basis, "
        f"size {model.size}, smooth {fit.smooth:g}, {fit.passes:,} passes "
        f"of {model.design.rule.name}",
        *ranges_and_errors(model.ranges, model.predicts, fit.rmse_by_output),
        *map_options.shape_lines(fit),
    ]
    for name, smooth in zip(model.predicts, fit.smooth_by_output, strict=True):
        if smooth != fit.smooth:
            lines.append(f"{name} was learned apart, with smooth {smooth:g}")
    if fit.held_out:
        lines.append(
            f"stopped after {fit.samples_learned:,} samples, with RMSE "
            f"{fit.held_out_rmse:.4g} on {fit.held_out:,} held-out rows"
        )
    elif fit.held_out_rmse is not None:
        lines.append(f"RMSE on held-out rows, by cross-validation: {fit.held_out_rmse:.4g}")
    return lines
