# amaranth: UnusedElaboratable=no
"""Values of earlier samples. Lags count samples and not clocks, so gaps change nothing."""

from dataclasses import replace

from amaranth.hdl import Const, Signal, Value
from amaranth.utils import ceil_log2

from .pipeline import Pipeline, pick
from .timed import Delay, Timed

_LONGEST_IN_REGISTERS = 3


def earlier(pipe: Pipeline, x: Timed, count: int, *, when: Timed | None = None) -> list[Timed]:
    """`x` of the last `count` samples, the latest first, at the time of this sample's `x`.

    With `when`, only the samples for which it holds count, and a reset clears the line.
    """
    if isinstance(x.value, Const) or count == 0:
        return [x] * count
    x = pipe.registered(x)
    if when is not None:
        x, when = pipe.align([x, pipe.registered(when)])
    life = int(min(x.life, pipe.interval))
    shift = pipe.valid(x.time + life - 1)
    if when is not None:
        shift &= pipe.at(when, x.time + life - 1).value
    line = _shift_register(pipe, x, count, shift, reset_less=when is None)
    return [replace(x, value=stage, life=life) for stage in line]


class Recall:
    """Reaches back to `x` of earlier samples from any time, even one before `x` is computed.

    An `x` that is `held` until the next sample's replaces it serves as the line's first register.
    That saves each multiplexer an input.
    """

    def __init__(self, pipe: Pipeline, x: Timed, longest: int, *, held: bool = False) -> None:
        self._pipe = pipe
        self._x = x = replace(x, time=x.time - held)
        self._held = held
        later = _shift_register(pipe, x, longest - held, pipe.valid(x.time))
        self._line = [x.value] * (1 + held) + later

    def earliest(self, lag: int) -> int:
        """The first time at which the sample `lag` back is sure to have its `x`.

        If the clock is long enough, that takes `x` on its way to the register.
        """
        on_the_fly = self._x.delay + Delay.mux(2) + Delay.BLOCK_WIRE <= self._pipe.budget
        return self._x.time + (self._held or not on_the_fly) - lag * self._pipe.interval

    def at(self, lag: int, time: int) -> Timed:
        pipe, x = self._pipe, self._x
        assert lag > 0 and time >= x.time + self._held - lag * pipe.interval
        if time >= x.time:
            return pipe.at(replace(x, value=self._line[lag], life=1, delay=0), time)

        # Samples between here and `x` have not joined the line yet.
        most = (x.time - time) // pipe.interval
        between = Signal(range(most + 1), name=f"between_{time}_{x.time}")
        pipe.m.d.sync += between.eq(between + pipe.valid(time) - pipe.valid(x.time))
        recalled = Signal(x.value.shape(), name=f"{x.name}_lag_{lag}")
        pipe.m.d.comb += recalled.eq(pick(self._line[lag::-1][: most + 1], between))
        delay = Delay.mux(most + 1) + (most + self._held == lag) * x.delay
        return Timed(recalled, x.fraction, time, delay=delay, name=x.name)


def pending(pipe: Pipeline, x: Timed, lag: int, time: int) -> Timed:
    """`x` of the sample `lag` back, at a `time` when it is sure to be in a register."""
    if isinstance(x.value, Const) or lag == 0:
        return pipe.at(x, time)
    if lag <= _LONGEST_IN_REGISTERS:
        return Recall(pipe, x, lag).at(lag, time)

    m = pipe.m
    depth = 1 << ceil_log2(lag + max(0, time - x.time) // pipe.interval + 1)
    m.submodules += (ring := pipe.parts.ram(x.value.shape(), depth, read_ports=1))
    written = Signal(range(depth), name=f"{x.name}_written")
    read = Signal(range(depth), name=f"{x.name}_read", init=-lag % depth)
    m.d.sync += [
        written.eq(written + pipe.valid(x.time)),
        read.eq(read + pipe.valid(time - 1)),
    ]
    m.d.comb += [
        ring.write.addr.eq(written),
        ring.write.data.eq(x.value),
        ring.write.en.eq(pipe.valid(x.time)),
        ring.read[0].addr.eq(read),
    ]
    return Timed(ring.read[0].data, x.fraction, time, delay=Delay.RAM, name=x.name)


def _shift_register(
    pipe: Pipeline, x: Timed, count: int, shift: Value, *, reset_less: bool = True
) -> list[Signal]:
    line = [
        Signal(x.value.shape(), name=f"{x.name}_back_{lag + 1}", reset_less=reset_less)
        for lag in range(count)
    ]
    with pipe.m.If(shift):
        pipe.m.d.sync += [new.eq(old) for old, new in zip([x.value, *line], line, strict=False)]
    return line
