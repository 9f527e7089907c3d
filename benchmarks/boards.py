"""Builds the shipped designs for the boards, and tabulates their sizes and rates.

python -m benchmarks.boards [DESIGN or BOARD ...]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bellwork import InputError, build
from bellwork_hdl.boards import BOARDS
from bellwork_hdl.design import shipped_designs

FOR_EVERY_BOARD = ("gaussian-1d", "bernstein-1d", "state-space-4x2")
FOR_THE_SMALLEST = ("fir-16-rls", "gaussian-1d-rls")
LARGE_BOARDS = ("ulx3s-85f", "ecpix5-85f")
HEADINGS = ("Design", "Board", "MHz", "Clocks a sample", "Million samples a second")
HEADINGS += ("LUTs", "Flip-flops", "Multipliers", "RAM blocks")


def cases(names: Sequence[str]) -> list[tuple[str, str]]:
    """Naming designs or boards leaves out the others."""
    designs = [name for name in names if name not in BOARDS] or dict.fromkeys(
        [*FOR_EVERY_BOARD, *shipped_designs()]
    )
    boards = [name for name in names if name in BOARDS] or BOARDS
    return [
        (design, board)
        for design in designs
        for board in boards
        if design in FOR_EVERY_BOARD
        or board in (["icebreaker"] if design in FOR_THE_SMALLEST else LARGE_BOARDS)
    ]


def row(design: str, board: str) -> list[str]:
    try:
        result = build(design, board, Path("build/bench/boards") / design / board)
    except InputError as refusal:
        return [design, board, str(refusal)]
    rates = result.clock_mhz, result.clocks_per_sample, result.samples_per_second / 1e6
    sizes = result.luts, result.ffs, result.dsps, result.brams
    return [design, board, *(f"{x:.4g}" for x in rates), *(f"{x:,}" for x in sizes)]


def table(names: Sequence[str] = ()) -> Iterator[str]:
    """Lines of Markdown. Each step of a build is cached, so only what changed is routed again."""
    yield f"| {' | '.join(HEADINGS)} |"
    yield "|---" * len(HEADINGS) + "|"
    for case in cases(names):
        yield f"| {' | '.join(row(*case))} |"


def main(names: Sequence[str] = ()) -> None:
    for line in table(names):
        print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
