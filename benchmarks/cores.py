"""Routes each shipped design, as exported for an ECP5, and tabulates its rate and its size.

python -m benchmarks.cores [DESIGN ...]
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from statistics import median

from bellwork.exporting import drop_in
from bellwork_hdl.boards.flow import Report
from bellwork_hdl.boards.measure import route
from bellwork_hdl.design import Design
from bellwork_hdl.schedule import schedule

DESIGNS = ("gaussian-1d", "bernstein-1d", "fir-16", "state-space-4x2", "gaussian-2d")
DESIGNS += ("sigmoid-network",)
SEEDS = (1, 2, 3)
HEADINGS = ("Design", "Million samples a second", "MHz by seed", "Latency, ns", "Look-ahead")
HEADINGS += ("LUTs", "Multipliers", "RAM blocks", "Stages before the learner")


def routed(name: str, seed: int) -> Report:
    return route(drop_in(name, family="ecp5"), seed)


def row(name: str, reports: Sequence[Report]) -> list[str]:
    design = Design.load(name)
    timing, used = schedule(design), reports[0].used
    mhz = median(report.fmax_mhz for report in reports)
    return [
        f"`{name}`",
        f"{mhz / timing.clocks_per_sample:.1f}",
        ", ".join(f"{report.fmax_mhz:.1f}" for report in reports),
        f"{1000 * timing.latency_clocks / mhz:.0f}",
        *(f"{count:,}" for count in (timing.lookahead, used.luts, used.dsps, used.brams)),
        ", ".join(["input limits", *getattr(design.basis, "stages", ())]),
    ]


def table(names: Sequence[str] = DESIGNS) -> Iterator[str]:
    """Lines of Markdown. Synthesis and routing are cached by a hash of the netlist."""
    yield f"| {' | '.join(HEADINGS)} |"
    yield "|---" * len(HEADINGS) + "|"
    with ProcessPoolExecutor() as pool:
        runs = {name: pool.map(routed, repeat(name), SEEDS) for name in names}
        for name, reports in runs.items():
            yield f"| {' | '.join(row(name, [*reports]))} |"


if __name__ == "__main__":
    for line in table(sys.argv[1:] or DESIGNS):
        print(line, flush=True)
