"""Inner products of features that have no structure to shorten them."""

from collections.abc import Sequence

from ..fixed import Format
from ..pipeline import Pipeline, Timed, dots, each, earlier, subtract, total
from .basis import Features


def with_inner_products(
    pipe: Pipeline, features: Sequence[Timed], lags: int, to: Format
) -> Features:
    """`features`, with φ·φ and φ[t-j]·φ[t] computed exactly and then rounded down."""
    now = [pipe.registered(x) for x in features]
    if lags:
        now = pipe.align(now)
    rows = [now, *zip(*(earlier(pipe, x, lags) for x in now), strict=True)]
    paired = pipe.fold == 1 and lags > 1 and len(now) > 2
    sums = _by_pairs(pipe, rows) if paired else dots(pipe, rows, now, 2 * now[0].fraction)
    energy, *overlaps = (x.narrowed(to) for x in sums)
    return Features([now], (), overlaps, energy)


def _by_pairs(pipe: Pipeline, rows: Sequence[Sequence[Timed]]) -> list[Timed]:
    """Winograd's inner product, which takes half the multipliers.

        a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1

    The last two terms each belong to one sample, so they are computed once and remembered.
    """
    now = rows[0]
    pairs = range(0, len(now) - 1, 2)
    own = pipe.registered(total(pipe, each(pipe, pipe.multiply, now[:-1:2], now[1::2]), "own"))

    def inner_product(other: Sequence[Timed], others_own: Timed) -> Timed:
        terms = [
            pipe.multiply(total(pipe, [now[k], other[k + 1]]), total(pipe, [now[k + 1], other[k]]))
            for k in pairs
        ]
        if len(now) % 2:
            terms.append(pipe.multiply(now[-1], other[-1]))
        return subtract(pipe, total(pipe, terms), total(pipe, [own, others_own]), "overlap")

    return list(map(inner_product, rows, [own, *earlier(pipe, own, len(rows) - 1)], strict=True))
