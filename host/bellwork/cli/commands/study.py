"""Find the smallest size and word lengths that learn a data set within an error budget.

Sizes and widths are swept on the bit-exact model. Those that could meet the budget are fitted, as
`fit --design` would, and the cheapest that does is written as a design for `build` and `export`.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import bellwork

from .. import map_options, options
from ..answer import Answer, aligned, warn


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_output(parser, metavar="DESIGN.toml", help="the design to write")
    map_options.add_columns(parser)
    parser.add_argument(
        "--budget",
        type=options.finite,
        required=True,
        metavar="RMSE",
        help="the most that any target's RMSE may be, in its own units",
    )
    parser.add_argument("--basis", choices=["gaussian", "bernstein"], help="(default: try both)")
    options.add_input(parser, "--design", help="keep all but the size and widths of this design")
    parser.add_argument("--passes", type=int, metavar="N", help="of each fit (default: as needed)")
    options.add_range(parser)
    options.add_output(parser, "--save", metavar="MODEL", help="write the model fitted on it too")
    parser.add_argument(
        "--device",
        choices=["virtual", "model"],
        default="virtual",
        help="where to fit; both give the same bits, and virtual (the default) is far quicker",
    )


def run(args: Namespace) -> Answer:
    table = options.read_data(args, [*args.x, *args.y])
    result = bellwork.study(
        **map_options.arguments(args, table),
        **options.given(args, "budget", "basis", "design", "passes", "device"),
        progress=True,
    )
    result.save(args.out)
    if args.save:
        result.fit.model.save(args.save)
    warn([*result.left_out.notes(), *result.fit.saturation.warnings()])

    tried = {candidate.design: _facts(candidate) for candidate in result.tried}
    chosen = tried[result.design]
    rows = [["", *(key.replace("_", " ").replace("rmse", "RMSE") for key in chosen)]]
    rows += [["*" * (each is chosen), *map(_cell, each.values())] for each in tried.values()]
    lines = [*aligned(rows, str.rjust), "", f"wrote the design marked * to {args.out}"]
    facts = {"device": args.device, "rows": len(table), "budget": args.budget, **chosen}
    facts |= {"design": args.out, "model": args.save, "tried": [*tried.values()]}
    return Answer(facts, "\n".join(lines))


def _facts(candidate: bellwork.workflows.study.Candidate) -> dict[str, Any]:
    design = candidate.design
    return {
        "basis": design.basis.kind(),
        "size": design.basis.capacity,
        "data_width": design.data_width,
        "weight_width": design.weight_width,
        "multipliers": design.schedule.multipliers,
        "weight_bits": candidate.weight_bits,
        "cost": candidate.cost,
        "least_rmse": candidate.least_rmse,
        "rmse": candidate.rmse,
    }


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
