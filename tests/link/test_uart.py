# amaranth: UnusedElaboratable=no
"""The UART against ideal waveforms, which owe nothing to its own timing."""

import pytest
from amaranth.sim import Simulator

from bellwork_hdl.errors import InputError
from bellwork_hdl.link import Uart

TEXT = bytes([0x00, 0xFF, 0x55, 0xAA, 0x7E, 0x01, 0x80, 0x7F] * 4)
CLOCK = 1e-6
RATIOS = [4, 4.5, 5, 25 / 3, 9, 26.04]


def bits_of(text):
    return [bit for byte in text for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]


def simulate(dut, bench, background):
    simulator = Simulator(dut)
    simulator.add_clock(CLOCK)
    simulator.add_testbench(bench)
    simulator.add_testbench(background, background=True)
    simulator.run()


def receive(ratio, levels):
    dut, received = Uart(ratio), bytearray()

    async def drive(ctx):
        for level, bits in [(1, 2.03), *levels, (1, 12)]:
            ctx.set(dut.rx, level)
            await ctx.delay(bits * ratio * CLOCK)

    async def collect(ctx):
        async for _, _, valid, byte in ctx.tick().sample(dut.received.valid, dut.received.payload):
            received.extend([byte] * valid)

    simulate(dut, drive, collect)
    return received


@pytest.mark.parametrize("mismatch", [0.98, 1.02])
@pytest.mark.parametrize("ratio", RATIOS)
def test_receives_back_to_back_at_a_wrong_rate(ratio, mismatch):
    assert receive(ratio, [(bit, mismatch) for bit in bits_of(TEXT)]) == TEXT


def test_ignores_a_glitch_and_a_character_without_its_stop_bit():
    glitch, unstopped = [(0, 0.2), (1, 3)], [(0, 9.6), (1, 12)]
    assert receive(16, [*glitch, *unstopped, *((bit, 1) for bit in bits_of(b"A"))]) == b"A"


@pytest.mark.parametrize("mismatch", [0.98, 1.02])
@pytest.mark.parametrize("ratio", RATIOS)
def test_sends_what_an_ideal_receiver_reads_at_a_wrong_rate(ratio, mismatch):
    dut, seen = Uart(ratio), []

    async def send(ctx):
        ctx.set(dut.to_send.valid, 1)
        for byte in TEXT:
            ctx.set(dut.to_send.payload, byte)
            await ctx.tick().until(dut.to_send.ready)
        ctx.set(dut.to_send.valid, 0)
        await ctx.delay(11 * ratio * CLOCK)

    async def watch(ctx):
        while True:
            await ctx.negedge(dut.tx)
            for wait in [0.5, *[1] * 9]:
                await ctx.delay(wait * ratio * mismatch * CLOCK)
                seen.append(ctx.get(dut.tx))

    simulate(dut, send, watch)
    assert seen == bits_of(TEXT)


def test_too_slow_a_clock_is_refused():
    with pytest.raises(InputError, match="at least 4 times the baud rate"):
        Uart(3.5)
