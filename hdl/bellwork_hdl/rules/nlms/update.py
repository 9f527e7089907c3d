"""The change μ e φ to the weights, made when a later sample calls for it."""

from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Value

from ...bases.basis import Features
from ...formats import EXPONENT_SHIFT, EXPONENTS
from ...pipeline import Delay, Pipeline, Timed, each, gated, pending, pick, rounded
from ...specification import Specification
from ..plan import Plan, Replan
from ..weights import Weights
from .gain import Gain
from .timing import with_later_update


def change_width(design: Specification) -> int:
    """Bits in a change, which has one fraction bit more than a weight, to round by."""
    error, direction, weight = design.formats.error, design.formats.direction, design.formats.weight
    integer_bits = error.width - error.fraction + direction.width - direction.fraction - 1
    return max(design.learns * (integer_bits + weight.fraction), weight.width) + 1


def update(
    pipe: Pipeline,
    design: Specification,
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
    newest = max(x.time for x in [*errors, *direction, mu.exponent])
    if (short := newest + 1 - start - plan.lookahead * plan.interval) > 0:
        raise Replan(with_later_update(design, plan, short))

    def old(values: Sequence[Timed]) -> list[Timed]:
        return [pending(pipe, x, plan.lookahead, start) for x in values]

    def denormalised(product: Timed) -> Timed:
        fraction = formats.weight.fraction + 1
        shifts = [product.fraction - fraction + n * EXPONENT_SHIFT for n in range(EXPONENTS)]

        def shifted(code: Value, exponent: Value) -> Value:
            return pick([code.shift_right(shift) for shift in shifts], exponent)

        cost = Delay.mux(EXPONENTS + 1)
        return pipe.logic(shifted, product, exponent, cost=cost, name="change", fraction=fraction)

    def share(error: Timed, feature: Timed) -> Timed:
        product = pipe.multiply(error, feature)
        return rounded(pipe, product, formats.error.fraction).narrowed(formats.error)

    errors, direction, [exponent] = old(errors), old(direction), old([mu.exponent])
    for factor in outer:
        errors = each(pipe, share, [e for e in errors for _ in factor], old(factor) * len(errors))
    by_error = weights.tiling.bursts(pipe, lambda row, _: errors[row])
    by_direction = weights.tiling.bursts(pipe, lambda _, column: direction[column])
    if features.masks:
        free = [old(mask.banks) for mask in features.masks]
        masks = weights.bursts(lambda output, bank: free[output][bank])
        by_direction = [gated(pipe, *pair) for pair in zip(by_direction, masks, strict=True)]
    products = [pipe.multiply(*pair) for pair in zip(by_error, by_direction, strict=True)]
    changes = [denormalised(product) for product in products]

    due = landing - weights.latency
    if (late := max(change.time for change in changes) - due) > 0:
        raise Replan(replace(plan, update_latency=plan.update_latency + late))
    return old(features.rows), [pipe.at(change, due) for change in changes]
