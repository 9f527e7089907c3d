"""`fit`, on the virtual board unless a test is about the model."""

import json

import numpy as np
import pytest
from benchmarks import curves

import bellwork
from bellwork.cli import main
from bellwork.estimate.maps.form import MapForm
from bellwork.estimate.maps.nlms import plan_nlms
from bellwork.estimate.maps.task import Task
from bellwork.models.rows import rms
from bellwork.models.static import MapRanges
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design

pytestmark = pytest.mark.filterwarnings("ignore::bellwork.SaturationWarning")

GRID = np.linspace(0, 1, 201)


def sine(x):
    return np.sin(2 * np.pi * x)


def noisy(function, rows, noise):
    rng = np.random.default_rng(0)
    x = np.r_[0, 1, rng.random(rows - 2)]
    y = function(x)
    return x, y + rng.normal(size=y.shape) * noise


def error_of(fit, function):
    return rms(bellwork.predict(fit.model, GRID) - function(GRID), axis=0)


def run_fit(tmp_path, capsys, x, y, *options):
    np.savetxt(tmp_path / "data.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")
    command = ["fit", str(tmp_path / "data.csv"), "--x", "x", "--y", "y", *options]
    status = main([*command, "-o", str(tmp_path / "model.json"), "--json"])
    return status, *capsys.readouterr()


