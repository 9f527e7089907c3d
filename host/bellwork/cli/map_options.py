"""The options that describe a static map."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import bellwork

from . import options


def add_columns(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add `--x`, `--y` and `--keep-all`, for `arguments`."""
    for flag, role in (("--x", "an input"), ("--y", "a target")):
        parser.add_argument(
            flag,
            action="append",
            default=[],
            required=required,
            metavar="COL",
            help=f"{role}, by name or as @3 for the third column; repeat it for more",
        )
    options.add_keep_all(parser)


def arguments(args: Namespace, table: bellwork.tables.Table) -> dict[str, Any]:
    """What every operation on a map takes from DATA, as keyword arguments."""
    return {
        "x": options.columns(table, args.x),
        "y": options.columns(table, args.y),
        "ranges": options.ranges(args, table),
        "keep_all": args.keep_all,
        "first_row": table.first_row,
    }


def kept_rows(data: dict[str, Any], result: bellwork.Fit | bellwork.Solved) -> bellwork.models.Rows:
    """Those of the `arguments` that `result` did not leave out."""
    return result.left_out.dropped_from(data["x"] | data["y"], data["first_row"])


def add_map(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add the columns, and `--basis` and `--size`, which may be None."""
    add_columns(parser, required=required)
    add = parser.add_argument
    add(
        "--basis",
        help="the features, such as bernstein, uneven, sigmoid or network "
        "(default: gaussian, or the design's)",
    )
    add(
        "--size",
        type=int,
        metavar="N",
        help="centres across an input's range, Bernstein degree + 1, or hidden units "
        "(default: chosen from the data)",
    )


def add_smooth(add: Callable[..., object], default: str | None, default_text: str) -> None:
    def smooth(text: str) -> float | str:
        return text if text == "auto" else options.finite(text)

    add(
        "--smooth",
        type=smooth,
        default=default,
        metavar="auto|LAMBDA",
        help="the weight of the curvature penalty, with each input scaled to [0, 1]; 0 turns it "
        f"off (default: {default_text})",
    )


def shape_lines(result: bellwork.Fit | bellwork.Solved) -> list[str]:
    """For a summary: the warps and the gaps."""
    model = result.model
    return [
        *(
            f"{name} is warped, from {model.design.warp_width} bits: linear within "
            f"{warp.knee:.3g} of {warp.origin:.6g}, and logarithmic beyond"
            for name, warp in model.warps.items()
        ),
        *(
            f"no rows from {low:.4g} to {high:.4g}: a cubic bridges that"
            for low, high in result.gaps
        ),
    ]
