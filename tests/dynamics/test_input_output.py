"""`identify` from inputs and outputs."""

import json

import numpy as np
import pytest
from scipy.signal import lfilter

import bellwork
from bellwork.cli import main
from bellwork_hdl.errors import InputError
from bellwork_sim.reference.plants import random_steps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RNG = np.random.default_rng(0)
U = random_steps(RNG, 1200, 2, 3)
A, B = [1, -1.5, 0.7], [0] * 9 + [1, 0.5]
Y = lfilter(B, A, U[:, 0])


def free_run_error(model, inputs, outputs):
    run = bellwork.predict(model, np.c_[inputs, outputs])
    return np.sqrt(np.mean((run - outputs)[50:] ** 2)) / np.std(outputs)


@pytest.fixture(scope="module")
def linear():
    return bellwork.identify(inputs=1e-12 * U[:, 0], outputs=1e6 + Y, dt=0.1)


def test_lags_dead_time_and_units_are_found(linear):
    assert linear.model.lags == {"u": [9, 10], "y": [1, 2]}
    a, b = linear.model.polynomials()
    assert a.ravel() == pytest.approx(A, abs=1e-3)
    assert 1e-12 * b.ravel() == pytest.approx(B, abs=2e-3)
    assert linear.model.poles == pytest.approx(np.sort_complex(np.roots(A)), abs=1e-3)
    assert linear.held_out.rmse < 1e-3 * Y.std()


def test_tracking_follows_a_change_of_gain(linear):
    y = lfilter(B, A, U[:, 1] * np.where(np.arange(1200) < 400, 1, 0.7))
    tracked = bellwork.track(1e-12 * U[:, 1], 1e6 + y, start=linear.model)
    assert 1e-12 * tracked.extra["y:u[t-9]"][[390, -1]] == pytest.approx([1, 0.7], abs=0.01)


def test_output_noise_does_not_spoil_the_free_run():
    noisy = Y + RNG.normal(0, 0.1 * Y.std(), len(Y))
    model = bellwork.identify(inputs=U[:, 0], outputs=noisy).model
    assert free_run_error(model, U[:, 1], lfilter(B, A, U[:, 1])) < 0.04


@pytest.fixture(scope="module")
def slow():
    """A noisy heater's record, and its model."""
    y = lfilter([0, 0.05], [1, -0.95], U[:, 0])
    y += np.random.default_rng(1).normal(0, 0.1 * y.std(), len(y))
    rows = {"u": U[:, 0], "y": y, "time": 2.0 * np.arange(len(y))}
    settings = {"input_lags": 1, "output_lags": 1, "dead_time": 1, "device": "model"}
    found = bellwork.identify(inputs=rows["u"], outputs=y, time=rows["time"], **settings)
    return rows, found.model


def test_output_noise_does_not_pull_a_tracked_pole_away(slow):
    rows, model = slow
    tracked = bellwork.track(rows, start=model, device="model")
    assert tracked.extra["y:y[t-1]"][600:].mean() == pytest.approx(0.95, abs=0.004)
    assert tracked.rmse == pytest.approx(np.sqrt(np.mean(tracked.error[model.reach :] ** 2)))


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [
        (lambda t: t + 3600 * (t > 500), "has a gap at row 251"),
        (lambda t: t - 10 * (t > 500), "runs backwards"),
        (lambda t: t / 2, "rows are 1 s apart"),
    ],
)
def test_a_model_with_time_stamps_refuses_other_timing(slow, stamps, cause):
    rows, model = slow
    rows = rows | {"time": stamps(rows["time"])}
    with pytest.raises(InputError, match=cause):
        bellwork.predict(model, rows)
    with pytest.raises(InputError, match=cause):
        bellwork.track(rows, start=model, device="model")


def test_an_output_is_fed_back_in_the_codes_of_its_port(slow, tmp_path):
    options = {"ports": {"y": "s16:0.001"}, "predict_only": True, "plain": True}
    pinout = bellwork.export(slow[1], tmp_path, **options).component.pinout
    fed_back = next(port for port in pinout.sample if port.column == "y[t-1]")
    assert fed_back.units == pinout.result[0].units
    assert "every 2 s" in fed_back.doc


def test_a_dead_time_of_a_third_of_the_record_is_found():
    u = 1.0 * (np.arange(200) >= 20)
    y = lfilter([0] * 61 + [0.1], [1, -0.9], u)
    found = bellwork.identify(inputs=u, outputs=y, input_lags=1, output_lags=1, device="model")
    assert found.model.lags["u"] == [61]


def test_a_step_test_that_is_soon_over():
    step = np.arange(1200) >= 20
    noisy = lfilter(B, A, step) + np.random.default_rng(1).normal(0, 0.003, 1200)
    model = bellwork.identify(inputs=step, outputs=noisy).model
    assert free_run_error(model, U[:, 0] / 4 + 0.5, lfilter(B, A, U[:, 0] / 4 + 0.5)) < 0.05


