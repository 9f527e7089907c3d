"""A program that follows the manual of release 0.1.0 keeps working."""

import inspect
import json
import pkgutil
import re
from functools import cache
from operator import attrgetter

import numpy as np
import pytest
from amaranth.hdl import Fragment
from manual_runner import flags_of, run_page, stand_in_for_build, steps_of
from released import json_keys, simulated
from released.observe import DESIGNS, HERE, MODELS

import bellwork

RECORD = json.loads((HERE / "expected" / "commands.json").read_bytes())
_, *SECTIONS = re.split(r"(?m)^## (\S+\.md)\n", (HERE / "manual.md").read_text(encoding="utf-8"))
PAGES = dict(zip(SECTIONS[::2], SECTIONS[1::2], strict=True))

# Calls that the manual shows, with the parameters that it names. A `/` marks those that release
# 0.1.0 took only by place, or by another name than the manual's.
CALLS = """
bellwork.fit(x, y, *, basis, size, smooth, smooth_at, passes, early_stop, ranges, design, device)
bellwork.track(x, y, *, start, basis, size, step, ranges, design, device)
bellwork.identify(*, states, outputs, inputs, derivatives, time, dt, signs, arrays, constant, known)
bellwork.identify(*, nonlinear, input_lags, output_lags, dead_time)
bellwork.identify(*, basis, size, ranges, design, device)
bellwork.predict(model, data, *, order, warmup, device)
bellwork.solve(x, y, *, method, basis, size, tikhonov, ranges, design, device)
bellwork.diffuse(model, widths)
bellwork.check_papers(report)
bellwork.study(x, y, budget, *, basis, design, passes, ranges, device)
bellwork.build(design, board, directory, *, clock_mhz, multipliers, baud, seed)
bellwork.program(bitstream, board)
bellwork.export(design, folder, *, name, family, multipliers, plain, ports)
bellwork.exporting.drop_in(design, *, family, multipliers, plain, predict_only, step, ports)
bellwork.load_model(path)
bellwork.read_table(path, columns)
bellwork.open_device(name, design)
bellwork.blank_map(x, y, /, *, size)
bellwork.open_session(model, /, *, step)
bellwork.Regressor(*, basis, size, smooth, passes, ranges, design, device, step)
bellwork.Design(basis, /, *, outputs, data_width)
bellwork.Design.load(name_or_path, /)
bellwork_hdl.bases.gaussian.Gaussian(*, size)
bellwork_hdl.core.Core(design, *, preset)
bellwork_hdl.late.LateCore(design, delay)
bellwork_hdl.link.LinkOptions(*, command_bytes, reply_bytes, record_depth, spram, self_test)
bellwork_hdl.link.LinkOptions(*, monitor)
bellwork_hdl.link.LinkOptions.for_monitor()
bellwork_hdl.link.LinkOptions.for_up5k(design)
bellwork_hdl.schedule.schedule(design)
bellwork_sim.reference.bishop.Network(inputs, outputs, connected, weights)
device.process(samples, progress)
device.load(samples)
device.replay(steps, progress)
device.get(name)
device.set(name, codes)
device.counters()
device.flush()
device.read_weights()
device.write_weights(codes, /)
device.snapshot()
device.reset(preset)
network.forward(x)
network.error(x, targets, smoothing, smooth_at)
state_space.curve(name, values)
state_space.response(hertz)
input_output.response(hertz)
""".strip().splitlines()

# Names that the manual gives without their module, or in running text.
LOOSE_NAMES = """
bellwork.Model bellwork.SaturationWarning bellwork.Regressor.partial_fit
bellwork_hdl.link.BoardTop bellwork_hdl.link.Link bellwork_hdl.link.LinkedCore
bellwork_hdl.link.Uart bellwork_sim.reference.hidden_layer.from_core
"""

PLANT = "poles stable transfer_function response to_control"
ATTRIBUTES = {
    "fitted": "model rmse smooth passes saturation",
    "tracked": "prediction error extra model rmse saturation",
    "identified": "model rmse held_out held_out.rmse least_squares warnings",
    "solved": "model rmse tikhonov",
    "studied": "design fit tried save",
    "exported": "verilog header manual",
    "built": "bitstream samples_per_second timing_met clock_mhz luts ffs dsps brams",
    "regressor": "model_",
    "session": "feed rows rmse saturation model",
    "learned": "prediction error",
    "model": "design inputs outputs step save preset",
    "state_space": f"A B c signs curve {PLANT}",
    "input_output": f"polynomials {PLANT}",
    "design": "basis.stages formats sample result weight_addresses",
    "device": "design",
    "core": "i o bus",
    "late_core": "i o targets bus",
}

SLOW_RUNS = {"export-plain", "identify-states", "papers", "selftest", "serve", "study"}
SLOW_OBJECTS = {"studied"}