def test_hahn1_is_fitted_as_well_as_by_its_own_formula(data_dir, tmp_path, capsys):
    data, model = data_dir / "curves/nist/Hahn1.dat", tmp_path / "model.json"
    assert main(["fit", str(data), "--x", "@2", "--y", "@1", "-o", str(model), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["device"], facts["rows"], facts["saturated"]) == ("virtual", 236, 0)
    assert facts["rmse"] <= 0.085
    saved = bellwork.load_model(model)
    assert saved.design == Design.load("gaussian-1d")
    y, x = bellwork.read_table(data, ["@1", "@2"]).matrix(["@1", "@2"]).T
    assert rms(bellwork.predict(saved, x) - y) == pytest.approx(facts["rmse"])


def test_a_narrow_peak_is_kept(data_dir):
    y, x = curves.columns(data_dir, "nist/Eckerle4.dat", "@1", "@2")
    assert bellwork.fit(x, y).rmse <= 0.01


def test_noisy_data_is_smoothed_as_well_as_by_a_spline(data_dir):
    x, y = curves.columns(data_dir, "mcycle.csv", "times", "accel")
    ours = curves.cross_validated(curves.bellwork_smoother(), x, y, 10)
    assert ours <= 1.03 * curves.cross_validated(curves.spline_smoother, x, y, 10)


def test_a_noisy_sine_is_recovered():
    assert curves.noisy_sine_error(curves.bellwork_smoother(), draws=9) <= 0.075


def test_noise_is_not_interpolated_where_that_scores_well_by_chance():
    rng = np.random.default_rng(8)
    x = rng.uniform(0, 1, 40)
    assert bellwork.fit(x, sine(x) + rng.normal(0, 0.15, 40)).rmse > 0.1


def test_the_penalty_does_the_smoothing():
    data = noisy(sine, 40, 0.15)
    smoothed, rough = (bellwork.fit(*data, size=32, smooth=s, passes=1000) for s in ("auto", 0))
    assert error_of(smoothed, sine) <= 0.6 * error_of(rough, sine)


@pytest.mark.parametrize("name", curves.SMOOTH_MAPS)
@pytest.mark.slow
def test_derivatives_of_a_clean_curve(name):
    first, second = curves.derivative_errors(name)
    assert first <= 0.01 and second <= 0.05


@pytest.mark.parametrize(
    ("basis", "size", "smooth_at"),
    [("gaussian", 16, "data"), ("gaussian", 16, "range"), ("bernstein", 8, "range")],
)
def test_lambda_is_bishops(basis, size, smooth_at):
    """The map learned is the minimum of his (2), written out here with polynomials."""
    (x, y), smooth = noisy(sine, 300, 0.1), 3e-4
    fit = bellwork.fit(x, y, basis=basis, size=size, smooth=smooth, smooth_at=smooth_at)
    terms = [np.polynomial.Legendre.basis(n, domain=[0, 1]) for n in range(8)]
    at = x if smooth_at == "data" else GRID
    values = np.column_stack([term(x) for term in terms])
    curvatures = np.column_stack([term.deriv(2)(at) for term in terms])

    def distance(smooth):
        normal = values.T @ values / len(x) + smooth * curvatures.T @ curvatures / len(at)
        exact = values @ np.linalg.solve(normal, values.T @ y / len(x))
        return rms(bellwork.predict(fit.model, x) - exact)

    assert distance(smooth) < 0.01 < min(distance(smooth * 1.3), distance(smooth / 1.3))


@pytest.mark.parametrize(
    ("basis", "size"), [("gaussian", None), ("gaussian", 16), ("bernstein", 8)]
)
@pytest.mark.slow
def test_an_enormous_penalty_leaves_a_straight_line(basis, size):
    x, y = noisy(sine, 60, 0.1)
    fit = bellwork.fit(x, y, basis=basis, size=size, smooth=1e9)
    assert fit.saturation.total == 0
    assert error_of(fit, np.polynomial.Polynomial.fit(x, y, 1)) < 0.03


def test_a_gap_is_bridged():
    x = np.r_[np.linspace(0, 0.2, 100), np.linspace(0.8, 1, 100)]
    y = (x - 0.5) ** 2 + np.random.default_rng(0).normal(0, 0.003, len(x))
    assert error_of(bellwork.fit(x, y), lambda x: (x - 0.5) ** 2) < 0.01


@pytest.mark.slow
def test_a_fine_map_gets_a_larger_design():
    fit = bellwork.fit(*noisy(lambda x: sine(35 * x), 2000, 0.05), passes=50)
    assert fit.model.size > 64 and fit.rmse < 0.055


@pytest.mark.slow
def test_many_rows_average_the_noise_out():
    assert error_of(bellwork.fit(*noisy(sine, 100_000, 0.5), passes=4), sine) < 0.012


def test_a_noisy_output_is_smoothed_beside_a_clean_one():
    def both(x):
        return np.c_[sine(x), x]

    fit = bellwork.fit(*noisy(both, 300, np.array([0.001, 0.2])), passes=500)
    assert fit.smooth_by_output[1] > 1000 * fit.smooth_by_output[0]
    assert (error_of(fit, both) < [0.001, 0.03]).all()


def test_a_surface_is_learned():
    def surface(x):
        return np.sin(4 * x[:, 0]) * np.cos(3 * x[:, 1])

    rng = np.random.default_rng(0)
    x, at = rng.random((500, 2)), rng.uniform(0.05, 0.95, (300, 2))
    fit = bellwork.fit(x, surface(x) + rng.normal(0, 0.05, len(x)), size=10, passes=100)
    assert fit.model.design == Design.load("gaussian-2d")
    assert rms(bellwork.predict(fit.model, at) - surface(at)) < 0.02


def test_early_stopping_keeps_the_weights_that_did_best():
    data = noisy(sine, 60, 0.2)
    stopped, long = (
        bellwork.fit(*data, size=32, smooth=0, early_stop=share) for share in (0.25, 0)
    )
    errors = stopped.learning_curve.errors[:, 0]
    assert stopped.held_out == 15
    assert stopped.held_out_rmse == errors.min() < errors[-1]
    assert error_of(stopped, sine) < error_of(long, sine)


@pytest.mark.parametrize("basis", ["gaussian", "bernstein"])
def test_the_board_and_the_model_learn_the_same_bits(basis):
    virtual, model = (
        bellwork.fit(*noisy(sine, 40, 0.1), basis=basis, passes=30, device=device).model
        for device in ("virtual", "model")
    )
    assert virtual.preset.weights.any()
    assert np.array_equal(virtual.preset.weights, model.preset.weights)


def test_a_device_is_given_only_the_data_and_curvature_rows():
    x, y = noisy(sine, 50, 0.1)
    rows, ranges = {"x": x, "y": y}, ({"x": (0, 1)}, {"y": (-2, 2)})
    [run] = plan_nlms(Task(rows, np.arange(50), MapForm(MapRanges(*ranges)))).runs
    assert run.start.preset.weights is None
    data = {row.tobytes() for row in run.start.samples(rows, learn=True)[0]}
    for stage in run.stages:
        curvature = stage.record["order"][:, 0] == 2
        assert not stage.record["target"][curvature].any()
        assert {row.tobytes() for row in stage.record[~curvature]} <= data


def test_a_design_without_derivatives_fits_unsmoothed():
    design, data = Design(Gaussian(size=16, derivatives=False)), noisy(sine, 100, 0.01)
    fit = bellwork.fit(*data, design=design, device="model", passes=40)
    assert fit.smooth == 0 and fit.rmse < 0.03
    with pytest.raises(bellwork.InputError, match="no curvature penalty"):
        bellwork.fit(*data, design=design, smooth=1e-3)


def test_rows_outside_a_given_range_are_counted_and_not_learned():
    fit = bellwork.fit(GRID, np.where(GRID < 0.751, GRID, 0), ranges={"x": (0, 0.75)}, passes=100)
    assert fit.saturation.out_of_range == 50 and fit.rmse < 0.001


def test_the_report_spells_out_settings_that_repeat_the_fit(tmp_path, capsys):
    data, page = noisy(sine, 40, 0.1), tmp_path / "report.html"
    facts = json.loads(run_fit(tmp_path, capsys, *data, "--report", str(page))[1])
    first = (tmp_path / "model.json").read_bytes()
    spelt = " ".join(f"--{key} {facts[key]}" for key in ("size", "smooth", "passes"))
    assert spelt in page.read_text()
    run_fit(tmp_path, capsys, *data, *spelt.split())
    assert (tmp_path / "model.json").read_bytes() == first


def test_a_penalty_too_stiff_to_learn_is_named(tmp_path, capsys):
    status, _, err = run_fit(tmp_path, capsys, *noisy(sine, 60, 0.1), "--size=128", "--smooth=10")
    assert status == 0 and "lower --size" in err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--smooth=-1", "smooth must be"),
        ("--passes=0", "passes"),
        ("--early-stop=1", "held out"),
        ("--size=5000", "size"),
        ("--range=x=5:6", "at least 2 rows"),
        ("--design=gaussian-2d", "takes 2 input"),
    ],
)
def test_bad_options_are_refused_and_the_old_model_stays(tmp_path, capsys, options, cause):
    (tmp_path / "model.json").write_text("old")
    status, _, err = run_fit(tmp_path, capsys, *noisy(sine, 20, 0.1), options)
    assert status == 2 and cause in err
    assert (tmp_path / "model.json").read_text() == "old"
