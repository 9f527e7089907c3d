"""The rule that each command learns by, and what users do with a model of least squares."""

import json

import numpy as np
import pytest
from benchmarks.rls import SENSOR, sensor_error
from scipy.signal import lfilter
from sweeps import sweep

import bellwork
from bellwork.cli import main
from bellwork_hdl.errors import InputError
from bellwork_sim.model import CoreModel

COLUMNS = ["--x", "counts", "--y", "celsius"]
SWEEP = np.linspace(0, 1, 800)
CYCLES = 0.5 + 0.5 * np.sin(np.arange(3000) / 100)


def curve(x):
    return np.sin(5 * x) + x**2


def noisy(values):
    return values + np.random.default_rng(0).normal(0, 0.01, len(values))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def swept():
    return bellwork.track(SWEEP, noisy(curve(SWEEP)), size=16).model


@pytest.mark.parametrize("order", ["sorted", "reversed"])
def test_one_pass_over_the_sensor_keeps_its_map(order):
    assert sensor_error(order) < 0.1


@pytest.mark.parametrize(
    ("x", "gain", "options", "rule"),
    [
        (CYCLES, 1, {}, "rls"),
        (CYCLES, np.linspace(1, 2, len(CYCLES)), {}, "nlms"),
        (np.random.default_rng(1).permutation(SWEEP), 1, {}, "nlms"),
        (SWEEP, 1, {"step": 0.5}, "nlms"),
        (SWEEP, 1, {"rule": "nlms"}, "nlms"),
        (SWEEP, 1, {"design": "gaussian-1d"}, "nlms"),
        (SWEEP[::-7], 1, {"forget": 0.99}, "rls"),
    ],
    ids=["sweeps", "drift", "random", "step", "rule", "design", "forget"],
)
def test_track_chooses_its_rule(x, gain, options, rule):
    assert bellwork.track(x, noisy(gain * curve(x)), **options).model.design.rule.name == rule


def test_a_saved_model_goes_on_where_it_stopped(tmp_path):
    x, y, options = CYCLES[:900], noisy(curve(CYCLES[:900])), {"forget": 0.999}
    start = bellwork.blank_map({"x": (0, 1)}, {"y": (-1, 2)}, size=16, rule="rls")
    whole = bellwork.track(x, y, start=start, **options)
    bellwork.track(x[:400], y[:400], start=start, **options).model.save(tmp_path / "half.json")
    rest = bellwork.track(x[400:], y[400:], start=tmp_path / "half.json")
    assert np.array_equal(rest.prediction, whole.prediction[400:])
    assert np.array_equal(rest.model.preset.weights, whole.model.preset.weights)
    assert rest.model.forget == 1 - 2**-10


def test_the_command_shows_its_choice_and_how_to_repeat_it(tmp_path, capsys):
    command = ["track", str(SENSOR), *COLUMNS, "-o", f"{tmp_path}/out.csv"]
    assert main([*command, "--json", "--report", f"{tmp_path}/out.html"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["rule"], facts["forget"], facts["step"]) == ("rls", 1, None)
    page = (tmp_path / "out.html").read_text()
    assert "--forget 1" in page and "textbook" in page
    assert main([*command, "--forget", "0.99"]) == 0
    assert "rls, forget 0.99219" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("track --rule rls --step 0.5", "--step is for the rule nlms"),
        ("track --design gaussian-1d-rls --step 0.5", "--step is for the rule nlms"),
        ("track --rule nlms --forget 0.9", "--forget is for the rule rls"),
        ("track --forget 0.1", "between 0.5 and 1"),
        ("track --design gaussian-1d --rule rls", "learns by nlms, not rls"),
        ("fit --rule rls --passes 3", "--passes is for the rule nlms"),
        ("fit --rule rls --early-stop", "--early-stop is for the rule nlms"),
        ("fit --rule rls --basis network", "cannot learn this network basis"),
        ("fit --rule rls --size 64 --smooth 1", "takes a --smooth of up to"),
    ],
)
def test_options_of_the_other_rule_are_refused(tmp_path, capsys, line, reason):
    command, *options = line.split()
    assert main([command, str(SENSOR), *COLUMNS, "-o", f"{tmp_path}/out", *options]) == 2
    assert reason in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("basis", sweep(["gaussian", "bernstein", "uneven"], quick=["gaussian"]))
def test_fit_reaches_the_penalised_minimum(basis):
    rng = np.random.default_rng(1)
    x = rng.random(40)
    y = curve(x) + rng.normal(0, 0.15, 40)
    exact, gradient = (bellwork.fit(x, y, basis=basis, size=8, rule=r) for r in ("rls", None))
    assert (exact.model.design.rule.name, gradient.model.design.rule.name) == ("rls", "nlms")
    assert exact.smooth == gradient.smooth > 0
    assert exact.float_gap < 0.003 and exact.saturation.total == 0


@pytest.mark.slow
@pytest.mark.parametrize("basis", [None, "sigmoid"])
def test_a_surface_with_two_targets(basis):
    x = np.random.default_rng(0).random((400, 2))
    y = np.column_stack([x[:, 0] * x[:, 1], np.sin(2 * x[:, 0]) - x[:, 1]])
    assert bellwork.fit(x, y, basis=basis, rule="rls").rmse < 0.01


def test_an_export_keeps_the_rule_and_the_triangle(swept, tmp_path):
    done = bellwork.export(swept, tmp_path, forget=0.99)
    core = done.component.core
    assert "covariance" in done.manual.read_text()
    assert core.design.rule == swept.design.rule
    assert np.array_equal(core.preset.weights, swept.preset.weights)
    assert core.preset.settings["forgetting"] == (7,)
    with pytest.raises(InputError, match="step is for the rule nlms"):
        bellwork.export(swept, tmp_path, step=0.1)


def test_an_export_that_only_predicts_needs_the_weights_alone(swept, tmp_path):
    core = bellwork.export(swept, tmp_path, predict_only=True).component.core
    samples, _ = swept.samples({"x": SWEEP}, learn=False)
    values = swept.in_units(CoreModel(core.design, core.preset).process(samples)["prediction"])
    assert core.schedule.clocks_per_sample == 1
    assert rms(values[:, 0] - bellwork.predict(swept, SWEEP)) < 1e-3


def test_a_map_of_least_squares_diffuses(swept):
    sharp = bellwork.diffuse(swept, 0)
    assert rms(bellwork.predict(sharp, SWEEP) - bellwork.predict(swept, SWEEP)) < 3e-3


def test_a_plant_is_identified_and_follows_a_change_of_gain():
    rng = np.random.default_rng(0)
    u = np.repeat(rng.normal(size=800), 5)
    y = lfilter([0, 0.1, 0.05], [1, -1.5, 0.7], u)
    gain = np.where(np.arange(len(u)) < 3000, 1, 0.7)
    measured = gain * y + rng.normal(0, 0.002, len(u))
    lags = {"input_lags": 2, "output_lags": 2, "dead_time": 1}
    result = bellwork.identify(inputs=u[:3000], outputs=measured[:3000], rule="rls", **lags)
    assert result.rmse < 1.1 * result.least_squares_errors.rmse and not result.warnings

    after = bellwork.track({"u": u[3000:], "y": measured[3000:]}, start=result.model).model
    run = bellwork.predict(after, {"u": u, "y": 0.7 * y})
    assert rms(run - 0.7 * y) < 0.02 * rms(0.7 * y)


def test_known_entries_need_the_gradient_rule():
    with pytest.raises(InputError, match="known is for the rule nlms"):
        bellwork.identify(states=SWEEP, dt=1, known={("x", "x"): 1}, rule="rls")
