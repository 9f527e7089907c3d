"""Learn a curve or a surface on the device, in as many passes as it needs.

The size, the smoothing and the number of passes are chosen from the data unless they are given.
"""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any, Literal

from . import Outcome, map_options, options

_SETTINGS = ("basis", "size", "smooth", "smooth_at", "passes", "early_stop", "design", "device")


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="MODEL", help="the model file to write")
    map_options.add_map(parser)
    options.add_range(parser)
    add = parser.add_argument_group("learning").add_argument
    add(
        "--smooth",
        type=_smooth,
        default="auto",
        metavar="auto|LAMBDA",
        help="the weight of the curvature penalty, with each input scaled to [0, 1]; 0 turns it "
        "off (default: auto, by cross-validation)",
    )
    add(
        "--smooth-at",
        choices=["range", "data"],
        default="range",
        help="penalise curvature evenly over the range (the default), or at the data alone",
    )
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
    options.add_design(parser)
    options.add_device(parser)
    options.add_report(parser)


def run(args: Namespace) -> Outcome:
    from ..fitting import fit_rows
    from ..report import Page

    page = Page(f"Fit of {args.data}") if args.report else None
    table = options.read_data(args, [*args.x, *args.y])
    rows, x, y = map_options.named_rows(args, table)
    result = fit_rows(
        rows,
        x,
        y,
        ranges=options.ranges(args, table),
        first_row=table.first_row,
        progress=True,
        **{name: vars(args)[name] for name in _SETTINGS},
    )
    result.model.save(args.out)
    facts = result.facts() | {"model": args.out}
    if page:
        from ..report.fitting import describe_fit

        chosen = [key for key in ("size", "smooth", "passes") if vars(args)[key] in (None, "auto")]
        if set(result.smooth_by_output) != {result.smooth}:
            chosen = []
        spelt = [word for key in chosen for word in (f"--{key}", str(facts[key]))]
        describe_fit(page, result, rows, [*args.argv, *spelt])
        page.write(args.report)
    result.saturation.show()
    if args.size and args.smooth not in ("auto", 0) and not (args.passes or args.early_stop):
        _warn_if_stiff(facts)
    return Outcome(facts, _summary(facts))


def _warn_if_stiff(facts: dict[str, Any]) -> None:
    span = max(high - low for low, high in map(facts["ranges"].get, facts["rmse_by_output"]))
    if (facts["float_gap"] or 0) > facts["rmse"] / 10 + span / 1000:
        print(
            f"bellwork: warning: the map is still {facts['float_gap']:.2g} RMS from the minimum. "
            "A strong penalty is slow to learn on a fine grid: lower --size, or raise --passes",
            file=sys.stderr,
        )


def _smooth(text: str) -> float | Literal["auto"]:
    return "auto" if text == "auto" else options.finite(text)


def _summary(facts: dict[str, Any]) -> str:
    lines = [
        f"fitted {facts['rows']:,} rows, device {facts['device']}: {facts['basis']} basis, "
        f"size {facts['size']}, smooth {facts['smooth']:g}, {facts['passes']:,} passes"
    ]
    lines += [f"range of {name}: {a:.12g} to {b:.12g}" for name, (a, b) in facts["ranges"].items()]
    lines += [f"RMSE of {name}: {rmse:.4g}" for name, rmse in facts["rmse_by_output"].items()]
    own = {
        name: weight
        for name, weight in facts["smooth_by_output"].items()
        if weight != facts["smooth"]
    }
    lines += [f"{name} was learned apart, with smooth {own[name]:g}" for name in own]
    if facts["held_out"]:
        lines += [
            f"stopped after {facts['samples_learned']:,} samples, with RMSE "
            f"{facts['held_out_rmse']:.4g} on {facts['held_out']:,} held-out rows"
        ]
    return "\n".join([*lines, f"wrote {facts['model']}"])
