import json

import numpy as np
import pytest

import bellwork
from bellwork.cli import main
from bellwork.tables import write_csv

X = np.linspace(0, 1, 40)
QUICK = {"basis": "bernstein", "passes": 25, "device": "model"}


def test_the_design_written_meets_the_budget_and_a_narrower_one_does_not(tmp_path, capsys):
    y, budget = 50 * (X - 0.3) ** 2, 0.01
    write_csv(data := tmp_path / "data.csv", ["x", "y"], X[::5], y[::5])
    words = ["--x", "x", "--y", "y", "--basis", "bernstein", "--passes", "100", "--device", "model"]
    files = ["-o", str(tmp_path / "d.toml"), "--save", str(tmp_path / "m.json")]
    assert main(["study", str(data), "--budget", str(budget), *words, *files, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)

    design = bellwork.Design.load(tmp_path / "d.toml")
    assert design == bellwork.load_model(tmp_path / "m.json").design
    assert design.basis.degree == 2 and 8 < design.data_width < 14
    again = bellwork.fit(X[::5], y[::5], design=design, passes=100, device="model")
    assert again.rmse == facts["rmse"] <= budget
    cheaper = [tried for tried in facts["tried"] if tried["cost"] < facts["cost"]]
    assert all((tried["rmse"] or tried["least_rmse"]) > budget for tried in cheaper)
    assert design.data_width - 1 in [tried["data_width"] for tried in cheaper]


def test_a_budget_below_the_noise_is_refused_with_the_least_error_seen():
    x, y = np.repeat([0, 1], 2), [1, -1, 1, -1]
    with pytest.raises(bellwork.InputError, match=r"budget of 0.5; the least RMSE seen is 1$"):
        bellwork.study(x, y, 0.5, **QUICK)


@pytest.mark.parametrize(
    ("budget", "options", "cause"),
    [
        (0, {}, "above 0"),
        (np.nan, {}, "above 0"),
        (1, {"device": "a port"}, "virtual or model"),
        (1, {"design": "fir-16"}, "does not learn static maps"),
        (1, {"ranges": {"x": (5, 6)}}, "outside the ranges"),
    ],
)
def test_bad_input_is_named(budget, options, cause):
    with pytest.raises(bellwork.InputError, match=cause):
        bellwork.study(X, X, budget, **QUICK | options)
