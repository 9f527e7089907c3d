# amaranth: UnusedElaboratable=no
"""A 16-tap LMS filter as FPGAs usually have it, with all that costs speed left out.

The step is a fixed shift and is not normalised. Nothing stalls, and there is no bus.
"""

from amaranth.hdl import Module, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from bellwork_hdl.fixed import Codes, Format
from bellwork_hdl.parts import Parts
from bellwork_hdl.pipeline.clocks import delay_line

TAPS = 16
DATA, ERROR, WEIGHT, TAP = Format(16, 15), Format(18, 15), Format(26, 24), Format(18, 16)
_SUM_FRACTION = 19


class Lms(wiring.Component):
    """`error` follows `x` and `target` by `latency` clocks. The step is 2**-shift.

    Without `pipelined`, a sample is learned in one clock, by the exact rule. With it, every
    multiplier and adder has its registers, and updates come 11 samples late.
    """

    x: In(DATA.shape)
    target: In(DATA.shape)
    error: Out(ERROR.shape)

    def __init__(self, parts: Parts, shift: int, *, pipelined: bool) -> None:
        self._parts, self._shift, self._pipelined = parts, shift, pipelined
        # A multiplier takes three clocks, the tree four, and the subtraction one.
        self.latency = 8 * pipelined
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()

        def stage(value: Value) -> Value:
            return delay_line(m, value, self._pipelined)[-1]

        def multiply(a: Value, b: Value, dropped: int) -> Value:
            registers = dict.fromkeys(("register_inputs", "register_output"), self._pipelined)
            m.submodules += (part := self._parts.multiplier(len(a), len(b), **registers))
            m.d.comb += [part.a.eq(a), part.b.eq(b)]
            return stage(part.product.shift_right(dropped))

        xs = delay_line(m, self.x, TAPS - 1 + self.latency)
        weights = [Signal(WEIGHT.shape, name=f"weight_{k}") for k in range(TAPS)]
        dropped = TAP.fraction + DATA.fraction - _SUM_FRACTION
        terms = [
            multiply(w[-TAP.width :].as_signed(), x, dropped)
            for w, x in zip(weights, xs, strict=False)
        ]
        while len(terms) > 1:
            terms = [stage(a + b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
        target = delay_line(m, self.target, max(self.latency - 1, 0))[-1]
        error = Signal(signed(ERROR.width))
        m.d.comb += error.eq(target - terms[0].shift_right(_SUM_FRACTION - DATA.fraction))
        m.d.comb += self.error.eq(stage(error))

        dropped = ERROR.fraction + DATA.fraction + self._shift - WEIGHT.fraction
        for weight, x in zip(weights, xs[self.latency :], strict=True):
            m.d.sync += weight.eq(weight + multiply(self.error, x, dropped))
        return m


def simulated_errors(filter_: Lms, x: Codes, targets: Codes) -> Codes:
    errors = 0 * targets

    async def feed(ports: SimulatorContext) -> None:
        for t in range(len(x) + filter_.latency):
            ports.set(filter_.x, int(x[t % len(x)]))
            ports.set(filter_.target, int(targets[t % len(x)]))
            if t >= filter_.latency:
                errors[t - filter_.latency] = ports.get(filter_.error)
            await ports.tick()

    simulator = Simulator(filter_)
    simulator.add_clock(1e-8)
    simulator.add_testbench(feed)
    simulator.run()
    return errors
