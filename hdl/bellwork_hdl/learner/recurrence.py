"""The error of the exact rule, from a prediction made with old weights.

    e[t] = d[t] - w[t-D]·φ[t] - Σ(j = 1..D) c_j[t] e[t-j],    c_j[t] = μ[t-j] φ[t-j]·φ[t]

The sum is what the D pending updates would have added to the prediction (Zhu, Douglas and Smith,
ICASSP 1997).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from amaranth.hdl import Cat, Const, Signal

from ..formats import Formats
from ..pipeline import Delay, Pipeline, Recall, Timed, earlier, saturate, total

SHORTEST_INTERVAL = {"shallow": 3, "standard": 1, "deep": 5}
"""Clocks around the loop from one error to the next."""


@dataclass(frozen=True)
class Error:
    """`wide` is the error before it was saturated to `value`."""

    value: Timed
    wide: Timed
    clipped: Timed


def exact_error(
    pipe: Pipeline,
    formats: Formats,
    target: Timed,
    stale: Timed,
    couplings: Sequence[Timed],
    *,
    start: int,
    due: int,
) -> Error:
    """Products begin at `start`, or as soon after it as the errors that they need exist.

    The hardware is right only if the result's time is `due`.
    """
    fed_back = Signal(formats.error.shape, name="error")
    # With a sample every clock, the last error has no time for a register of its own: it goes
    # straight into that of the multiplier. This is the one path that may pass the budget.
    in_one_clock = pipe.interval == 1
    delay = pipe.budget - Delay.BLOCK_WIRE - Delay.mux(2) - 0.01
    error = Timed(fed_back, formats.error.fraction, due, delay=delay, name="error")
    past = Recall(pipe, error, len(couplings))

    # Inverting the target and the sum subtracts without an adder; the half rounds.
    spare = formats.sum_fraction - target.fraction
    half = Const(1 << spare - 1, spare)
    terms = [stale, target.rewired(Cat(half, ~target.value).as_signed(), formats.sum_fraction)]

    ready: list[Timed] = []
    for lag, coupling in enumerate(couplings, start=1):
        time = past.earliest(lag) - (lag == 1 and in_one_clock)
        if time > start:
            product = pipe.multiply(past.at(lag, time), coupling, urgent=True)
        else:
            if not ready:
                oldest_known = past.at(lag, start)
                ready = [oldest_known, *earlier(pipe, oldest_known, len(couplings) - lag)]
            product = pipe.multiply(ready.pop(0), coupling, urgent=lag == 1)
        terms.append(product.floor(formats.sum_fraction))

    inverted = total(pipe, terms, "excess").floor(formats.error.fraction)
    if inverted.time < due - 1:
        inverted = pipe.at(inverted, due - 1)
    wide = inverted.rewired(~inverted.value, inverted.fraction)
    value, clipped = saturate(pipe, wide, formats.error, "error")
    if value.time < due:
        value = pipe.at(value, due)
    pipe.m.d.comb += fed_back.eq(value.value)
    return Error(replace(value, name="error"), wide, clipped)
