"""The change μ e φ to the weights, made when a later sample calls for it."""

from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Value

from ..bases.basis import Features
from ..design import Design
from ..formats import GEAR_SHIFT, GEARS
from ..pipeline import Delay, Pipeline, Timed, each, gated, pending, pick, rounded
from .gain import Gain
from .plan import Plan, Replan
from .weights import Weights


def change_width(design: Design) -> int:
    """Bits in a change, which has one fraction bit more than a weight, to round by."""
    error, direction, weight = design.formats.error, design.formats.direction, design.formats.weight
    integer_bits = error.width - error.fraction + direction.width - direction.fraction - 1
    return max(design.learns * (integer_bits + weight.fraction), weight.width) + 1


def update(
    pipe: Pipeline,
    design: Design,
    plan: Plan,
    features: Features,
    mu: Gain,
    errors: Sequence[Timed],
    weights: Weights,
    landing: int,
) -> tuple[list[Timed], list[Timed]]:
    """The rows, and each lane's changes, of the sample `plan.lookahead` back.

    They are timed so that a read at `landing` is the first to see them.
    """
    formats = design.formats
    *outer, inner = features.factors

    # Scaling φ and not e keeps that multiplier out of the loop.
    def scaled(gain: Timed, feature: Timed) -> Timed:
        return replace(pipe.multiply(gain, feature).narrowed(formats.direction), name="direction")

    direction = each(pipe, scaled, [mu.mantissa] * len(inner), inner)
    start = landing - plan.update_latency
    newest = max(x.time for x in [*errors, *direction, mu.gear])
    if (short := newest + 1 - start - plan.lookahead * plan.interval) > 0:
        raise Replan(_longer_loop(design, plan, short))

    def old(values: Sequence[Timed]) -> list[Timed]:
        return [pending(pipe, x, plan.lookahead, start) for x in values]

    def out_of_gear(product: Timed) -> Timed:
        fraction = formats.weight.fraction + 1
        shifts = [product.fraction - fraction + n * GEAR_SHIFT for n in range(GEARS)]

        def shifted(code: Value, gear: Value) -> Value:
            return pick([code.shift_right(shift) for shift in shifts], gear)

        cost = Delay.mux(GEARS + 1)
        return pipe.logic(shifted, product, gear, cost=cost, name="change", fraction=fraction)

    def share(error: Timed, feature: Timed) -> Timed:
        product = pipe.multiply(error, feature)
        return rounded(pipe, product, formats.error.fraction).narrowed(formats.error)

    errors, direction, [gear] = old(errors), old(direction), old([mu.gear])
    for factor in outer:
        errors = each(pipe, share, [e for e in errors for _ in factor], old(factor) * len(errors))
    by_error = weights.tiling.bursts(pipe, lambda row, _: errors[row])
    by_direction = weights.tiling.bursts(pipe, lambda _, column: direction[column])
    if features.freedom:
        free = [old(freedom.banks) for freedom in features.freedom]
        masks = weights.bursts(lambda output, bank: free[output][bank])
        by_direction = [gated(pipe, *pair) for pair in zip(by_direction, masks, strict=True)]
    products = [pipe.multiply(*pair) for pair in zip(by_error, by_direction, strict=True)]
    changes = [out_of_gear(product) for product in products]

    due = landing - weights.latency
    if (late := max(change.time for change in changes) - due) > 0:
        raise Replan(replace(plan, update_latency=plan.update_latency + late))
    return old(features.rows), [pipe.at(change, due) for change in changes]


def _longer_loop(design: Design, plan: Plan, clocks: int) -> Plan:
    if design.lookahead is None:
        return replace(plan, lookahead=plan.lookahead + -(-clocks // plan.interval))
    return replace(plan, interval=plan.interval + -(-clocks // (plan.lookahead + 1)))
