"""Taking turns on the same hardware: several values become one burst, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from amaranth.hdl import Mux, Signal, Value, signed

from .arithmetic import total
from .pipeline import Pipeline, select
from .timed import Delay, Timed

Cell = tuple[int, int]


def fold(pipe: Pipeline, values: Sequence[Timed | None], time: int = 0) -> Timed:
    """One burst of `values`, starting no sooner than `time`. A `None` is a beat of zero."""
    present = {beat: x for beat, x in enumerate(values) if x is not None}
    if not present:
        return Timed.steady(0)
    first = next(iter(present.values()))
    if len(values) == 1:
        return pipe.at(first, max(time, first.time))
    assert all(x.fraction == first.fraction for x in present.values())
    present = {beat: pipe.registered(x) for beat, x in present.items()}
    time = max(time, *(x.time - beat for beat, x in present.items()))

    if pipe.frugal and len(present) == len(values):
        # Values that were a burst before need not be held one by one.
        origins = [pipe.origin(x) for x in present.values()]
        source, start = origins[0]
        if all(v is source and t == start + beat for beat, (v, t) in enumerate(origins)):
            again = Timed(source, first.fraction, start, beats=len(values), name=first.name)
            return pipe.at(again, time)

    sources: dict[int, tuple[Value, list[int]]] = {}
    for beat, x in present.items():
        value = pipe.at(x, time + beat).value
        sources.setdefault(id(value), (value, []))[1].append(time + beat)
    if len(sources) == 1 and len(present) == len(values):
        [(burst, _)] = sources.values()
        return Timed(burst, first.fraction, time, beats=len(values), name=first.name)
    chosen = select([(pipe.during(times), value) for value, times in sources.values()])
    burst = Signal(chosen.shape(), name=f"{first.name}_burst")
    pipe.m.d.comb += burst.eq(chosen)
    delay = Delay.mux(max(len(sources), 2))
    return Timed(burst, first.fraction, time, beats=len(values), delay=delay, name=first.name)


def unfold(pipe: Pipeline, burst: Timed) -> list[Timed]:
    if burst.beats == 1:
        return [burst]
    burst = pipe.registered(burst)
    return [replace(burst, time=burst.time + beat, beats=1) for beat in range(burst.beats)]


def each(pipe: Pipeline, function: Callable[..., Timed], *columns: Sequence[Timed]) -> list[Timed]:
    """Like `map`, on as few copies of the hardware of `function` as the fold allows."""
    count = len(columns[0])
    if not count:
        return []
    beats = _even_share(count, pipe.fold)
    results = []
    for start in range(0, count, beats):
        bursts = [fold(pipe, column[start : start + beats]) for column in columns]
        results += unfold(pipe, function(*bursts))
    return results


@dataclass(frozen=True)
class Tiling:
    """Deals the cells of a matrix out to lanes, each of which takes a cell a clock.

    A lane works through part of a row and then the same part of the next rows, so that the
    lanes of a group finish one row's sum after another.
    """

    rows: int
    columns: int
    fold: int

    @property
    def _columns_a_lane(self) -> int:
        return _even_share(self.columns, self.fold)

    @property
    def _rows_a_lane(self) -> int:
        return _even_share(self.rows, self.fold // self._columns_a_lane)

    @property
    def beats(self) -> int:
        return self._rows_a_lane * self._columns_a_lane

    @cached_property
    def lanes(self) -> list[list[Cell | None]]:
        """The cell that each lane takes on each beat, or `None` past the matrix's edge."""
        return [
            [
                (row, column) if row < self.rows and column < self.columns else None
                for row in range(top, top + self._rows_a_lane)
                for column in range(left, left + self._columns_a_lane)
            ]
            for top in range(0, self.rows, self._rows_a_lane)
            for left in range(0, self.columns, self._columns_a_lane)
        ]

    def bursts(
        self, pipe: Pipeline, value: Callable[[int, int], Timed], time: int = 0
    ) -> list[Timed]:
        """For each lane, the burst of `value(row, column)` over its cells."""
        return [fold(pipe, [cell and value(*cell) for cell in lane], time) for lane in self.lanes]

    def row_sums(self, pipe: Pipeline, bursts: Sequence[Timed]) -> list[Timed]:
        """The sum of each row of the matrix, given a burst for each lane."""
        group = -(-self.columns // self._columns_a_lane)
        sums = []
        for start in range(0, len(bursts), group):
            across = total(pipe, bursts[start : start + group])
            sums += accumulate(pipe, across, self._columns_a_lane)
        return sums[: self.rows]


def accumulate(pipe: Pipeline, burst: Timed, run: int) -> list[Timed]:
    """The sum of each `run` consecutive beats."""
    if run == 1:
        return unfold(pipe, burst)
    [burst] = pipe.align([burst], Delay.ADD)
    starts = range(burst.time, burst.time + burst.beats, run)
    width = len(burst.value) + (run - 1).bit_length() + (not burst.value.shape().signed)
    running = Signal(signed(width), name=f"{burst.name}_sum", reset_less=True)
    pipe.m.d.sync += running.eq(Mux(pipe.during(starts), 0, running) + burst.value)
    return [Timed(running, burst.fraction, start + run, name=burst.name) for start in starts]


def dots(
    pipe: Pipeline, left: Sequence[Sequence[Timed]], right: Sequence[Timed], fraction: int
) -> list[Timed]:
    """The matrix `left` times the vector `right`, with each product cut to `fraction` bits."""
    if not left:
        return []
    tiling = Tiling(len(left), len(right), pipe.fold)
    a = tiling.bursts(pipe, lambda row, column: left[row][column])
    b = tiling.bursts(pipe, lambda _, column: right[column])
    products = [pipe.multiply(*pair).floor(fraction) for pair in zip(a, b, strict=True)]
    return tiling.row_sums(pipe, products)


def _even_share(count: int, most: int) -> int:
    """The least share that splits `count` into as few parts as shares of `most` would."""
    return -(-count // -(-count // most))
