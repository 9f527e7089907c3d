"""The structure that is chosen, and the error that is called held out."""

import numpy as np
import pytest
from benchmarks import systems
from benchmarks.records import varied_records
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import bellwork
from bellwork.models.rows import rms

pytestmark = pytest.mark.filterwarnings("ignore::bellwork.IdentificationWarning")


@pytest.mark.parametrize("seed", [0, 1, 4, 5])
def test_a_linear_plant_gets_no_curves(seed):
    (u, y), _ = varied_records(seed)
    assert not bellwork.identify(inputs=u, outputs=y, nonlinear=True).model.curves


@pytest.mark.slow
@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_curves_are_taken_only_where_they_help(seed):
    assert systems.over_linear(seed) <= 1.02


@pytest.mark.slow
@pytest.mark.parametrize("cut", [0, 13, 30])
def test_the_tanks_do_not_hang_on_their_first_rows(data_dir, cut):
    assert systems.tanks_error(data_dir / "systems", cut) <= 0.45


@pytest.mark.slow
def test_two_heaters_run_free_as_well_as_by_arx(data_dir):
    assert (systems.heaters_errors(data_dir / "systems") <= [0.88, 1.48]).all()


@pytest.mark.slow
@pytest.mark.parametrize("coupling", [0, 0.3])
def test_outputs_are_coupled_only_on_evidence(coupling):
    rng, a = np.random.default_rng(0), np.array([[0.9, coupling], [-coupling, 0.7]])
    u, y = rng.normal(size=(500, 2)), np.zeros((500, 2))
    for t in range(499):
        y[t + 1] = a @ y[t] + u[t]
    y += rng.normal(0, 0.02, y.shape)
    result = bellwork.identify(inputs=u, outputs=y, output_lags=1, input_lags=1, dead_time=1)
    assert -result.model.polynomials()[0][1] == pytest.approx(a, abs=0.005)
    assert coupling or abs(result.model.polynomials()[0][1, 0, 1]) < 1e-6


def test_the_held_out_rows_choose_nothing():
    """Only they show the long lag, so a model that had seen them would do better on them."""
    rng = np.random.default_rng(0)
    u, late = rng.normal(size=1000), np.arange(1000) >= 810
    y = lfilter([0, 0.1], [1, -0.9], u) + rng.normal(0, 0.01, 1000)
    plain, changed = (y + size * late * np.roll(u, 3) for size in (0, 1))
    results = [
        bellwork.identify(inputs=u, outputs=each, keep_all=True) for each in (plain, changed)
    ]
    assert results[0].held_out.rmse == pytest.approx(0.01, rel=0.15)
    start = results[1].held_out_from
    assert results[1].held_out.rmse == pytest.approx(rms((changed - plain)[start:]), rel=0.005)


def test_nothing_is_held_out_if_the_rest_shows_nothing():
    u = (np.arange(300) > 260).astype(float)
    y = lfilter([0, 0.2], [1, -0.8], u) + np.random.default_rng(0).normal(0, 0.01, 300)
    result = bellwork.identify(inputs=u, outputs=y)
    assert result.held_out is None and "held out" not in bellwork.report.plant_summary(result)
