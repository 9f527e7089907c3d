"""A model that is left alone holds at rest and through wild targets, and follows a real change."""

import json
from dataclasses import replace

import cocotb
import numpy as np
import pytest
from amaranth.hdl import Fragment
from benchmarks import guards as cases
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from sweeps import sweep

import bellwork
from bellwork.cli import main
from bellwork.exporting import drop_in
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules import Rls
from bellwork_sim.model import CoreModel
from bellwork_sim.testing.simulators import bench_parameters, simulate

RULES = sweep(["nlms", "rls"], quick=["nlms"])
GAUSSIAN = Design.load("gaussian-1d")


@pytest.mark.parametrize("rule", ["nlms", "rls"])
def test_a_wild_target_leaves_the_curve(rule):
    assert cases.wild_target(rule) < 0.05


def test_without_guards_it_does_not():
    assert cases.wild_target(guards=False) > 4


@pytest.mark.parametrize(("rule", "rows"), [("nlms", 10**6), ("rls", 2000)])
def test_a_curve_holds_at_rest(rule, rows):
    assert cases.rested_sensor(rows, rule) < 0.2


@pytest.mark.parametrize("rule", ["nlms", "rls"])
def test_a_curve_follows_a_shift(rule):
    assert cases.shifted_sensor(rule) < 0.2


@pytest.mark.slow
def test_least_squares_keeps_the_parts_of_a_curve_that_are_not_visited():
    assert cases.confined_sensor(30_000, "rls") < 0.2


def test_a_change_in_a_small_part_of_a_curve_is_followed():
    """Too few rows meet it to exhaust the patience."""
    model, _ = cases.sensor()
    x = np.random.default_rng(0).uniform(500, 3700, 60_000)
    bump = np.exp(-(((x - 2000) / 200) ** 2))
    tracked = bellwork.track(x, bellwork.predict(model, x) + bump, start=model)
    assert tracked.withheld.wild_targets > 20
    assert abs(tracked.error[-2000:]).max() < 0.05


@pytest.mark.parametrize("rule", RULES)
def test_a_plant_holds_at_rest(rule):
    assert cases.rested_plant(30_000, rule) < 1


@pytest.mark.slow
def test_without_guards_a_plant_does_not():
    assert cases.rested_plant(300_000, guards=False) > 3


@pytest.mark.parametrize("rule", RULES)
def test_a_plant_holds_while_it_moves(rule):
    models = (cases.moved(cases.outputs, 0.04, 1, seed, rule=rule) for seed in range(1, 6))
    assert np.median([cases.free_run_error(model, cases.outputs) for model in models]) < 1


@pytest.mark.parametrize("gain", [1.3, 0.7])
@pytest.mark.parametrize(("form", "noise"), [("outputs", 0.04), ("outputs", 0), ("states", 0.002)])
def test_a_plant_follows_a_change_of_gain(form, noise, gain):
    models = (cases.moved(getattr(cases, form), noise, gain, seed) for seed in range(1, 6))
    assert max(cases.gain_error(model, gain) for model in models) < 2


@pytest.mark.parametrize("rule", RULES)
def test_a_glitch_leaves_a_plant(rule):
    """It is among the past outputs of the next rows too, whose errors are not wild."""
    errors = []
    for seed in range(1, 6):
        record = cases.outputs(seed, cases.drive(seed, 1000), 0.04)
        record["y"][900] += 1.5
        tracked = bellwork.track(record, start=cases.plant(cases.outputs, 0.04, rule))
        assert tracked.withheld.wild_targets > tracked.model.reach
        errors.append(cases.free_run_error(tracked.model, cases.outputs))
    assert np.median(errors) < 1


def plant_samples(model, record, learn=1):
    """As a sensor would give them, with nothing said about the start."""
    data, samples = model.design.formats.data, model.design.sample.zeros(len(record["u"]))
    (u, _), [y] = model.inputs, model.outputs
    samples["target"][:, 0], samples["learn"] = y.scale.encode(record["y"], data), learn
    samples["x"][:, 0] = u.scale.encode(record["u"], data)
    samples["x"][1:, 1] = samples["target"][:-1, 0]
    return samples


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def gives_the_expected_predictions(dut):
    samples, expected = bench_parameters()
    dut.rst.value, dut.i_learn.value, dut.i_restart.value, dut.o_ready.value = 0, 1, 0, 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    taken, results = 0, []
    while len(results) < len(samples):
        dut.i_valid.value = taken < len(samples)
        dut.i_x0.value, dut.i_x1.value, dut.i_target.value = samples[taken % len(samples)]
        await RisingEdge(dut.clk)
        taken += bool(dut.i_valid.value and dut.i_ready.value)
        if dut.o_valid.value:
            results.append(dut.o_prediction.value.to_signed())
    assert results[-len(expected) :] == expected


