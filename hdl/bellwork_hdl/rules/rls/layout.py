"""What the two layouts of a triangle share.

No update is ever pending in either, so every folding gives the same bits.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amaranth.hdl import Module, Mux
from amaranth.lib import wiring

from ...bases.basis import Sample
from ...guards import Verdict
from ...pipeline import Delay, Pipeline, Timed
from ...specification import Specification
from ..bank import ForwardingBank, SpacedBank
from ..rule import sample_step
from ..weights import serve_banks
from .formats import RlsFormats
from .row import Row
from .store import Place, Store
from .triangle import Triangle

SHORTEST_LOOP, _EASY_LOOP = 5, 11
"""Clocks from a coefficient to its update: at the least, and in a deep pipeline."""


class Errors(NamedTuple):
    """What is left of each target, whether a residual clipped, and whether a coefficient did."""

    values: Sequence[Timed]
    clipped: Timed
    weight_clipped: Timed
    verdicts: Sequence[Verdict] = ()


def is_chained(design: Specification) -> bool:
    """Whether the `fold` spreads the rows of a sample over several units."""
    return design.fold < Triangle.of(design).rows_a_sample


def unit_rows(design: Specification) -> list[range]:
    """For each unit of a chain. Fewer rows than its loop has clocks would gain no rate."""
    rows, share = range(Triangle.of(design).rows), max(design.fold, SHORTEST_LOOP)
    return [rows[start : start + share] for start in rows[::share]]


def is_urgent(design: Specification) -> bool:
    """Whether a chain's samples come too fast for deep pipelining of its loops."""
    return is_chained(design) and design.fold < _EASY_LOOP


def first_alpha(pipe: Pipeline, sample: Sample) -> Timed:
    """The step, up to 1, so that α times a residual is no larger than a residual."""
    step = sample_step(pipe, sample)
    return pipe.logic(
        lambda code: Mux(code[-1], 1 << step.fraction, code), step, cost=Delay.LUT, name="alpha"
    )


def row_hardware(
    pipe: Pipeline,
    design: Specification,
    settings: Mapping[str, Sequence[Timed]],
    rows: range,
    lanes: Sequence[range],
) -> Row:
    """For some `rows` of the triangle, with a store for each range of columns."""
    triangle, formats, width = Triangle.of(design), RlsFormats(design.formats), design.weight_width
    chained = is_chained(design)
    # Rows in turns come back to a word too seldom to need forwarding.
    bank = ForwardingBank if chained else SpacedBank
    energies = Place(triangle.energy_base + rows.start, 1, len(rows), 0)
    spacing = triangle.column_width
    cells = (Place((rows.start << spacing) + x.start, len(x), len(rows), spacing) for x in lanes)
    widths = width, formats.change.width, formats.core.tap.width
    return Row(
        pipe,
        formats,
        settings,
        Store(pipe, energies, bank, (width, width + 2, width)),
        [Store(pipe, place, bank, widths) for place in cells],
        chained,
        is_urgent(design),
    )


def serve(m: Module, port: wiring.PureInterface, rows: Sequence[Row]) -> None:
    stores = [store for row in rows for store in (row.energy, *row.lanes)]
    decoded = (store.decode(m, port.address) for store in stores)
    serve_banks(m, port, [store.bank for store in stores], decoded)
