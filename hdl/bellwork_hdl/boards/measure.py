"""Routes a component on its own, to measure its clock and its size."""

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .flow import ECP5, Report, place_and_route, place_and_route_ecp5, synthesise

REFERENCE_PART = ["--85k", "--package", "CABGA381", "--speed", "6"]

_PLAIN_MHZ = 200


def route(
    component: wiring.Component, seed: int = 1, target_mhz: float = 120, *, plain: bool = False
) -> Report:
    """Routes on an LFE5U-85F of speed 6.

    Every port, reset included, gets a register, which the figures count. The design is placed out
    of context: a wide core would run out of pins, and their places would bend the result.

    plain: as a user would run nextpnr, with a target out of reach and none of `build`'s tuning.
    """
    netlist = synthesise(ECP5, rtlil.convert(_Registered(component), emit_src=False))
    options = ["--out-of-context", "--freq", f"{_PLAIN_MHZ if plain else target_mhz:g}"]
    if plain:
        return place_and_route(ECP5, netlist, [*REFERENCE_PART, "--seed", str(seed), *options], {})
    return place_and_route_ecp5(netlist, REFERENCE_PART, seed, options, {})


class _Registered(wiring.Component):
    def __init__(self, inner: wiring.Component) -> None:
        self._inner = inner
        self._ports = {
            "__".join(map(str, path)): (member.flow, Value.cast(value))
            for path, member, value in inner.signature.flatten(inner)
            if isinstance(Value.cast(value), Signal)
        }
        members = {f"port_{name}": flow(len(port)) for name, (flow, port) in self._ports.items()}
        super().__init__({"clock": In(1), "reset": In(1), **members})

    def elaborate(self, platform: object) -> Module:
        m = Module()

        def registered(value: Value, name: str) -> Signal:
            register = Signal(len(value), name=f"{name}_register", reset_less=True)
            m.d.sync += register.eq(value)
            return register

        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.clock), sync.rst.eq(registered(self.reset, "reset"))]
        m.submodules.dut = self._inner
        for name, (flow, inside) in self._ports.items():
            outside = getattr(self, f"port_{name}")
            sink, source = (outside, inside) if flow is Out else (inside, outside)
            m.d.comb += sink.eq(registered(source, name))
        return m
