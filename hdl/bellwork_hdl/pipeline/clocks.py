"""Delays counted in clocks, for logic that is outside a `Pipeline`."""

from amaranth.hdl import Module, Mux, Signal, Value


def delay_line(m: Module, value: Value, clocks: int, *, reset_less: bool = True) -> list[Value]:
    """`value`, delayed by each number of clocks from 0 to `clocks`."""
    line, name = [value], value.name if isinstance(value, Signal) else "delayed"
    for clock in range(1, clocks + 1):
        line.append(Signal(value.shape(), name=f"{name}_{clock}", reset_less=reset_less))
        m.d.sync += line[-1].eq(line[-2])
    return line


def delayed(m: Module, value: Value, clocks: int) -> Value:
    """`value`, `clocks` later. A reset clears what is under way."""
    return delay_line(m, value, clocks, reset_less=False)[-1]


def pulse_after(m: Module, pulse: Value, clocks: int) -> Value:
    """`delayed`, by a counter, for pulses that are at least `clocks` apart."""
    left, late = Signal(range(clocks)), Signal()
    m.d.sync += [left.eq(Mux(pulse, clocks - 1, left - left.any())), late.eq(left == 1)]
    return late
