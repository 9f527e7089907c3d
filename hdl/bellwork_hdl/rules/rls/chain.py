# amaranth: UnusedElaboratable=no
"""The fast layout: a chain of units, each of which works through a whole row in every clock.

A unit holds `fold` rows, and a sample goes round it once for each. The samples follow each other
through every row, in a band too: one that went straight to its first row would overtake others.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from amaranth.hdl import Const, Mux, Signal, signed
from amaranth.lib import wiring

from ...bases.basis import Band, Sample
from ...pipeline import Delay, Pipeline, Timed, any_of, gated
from ...pipeline.bursts import kept
from ...pipeline.clocks import delay_line
from ...pipeline.rounds import Values, in_rounds
from ...specification import Specification
from ..plan import Plan, Replan
from .layout import Errors, first_alpha, is_urgent, row_hardware, serve, unit_rows
from .row import Residuals, Row
from .triangle import Triangle

_BUDGET_AT_EASE = Delay.BLOCK_WIRE + Delay.LUT
"""A long chain takes nearly every multiplier, so the wires to them need clocks of their own."""


def in_a_chain(
    pipe: Pipeline,
    design: Specification,
    sample: Sample,
    band: Band,
    port: wiring.PureInterface,
    plan: Plan,
) -> Errors:
    triangle, core = Triangle.of(design), design.formats
    units = list(_units(pipe, design, sample))
    serve(pipe.m, port, [row for _, row in units])

    passing: Values = {
        "target": [x.floor(core.error.fraction) for x in sample.target],
        "term": [x.floor(core.error.fraction) for x in band.features],
        "alpha": [first_alpha(pipe, sample)],
        "learn": [sample.learn],
        "clipped": [Timed.steady(0), Timed.steady(0)],
        "rows_to_first": [band.first] if band.first and triangle.banded else [],
    }
    shapes = {"target": core.error.shape, "term": core.error.shape, "alpha": core.step.shape}
    shapes["rows_to_first"] = signed(triangle.rows.bit_length() + 1)
    for rows, row in units:
        passing["term"] = passing["term"][: 1 + len(row.lanes) - design.outputs]
        one_row = partial(_one_row, row, triangle, plan)
        passing = in_rounds(pipe, row.pipe, len(rows), passing, shapes, one_row)
    clipped, weight_clipped = passing["clipped"]
    return Errors(passing["target"], clipped, weight_clipped)


def _units(pipe: Pipeline, design: Specification, sample: Sample) -> Iterator[tuple[range, Row]]:
    """The rows of each unit, and its hardware, with a lane for each column of the first."""
    triangle = Triangle.of(design)
    settings = {name: sample.settings[name] for name in ("forgetting", "least_residual")}
    for rows in unit_rows(design):
        # The settings pass from unit to unit too, or one wire would have to cross the chip.
        settings = {
            name: [x.rewired(delay_line(pipe.m, x.value, 1)[-1], x.fraction)]
            for name, [x] in settings.items()
        }
        inner = pipe.nested(pipe.m, Signal(name="enter"), interval=1, deep=not is_urgent(design))
        # If it is urgent, a product and its subtraction share a clock.
        inner.budget = pipe.budget if is_urgent(design) else _BUDGET_AT_EASE
        lanes = [range(column, column + 1) for column in range(triangle.length(rows.start))]
        yield rows, row_hardware(inner, design, settings, rows, lanes)


def _one_row(row: Row, triangle: Triangle, plan: Plan, index: Timed, given: Values) -> Values:
    pipe, [learn], [alpha] = row.pipe, given["learn"], given["alpha"]
    pivot, *terms = given["term"]
    learns, tail = learn, Timed.steady(Const(triangle.tail_rows > 0, 1))
    if triangle.banded:
        [ahead] = given["rows_to_first"]
        # Outside the sample's own rows, a pivot of zero leaves everything as it is.
        own, tail = (_within(pipe, ahead, n) for n in (triangle.rows_a_sample, triangle.tail_rows))
        pivot, learns = gated(pipe, pivot, own), gated(pipe, learn, own)

    done = row.eliminate(index, Residuals(pivot, [*given["target"], *terms], alpha), learns, tail)
    if done.loop > plan.interval:
        raise Replan(replace(plan, interval=done.loop))

    terms = done.later[triangle.outputs :]
    moved_up = [*terms, Timed.steady(0, pivot.fraction)]
    if triangle.banded:
        waits = pipe.logic(lambda rows: rows > 0, ahead, cost=Delay.ADD, name="waits")
        unmoved = [kept(pipe, given["term"][0], done.later[-1].time), *terms]
        moved_up = [
            pipe.logic(Mux, waits, *pair, cost=Delay.LUT, name="term", fraction=pivot.fraction)
            for pair in zip(unmoved, moved_up, strict=True)
        ]
    flags = zip(given["clipped"], (done.clipped, done.weight_clipped), strict=True)
    return {
        "target": done.later[: triangle.outputs],
        "term": moved_up,
        "alpha": [done.alpha],
        "learn": [learn],
        "clipped": [any_of(pipe, pair, "clipped") for pair in flags],
        "rows_to_first": [
            pipe.logic(lambda rows: rows - 1, ahead, cost=Delay.ADD, name=ahead.name)
            for ahead in given["rows_to_first"]
        ],
    }


def _within(pipe: Pipeline, rows_to_first: Timed, count: int) -> Timed:
    """Whether this row is among `count` from the sample's first."""
    return pipe.logic(
        lambda rows: (rows <= 0) & (rows > -count), rows_to_first, cost=Delay.ADD, name="within"
    )