def test_a_slow_plant_keeps_its_precision():
    y = lfilter([0, 1e-3], [1, -0.999], U[:, 0])
    result = bellwork.identify(inputs=U[:, 0], outputs=y)
    assert 1 - result.model.poles.real.max() == pytest.approx(1e-3, rel=0.005)


@pytest.mark.slow
def test_two_inputs_and_two_outputs():
    y = np.c_[Y + lfilter([0, 1], A, U[:, 1]), lfilter([0, 0.2], [1, -0.8], U[:, 1])]
    model = bellwork.identify(inputs=U, outputs=y, input_lags=2, output_lags=2).model
    assert free_run_error(model, U, y) < 0.002
    z = np.exp(0.3j)
    numerators, denominator = model.transfer_function()
    expected = [[np.polyval(B[::-1], 1 / z), 1 / z], [0, 0]] / np.polyval(A[::-1], 1 / z)
    expected[1, 1] = 0.2 / (z - 0.8)
    got = np.polyval(numerators.transpose(2, 0, 1), z) / np.polyval(denominator, z)
    assert got == pytest.approx(expected, abs=0.02)
    assert model.response(np.array([0.3 / 2 / np.pi]))[0] == pytest.approx(got)
    pytest.importorskip("control")
    assert model.to_control()(z) == pytest.approx(got)


def test_a_fir_design_can_be_imposed():
    taps = np.hanning(9)[1:-1]
    u = RNG.uniform(-1, 1, 1200)
    model = bellwork.identify(inputs=u, outputs=lfilter(taps, 1, u), design="fir-16").model
    assert model.polynomials()[1].ravel()[:7] == pytest.approx(taps, abs=2e-3)
    assert free_run_error(model, U[:, 0], lfilter(taps, 1, U[:, 0])) < 0.005


def test_a_nonlinear_plant_runs_free_on_the_core_as_on_the_host(tmp_path):
    def plant(u):
        y = np.zeros(len(u))
        for t in range(2, len(u)):
            y[t] = 1.1 * y[t - 1] - 0.5 * y[t - 2] - 0.2 * y[t - 1] ** 3 + 0.3 * u[t - 1]
        return y

    bellwork.identify(inputs=U[:, 0], outputs=plant(U[:, 0]), nonlinear=True).model.save(
        tmp_path / "model"
    )
    model, u, y = bellwork.load_model(tmp_path / "model"), U[:400, 1], plant(U[:400, 1])
    assert model.curves
    assert free_run_error(model, u, y) < 0.002

    data, (u_scale, y_scale) = model.design.formats.data, (c.scale for c in model.inputs)
    sample, run = model.design.sample.zeros(1), y_scale.encode(y, data)
    with model.on("virtual") as core:
        for t in range(1, len(u)):
            sample["x"] = u_scale.encode(u[t], data), run[t - 1]
            prediction = core.process(sample)["prediction"][0, 0]
            run[t] = run[t] if t < 50 else prediction
    host = y_scale.exact(bellwork.predict(model, np.c_[u, y]))
    assert np.abs(run - host).max() < 12


def test_a_wild_value_is_left_out():
    wild = np.where(np.arange(1200) == 700, 1e6, Y)
    with pytest.warns(RuntimeWarning, match="left out 1 wild row: 700"):
        assert bellwork.identify(inputs=U[:, 0], outputs=wild).rmse < 1e-3 * Y.std()
    with pytest.warns(RuntimeWarning, match="outside the model's range: 2"):
        result = bellwork.identify(inputs=U[:, 0], outputs=wild, ranges={"y": (-20, 20)})
    assert result.rmse < 1e-3 * Y.std()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"inputs": np.full(1200, 2.0)}, "undetermined.*'u' is constant"),
        ({"inputs": U[:, [0, 0]]}, "undetermined.*'u1', 'u2' are duplicates"),
        ({"inputs": np.sin(np.arange(1200) / 7)}, "undetermined.*one sine"),
        ({"inputs": U[:20, 0], "outputs": Y[:20]}, "undetermined.*too few rows"),
        ({"inputs": None, "dead_time": 3}, "only lags of its outputs"),
        ({"signs": ["u"]}, "only with states"),
        ({"input_lags": 40, "output_lags": 40}, "for those lags"),
        ({"design": "fir-16", "nonlinear": True}, "no arrays"),
    ],
)
def test_what_cannot_be_identified_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        bellwork.identify(**{"inputs": U[:, 0], "outputs": Y} | changes)


def test_the_dryer(data_dir, tmp_path, capsys):
    file, model, out = data_dir / "systems/daisy/dryer.dat", tmp_path / "m", tmp_path / "run.csv"
    columns = ["--input", "@1", "--output", "@2", "--rows", "0:500"]
    report = ["--report", str(tmp_path / "r.html")]
    assert main(["identify", str(file), *columns, "-o", str(model), "--json", *report]) == 0
    assert json.loads(capsys.readouterr().out)["stable"]
    assert main(["predict", str(model), str(file), "--rows", "500:", "-o", str(out)]) == 0
    error = np.loadtxt(out, skiprows=1) - np.loadtxt(file)[500:, 1]
    assert np.sqrt(np.mean(error[50:] ** 2)) <= 0.13
