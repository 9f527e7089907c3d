"""The host's decoder and the gateware's, on the same damaged streams."""

import itertools

from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from bellwork.driver import frames
from bellwork_hdl.link.framing import Deframer, Framer

awkward = st.lists(st.sampled_from(b"\x7e\x7d\x5e\x5d\x00") | st.integers(0, 255), max_size=24).map(
    bytes
)
contents = st.lists(awkward, min_size=1, max_size=5)


def run(component, bench):
    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def gateware_decode(stream):
    dut, found = Deframer(), []

    async def bench(ctx):
        content = bytearray()
        ctx.set(dut.i.valid, 1)
        for byte in stream:
            ctx.set(dut.i.payload, byte)
            await ctx.tick()
            item = ctx.get(dut.o.payload)
            if ctx.get(dut.o.valid) and item.end:
                found.extend([bytes(content)] * item.intact)
                content.clear()
            elif ctx.get(dut.o.valid):
                content.append(item.byte)

    run(dut, bench)
    return found


def host_decode(stream, size=7):
    decoder = frames.Decoder()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    return [content for piece in pieces for content in decoder.feed(piece)]


def test_the_published_check_value():
    assert frames.encode(b"123456789") == b"123456789" + (0xCBF43926).to_bytes(4, "little") + b"~"


@given(contents, awkward, st.integers(1, 40))
def test_frames_are_found_after_any_noise_and_in_any_pieces(sent, noise, size):
    stream = b"\x01" + noise + frames.END + b"".join(map(frames.encode, sent))
    for found in host_decode(stream, size), gateware_decode(stream):
        assert found[-len(sent) :] == sent
        assert not any(found[: -len(sent)])  # four zero bytes are an empty frame


@given(contents, st.data())
def test_damage_loses_two_frames_at_most_and_alters_none(sent, data):
    sent = [bytes([number + 1]) + content for number, content in enumerate(sent)]
    stream = bytearray(b"".join(map(frames.encode, sent)))
    place = data.draw(st.integers(0, len(stream) - 1))
    stream[place : place + data.draw(st.integers(0, 1))] = data.draw(awkward)[:3]
    for found in host_decode(bytes(stream)), gateware_decode(stream):
        remaining = iter(sent)
        assert all(content in remaining for content in found if content)
        assert len(found) >= len(sent) - 2


def test_endless_noise_takes_bounded_memory():
    decoder = frames.Decoder()
    for _ in range(1000):
        assert decoder.feed(b"\x55" * 1000) == []
    assert len(decoder._unfinished) < 1000
    assert decoder.feed(frames.END + frames.encode(b"ok")) == [b"ok"]


@settings(max_examples=20)
@given(contents, st.lists(st.booleans(), max_size=5))
def test_the_gateware_encodes_as_the_host_does(sent, stalls):
    dut, line = Framer(), bytearray()
    expected = b"".join(map(frames.encode, sent))

    async def bench(ctx):
        items = [i for content in sent for i in [*({"byte": b} for b in content), {"end": 1}]]
        for ready in itertools.islice(itertools.cycle([True, *stalls]), 8 * len(expected)):
            ctx.set(dut.i.valid, bool(items))
            ctx.set(dut.i.payload, items[0] if items else {})
            ctx.set(dut.o.ready, ready)
            *_, taken, valid, byte = await ctx.tick().sample(
                dut.i.ready, dut.o.valid, dut.o.payload
            )
            del items[:taken]
            line.extend([byte] * (valid and ready))

    run(dut, bench)
    assert line == expected
