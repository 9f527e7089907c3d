"""How far to look ahead, and how far apart the samples must be."""

from dataclasses import replace

from ...specification import Specification
from ..plan import Plan

_LOOP_CLOCKS = {"shallow": 2, "standard": 1, "deep": 5}
"""Clocks around the loop from one error to the next."""


def first_plan(design: Specification) -> Plan:
    interleaved = design.pipelining == "deep" and design.channels > max(1, design.lookahead or 0)
    if not design.learns or design.lookahead == 0:
        return Plan(design.fold, 0, design.channels, interleaved)
    interval = max(design.fold, -(-_LOOP_CLOCKS[design.pipelining] // design.channels))
    return Plan(interval, design.lookahead or 0, design.channels, interleaved)


def with_later_update(design: Specification, plan: Plan, clocks: int) -> Plan:
    """`plan`, with that many more clocks between an error and its update."""
    if design.lookahead is not None:
        return replace(plan, interval=plan.interval + -(-clocks // (plan.lookahead + 1)))
    plan = replace(plan, lookahead=plan.lookahead + -(-clocks // plan.interval))
    if plan.interleaved and plan.lags:
        # The channels are too few to fill the loop.
        return replace(first_plan(design), interleaved=False)
    return plan