def cases(names, slow):
    return [pytest.param(name, marks=pytest.mark.slow if name in slow else ()) for name in names]


@pytest.fixture(scope="module")
def example_of(tmp_path_factory):
    """Makes an object of each type that the manual describes."""
    x, small = np.linspace(0, 1, 20), {"size": 8, "device": "model"}
    fir = bellwork.Design.load(DESIGNS / "snapshots.toml")
    polynomial = bellwork.Design.load(DESIGNS / "no-lookahead.toml")
    dryer = simulated.dryer(np.random.default_rng(0), 200, 0)

    def session():
        with bellwork.open_session(example("model"), device="model") as opened:
            return opened, opened.feed([1.0], [12.0])

    def device():
        with bellwork.open_device("model", fir) as opened:
            return opened

    def named(path, *arguments):
        return pkgutil.resolve_name(path)(*arguments)

    def elaborated(path, *arguments):
        Fragment.get(component := named(path, *arguments), None)
        return component

    makers = {
        "fitted": lambda: bellwork.fit(x, x, passes=3, **small),
        "tracked": lambda: bellwork.track(x, x, step=0.5, **small),
        "identified": lambda: bellwork.identify(
            inputs=dryer["heater"], outputs=dryer["draught"], design="fir-16", device="model"
        ),
        "solved": lambda: bellwork.solve(x, x, **small),
        "studied": lambda: bellwork.study(x, x, 0.3, basis="bernstein", passes=3, device="model"),
        "exported": lambda: bellwork.export(fir, tmp_path_factory.mktemp("core"), plain=True),
        "built": lambda: stand_in_for_build()("gaussian-1d", "icebreaker", "build"),
        "regressor": lambda: bellwork.Regressor(passes=3, **small).fit(x[:, None], x),
        "session": lambda: session()[0],
        "learned": lambda: session()[1],
        "model": lambda: bellwork.load_model(MODELS / "gaussian.json"),
        "state_space": lambda: bellwork.load_model(MODELS / "friction.json"),
        "input_output": lambda: bellwork.load_model(MODELS / "linear.json"),
        "design": lambda: fir,
        "device": device,
        "core": lambda: elaborated("bellwork_hdl.core.Core", polynomial),
        "late_core": lambda: elaborated("bellwork_hdl.late.LateCore", polynomial, 2),
        "network": lambda: named(
            "bellwork_sim.reference.bishop.Network.layered", [1, 2, 1], np.random.default_rng(0)
        ),
    }
    example = cache(lambda name: makers[name]())
    return example


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_programs_of_a_released_page_run_in_order(page, tmp_path):
    steps = steps_of(PAGES[page])
    assert steps
    run_page(steps, tmp_path, f"released {page}")


def test_every_dotted_name_resolves():
    def resolves(name):
        try:
            pkgutil.resolve_name(name)
        except ImportError, AttributeError:
            return False
        return True

    assert [name for name in [*RECORD["names"], *LOOSE_NAMES.split()] if not resolves(name)] == []


def test_the_errors_are_of_the_same_kinds():
    assert issubclass(bellwork.InputError, ValueError)
    assert issubclass(bellwork.ToolError, Exception)
    assert issubclass(bellwork.SaturationWarning, Warning)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.split("(")[0])
def test_a_call_takes_the_same_arguments(call, example_of):
    path, listed = call.removesuffix(")").split("(")
    if path.startswith("bellwork"):
        signature = inspect.signature(pkgutil.resolve_name(path))
    else:
        owner, method = path.split(".")
        signature = inspect.signature(getattr(example_of(owner), method))
    before, _, after = listed.partition("*")
    placed, keywords = re.findall(r"\w+", before), dict.fromkeys(re.findall(r"\w+", after))
    signature.bind(*placed, **keywords)
    if "/" not in before:
        assert list(signature.parameters)[: len(placed)] == placed


@pytest.mark.parametrize("name", cases(ATTRIBUTES, SLOW_OBJECTS))
def test_a_result_has_the_same_attributes(name, example_of):
    example = example_of(name)

    def has(path):
        try:
            attrgetter(path)(example)
        except AttributeError:
            return False
        return True

    assert [path for path in ATTRIBUTES[name].split() if not has(path)] == []


@pytest.mark.parametrize("command", RECORD["flags"])
def test_a_command_has_the_same_flags(command):
    assert set(RECORD["flags"][command]) - flags_of(command) == set()


@pytest.mark.parametrize("run", cases(RECORD["json"], SLOW_RUNS))
def test_a_command_prints_the_same_json_keys(run, tmp_path):
    assert set(RECORD["json"][run]) - set(json_keys.keys_of(run, tmp_path)) == set()
