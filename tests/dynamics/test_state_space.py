"""`identify` from states, on simulated plants whose truth is known."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bellwork
from bellwork import IdentificationWarning
from bellwork.cli import main
from bellwork.tables import write_csv
from bellwork_hdl.errors import InputError
from bellwork_sim.reference.hopfield import hopfield
from bellwork_sim.reference.plants import random_record, random_steps, simulated, standard_record

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RECORD = standard_record(np.random.default_rng(0))
PLANT = {"states": RECORD.states, "inputs": RECORD.inputs}


def error(result, record=RECORD, **options):
    return record.error(np.hstack([result.model.A, result.model.B]), **options)[0]


@pytest.fixture(scope="module")
def standard():
    return bellwork.identify(**PLANT, time=RECORD.time)


def test_states_and_derivatives():
    result = bellwork.identify(**PLANT, derivatives=RECORD.derivatives, dt=0.01)
    assert result.model.design == bellwork.Design.load("state-space-4x2")
    assert error(result) < 0.001


def test_states_alone(standard):
    assert error(standard) < 0.003
    assert not standard.model.host_differences
    assert standard.model.poles == pytest.approx([-0.9425 - 12.56j, -0.9425 + 12.56j], abs=0.01)
    assert standard.held_out.rmse < 1e-3 * RECORD.states.std()
    assert np.abs(standard.convergence.weights[0]).max() < 1e-3


def test_a_design_without_differencing_is_helped_by_the_host():
    assert error(bellwork.identify(**PLANT, dt=0.01, design="state-space-4x2")) < 0.003


def test_a_long_sample_period_adds_no_bias():
    coarse = simulated(RECORD.truth[0], RECORD.inputs[::10], RECORD.time[::10])
    assert error(bellwork.identify(states=coarse.states, inputs=coarse.inputs, dt=0.1)) < 0.001


@pytest.mark.parametrize("hertz", [100, 1000])
def test_noisy_states(hertz):
    rng = np.random.default_rng(1)
    record = standard_record(rng, seconds=20, hertz=hertz)
    states = record.states + rng.normal(0, 0.01 * record.states.std(axis=0), record.states.shape)
    assert error(bellwork.identify(states=states, inputs=record.inputs, dt=1 / hertz)) < 0.005


def test_a_drifting_plant_is_followed_whatever_the_pieces(standard):
    record = standard_record(np.random.default_rng(2), seconds=80, drift=0.1)
    columns = np.c_[record.signals, record.time]
    with bellwork.open_session(standard.model) as session:
        entries = session.feed(columns).extra
    rows = [[entries[f"{m}_{i}_{j}"] for m, j in ("A1", "A2", "B1")] for i in "12"]
    assert record.error(np.transpose(rows, (2, 0, 1)))[1000:].max() < 0.02
    with bellwork.open_session(standard.model) as session:
        pieces = [session.feed(piece) for piece in np.split(columns[:200], [1, 2, 16, 50])]
    assert np.concatenate([p.extra["A_1_2"] for p in pieces]) == pytest.approx(
        entries["A_1_2"][:200]
    )


def test_the_model_device_gives_the_same_bits():
    short = {name: values[:150] for name, values in PLANT.items()}
    models = [bellwork.identify(**short, dt=0.01, device=d).model for d in ("virtual", "model")]
    assert (models[0].preset.weights == models[1].preset.weights).all()


def test_nearly_collinear_states_of_very_different_scales():
    rng = np.random.default_rng(3)
    draws = (random_record(rng, 4, 1, 2000) for _ in range(500))
    record = next(r for r in draws if 500 < r.condition < 1000)
    result = bellwork.identify(
        states=record.states, inputs=record.inputs, derivatives=record.derivatives, dt=0.01
    )
    assert error(result, record, scaled=True) < 0.01


def test_a_plant_without_inputs():
    record = simulated(RECORD.truth[0][:, :2], RECORD.inputs[:300, :0], RECORD.time[:300], [1, 0])
    model = bellwork.identify(states=record.states, dt=0.01).model
    assert record.error(model.A)[0] < 0.003
    assert np.abs(bellwork.predict(model, record.states, warmup=1) - record.states).max() < 1e-3


def test_large_offsets_bring_in_a_constant():
    result = bellwork.identify(
        states=np.add(RECORD.states, [1e9, 300]), inputs=RECORD.inputs, dt=0.01
    )
    assert error(result) < 0.003
    assert result.model.c == pytest.approx(-result.model.A @ [1e9, 300], rel=1e-3)
    assert result.rmse < 1e-3


def test_a_core_fed_with_adc_codes_converges_by_itself():
    """The states take a tenth of a lopsided range, and the host takes no part in the learning."""
    ranges = {"x1": (-3, 7), "x2": (-6, 4), "u": (-10, 10)}
    model = bellwork.identify(**PLANT, dt=0.01, ranges=ranges).model
    samples = model.design.sample.zeros(1000)
    low, high = np.transpose([*ranges.values()])
    samples["x"][:, :3] = np.rint((RECORD.signals[:1000] - low) / (high - low) * 65535) - 32768
    samples["learn"] = 1
    blank = replace(model, preset=replace(model.preset, weights=None))
    with blank.on("virtual") as core:
        core.process(samples)
        learned = blank.read_from(core)
    assert RECORD.error(np.hstack([learned.A, learned.B]))[0] < 0.003


@pytest.mark.slow
def test_friction_and_known_entries():
    def friction(speed):
        return 2 * speed + 1.5 * speed**3 + 0.4 * np.sign(speed)

    time = np.arange(3000) * 0.005
    force = 6 * random_steps(np.random.default_rng(4), 3000, 1, 60)
    states = np.zeros((3000, 2))
    for row, (position, speed) in enumerate(states[:-1]):
        for _ in range(20):
            change = 0.00025 * (force[row, 0] - 5 * position - friction(speed))
            position, speed = position + 0.00025 * (speed + change / 2), speed + change
        states[row + 1] = position, speed
    known = {("x1", "x1"): 0, ("x1", "x2"): 1, ("x1", "u"): 0, ("x2", "u"): 1}
    result = bellwork.identify(
        states=states, inputs=force, time=time, signs=["x2"], arrays=["x2"], known=known
    )
    model, speeds = result.model, np.array([-1, -0.5, -0.1, 0.1, 0.5, 1])
    assert model.A[0].tolist() == [0, 1]
    assert model.matrices(model.weights)[:, 2] == pytest.approx([0, 1], abs=2e-3)
    assert model.A[1, 0] == pytest.approx(-5, rel=0.01)
    assert -model.curve("x2", speeds)[:, 1] == pytest.approx(friction(speeds), abs=0.02)
    assert result.rmse < 0.02 * states.std()

    tracked = bellwork.track(states, np.c_[force, time], start=model).model
    assert tracked.preset.weights[1, 3] == model.preset.weights[1, 3]
    assert tracked.preset.weights[1, 1] != model.preset.weights[1, 1]


@pytest.mark.parametrize("truly", [True, False], ids=["uneven rows", "noisy stamps"])
def test_jitter(truly):
    time = RECORD.time + np.random.default_rng(5).uniform(-0.003, 0.003, len(RECORD.time))
    record = simulated(RECORD.truth[0], RECORD.inputs, time) if truly else RECORD
    result = bellwork.identify(states=record.states, inputs=record.inputs, time=time)
    assert result.model.uneven == truly
    assert error(result) < 0.003


def test_a_gap_is_named_and_not_bridged(standard):
    kept = np.r_[:2000, 2037:4000]
    with pytest.warns(IdentificationWarning, match=r"gap.*before row 2000"):
        result = bellwork.identify(
            states=RECORD.states[kept], inputs=RECORD.inputs[kept], time=RECORD.time[kept]
        )
    assert error(result) < 0.003
    assert result.rmse < 1e-3
    with pytest.raises(InputError, match="gap at row 2000"):
        bellwork.predict(standard.model, np.c_[RECORD.inputs, RECORD.time, RECORD.states][kept])
    with pytest.raises(InputError, match="gap at row 2000"):
        bellwork.track(RECORD.signals[kept], RECORD.time[kept], start=standard.model)
    with pytest.raises(InputError, match=r"0\.015 s apart"):
        bellwork.track(RECORD.signals, 1.5 * RECORD.time, start=standard.model)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"inputs": np.ones(4000)}, "undetermined.*'u' is constant"),
        ({"inputs": RECORD.inputs * [1, -2]}, "undetermined.*'u1', 'u2' are duplicates"),
        ({"inputs": RECORD.states @ [1, 2] + 1e-6 * RECORD.inputs[:, 0]}, "condition number"),
        ({"states": RECORD.states[:9], "inputs": np.arange(9)}, "undetermined.*too few rows"),
        ({"dt": None, "time": np.arange(4000)[::-1]}, "backwards at row 1"),
        ({"dt": None, "time": np.r_[:3000, 2999:3999]}, "stands still at row 3000"),
        ({"dt": None}, "time or dt"),
        ({"dt": -1}, "positive"),
        ({"derivatives": RECORD.derivatives[:, 0]}, "each of the 2 states"),
        ({"arrays": ["x3"]}, "'x3' is not among"),
        ({"nonlinear": True}, "only with outputs"),
        ({"design": "fir-16"}, "not of the kind state-space"),
        ({"design": "state-space-4x2", "signs": ["x1"]}, "no room for 1 signs"),
    ],
)
def test_what_cannot_be_identified_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        bellwork.identify(**PLANT | {"dt": 0.01} | changes)


def test_noise_alone_is_not_answered_with_confidence():
    noise = np.random.default_rng(6).normal(size=(400, 3))
    with pytest.warns(IdentificationWarning) as doubts:
        bellwork.identify(states=noise[:, :2], inputs=noise[:, 2], dt=1)
    assert any("poorly determined" in str(doubt.message) for doubt in doubts)


def test_python_control_and_the_transfer_function_agree(standard):
    pytest.importorskip("control")
    model, s = standard.model, 2j * np.pi * 1.5
    numerators, denominator = model.transfer_function()
    expected = np.linalg.solve(s * np.eye(2) - RECORD.truth[0][:, :2], RECORD.truth[0][:, 2])
    by_polynomials = [np.polyval(row[0], s) / np.polyval(denominator, s) for row in numerators]
    for got in model.to_control()(s), model.response(np.array([1.5])), by_polynomials:
        assert np.ravel(got) == pytest.approx(expected, rel=2e-3)


def test_the_hopfield_baseline_finds_the_plant():
    sizes = RECORD.signals.std(axis=0)
    estimates = hopfield(RECORD.signals / sizes, RECORD.derivatives, 0.25, 256, bound=10)
    assert RECORD.error(estimates[-1] / sizes)[0] < 1e-4


def test_the_commands_identify_predict_track_and_export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv("plant.csv", ["t", "<a>", "b", "u"], RECORD.time, RECORD.signals)
    columns = ["--state", "<a>", "--state", "B", "--input", "@4", "--time", "t"]
    assert main(["identify", "plant.csv", *columns, "-o", "m", "--json", "--report", "r.html"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["device"], facts["rows"], facts["saturated"]) == ("virtual", 4000, 0)
    assert RECORD.error(np.hstack([facts["A"], facts["B"]]))[0] < 0.003
    page = (tmp_path / "r.html").read_text()
    assert "Frequency response" in page
    assert "<a>" not in page

    # After the warm-up the states are not read.
    hidden = RECORD.signals * np.where(RECORD.time[:, None] < 0.5, 1, [0, 0, 1])
    write_csv("later.csv", ["t", "<a>", "b", "u"], RECORD.time, hidden)
    assert main(["predict", "m", "later.csv", "-o", "run.csv"]) == 0
    run = bellwork.read_table("run.csv", ["<a>", "b"]).matrix(["<a>", "b"])
    assert np.sqrt(np.mean((run - RECORD.states)[50:] ** 2)) == pytest.approx(facts["rmse"], 0.01)

    assert main(["track", "plant.csv", "--from", "m", "-o", "track.csv", "--save", "m"]) == 0
    assert bellwork.read_table("track.csv", ["B_2_1"])["B_2_1"] == pytest.approx(2, rel=0.003)
    assert main(["export", "m", "-o", "core"]) == 0


@pytest.mark.slow
def test_the_friction_example_finds_the_published_values(data_dir, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/friction.py"))
    example["main"](str(data_dir / "systems/emps/DATA_EMPS.mat"))
    found = re.findall(r"([\d.]+) (?:kg|N s/m)", capsys.readouterr().out)
    assert [*map(float, found)] == pytest.approx([95.11, 203.5], rel=0.05)