def test_the_exported_plant_gives_the_bits_of_track(tmp_path):
    model = cases.plant(cases.outputs, 0.04)
    record = cases.outputs(1, np.append(cases.drive(1, 120), np.ones(130)), 0.04)
    record["y"][80] += 1
    tracked = bellwork.track(record, start=model)
    assert model.noise_filter and tracked.withheld.resting and tracked.withheld.wild_targets

    samples = plant_samples(model, record)
    ports = np.column_stack([samples["x"], samples["target"]]).tolist()
    expected = model.outputs[0].scale.encode(tracked.prediction, model.design.formats.error)
    done = bellwork.export(model, tmp_path, plain=True)
    parameters = ports, expected[model.reach :].tolist()
    simulate("icarus", done.verilog.read_text(), "test_guards", parameters, top=done.top)


@pytest.mark.parametrize(("options", "learn"), [({}, 0), ({"step": 0}, 1)])
def test_a_core_that_is_not_learning_needs_no_target(options, learn):
    model = cases.plant(cases.outputs, 0.04)
    samples = plant_samples(model, cases.outputs(1, cases.drive(1, 100), 0.04), learn)
    samples["target"] = 0

    def predictions(**options):
        top = drop_in(model, **options)
        Fragment.get(top, None)  # Amaranth warns of whatever is never elaborated.
        return CoreModel(top.core.design, top.core.preset).process(samples)["prediction"]

    held, fixed = predictions(**options), predictions(predict_only=True)
    assert fixed.any() and np.array_equal(held, fixed)


def curve_samples(x, target):
    samples = GAUSSIAN.sample.zeros(len(x))
    samples["x"][:, 0], samples["target"][:, 0], samples["learn"] = x, target, 1
    return samples


@pytest.mark.parametrize("step", [0.5, 1, 1.9])
def test_a_lasting_offset_is_learned_at_every_step(step):
    settings = {
        "step": (GAUSSIAN.formats.step_code(step),),
        "error_limit": (40,),
        "patience": (16,),
    }
    core = CoreModel(GAUSSIAN, Preset(settings))
    predictions = core.process(curve_samples(np.zeros(200), 8000))["prediction"][:, 0]
    assert abs(predictions[:17]).max() < 200
    assert abs(predictions[-20:] - 8000).max() < 40


def test_a_query_is_no_move():
    core = CoreModel(GAUSSIAN, Preset({"jitter": (10,), "hold": (3,)}))
    samples = curve_samples([0, 5000] * 10 + [11], 1000)
    samples["learn"][1::2] = 0
    core.process(samples)
    assert core.read(GAUSSIAN.registers.address("resting")) == 10 - 1 - 3


def test_guards_are_open_where_no_noise_was_measured():
    x = np.random.default_rng(0).uniform(0, 1, 300)
    assert bellwork.track(x, x**2, step=0.5, size=8).model.guards is None


def test_a_board_without_guards_is_named():
    model, counts = cases.sensor()
    bare = bellwork.open_device("model", replace(model.design, guards=False))
    with pytest.warns(bellwork.GuardWarning, match="build it from this model"):
        bellwork.track(counts[:5], np.zeros(5), start=model, device=bare)


def test_a_chain_says_that_it_has_no_error_limits():
    design = Design.from_dict({"basis": {"kind": "gaussian", "size": 8}}).with_rule(Rls())
    x = np.linspace(0, 1, 50)
    model = bellwork.solve(x, x**2, design=design, device="model").model
    chain = bellwork.open_device("model", replace(design, fold=5))
    with pytest.warns(bellwork.GuardWarning, match="no error limits"):
        bellwork.track(x, x**2, start=model, device=chain)


def test_track_says_what_it_withheld(tmp_path, capsys):
    model, _ = cases.sensor()
    model.save(saved := tmp_path / "model.json")
    rows = ["x,y", "2048,35", *["2048,25"] * 300]
    (data := tmp_path / "rest.csv").write_text("\n".join(rows))
    command = ["track", str(data), "--from", str(saved), "-o", str(tmp_path / "out.csv")]
    assert main(command) == 0
    assert "rows at rest, where no change is learned" in capsys.readouterr().out
    for options, counts in ([], (44, 1)), (["--no-guards"], (0, 0)):
        assert main([*command, "--json", *options]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert (facts["resting"], facts["wild_targets"]) == counts
        assert (facts["guards"] is None) == bool(options)
