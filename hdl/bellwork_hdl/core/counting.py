"""Counters for control logic, in forms that keep the paths short."""

from amaranth.hdl import Cat, Module, Signal, Value


def up_or_down(up: Value, down: Value) -> Value:
    """`up - down`, from gates, so that adding it to a count takes one carry chain."""
    return Cat(up ^ down, down & ~up).as_signed()


class Timer:
    """Counts down through zero, so that its sign says that the time is up, and then stays."""

    def __init__(self, m: Module, longest: int, *, init: int = 1, name: str) -> None:
        self._m = m
        self._count = Signal(range(-1, longest), init=init - 2, name=name)
        self.expired = self._count[-1]
        m.d.sync += self._count.eq(self._count - ~self.expired)

    def start(self, clocks: int) -> None:
        """Make `expired` rise `clocks` from now."""
        self._m.d.sync += self._count.eq(clocks - 2)
