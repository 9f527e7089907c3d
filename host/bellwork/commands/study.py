"""Find the smallest size and word lengths that learn a data set within an error budget.

Sizes and widths are swept on the bit-exact model. Those that could meet the budget are fitted, as
`fit --design` would, and the cheapest that does is written as a design for `build` and `export`.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from . import Outcome, map_options, options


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


def run(args: Namespace) -> Outcome:
    from ..wordlength import study_rows

    table = options.read_data(args, [*args.x, *args.y])
    result = study_rows(
        *map_options.named_rows(args, table),
        args.budget,
        ranges=options.ranges(args, table),
        first_row=table.first_row,
        progress=True,
        **{name: vars(args)[name] for name in ("basis", "design", "passes", "device")},
    )
    result.save(args.out)
    if args.save:
        result.fit.model.save(args.save)
    result.fit.saturation.show()
    tried = [candidate.facts() for candidate in result.tried]
    chosen = next(c.facts() for c in result.tried if c.design == result.design)
    facts = {"device": args.device, "rows": len(table), "budget": args.budget, **chosen}
    facts |= {"design": args.out, "model": args.save, "tried": tried}
    return Outcome(facts, f"{_table(tried, chosen)}\n\nwrote the design marked * to {args.out}")


def _table(tried: list[dict[str, Any]], chosen: dict[str, Any]) -> str:
    rows = [["", *(key.replace("_", " ").replace("rmse", "RMSE") for key in chosen)]]
    rows += [["*" * (facts == chosen), *map(_cell, facts.values())] for facts in tried]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)).rstrip() for row in rows)


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
