import io
import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import bellwork
from bellwork.cli import main
from bellwork.models import Column, Model, Scale
from bellwork.tables import write_csv
from bellwork_hdl.registers import Preset

X = np.linspace(10, 30, 200)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module", params=["gaussian", "bernstein"])
def cubic(request):
    data = {"t": X}, {"=y": X**3}
    return bellwork.fit(*data, basis=request.param, size=16 - 12 * (request.param != "gaussian"))


def predict(capsys, *words, data="data.csv", status=0):
    assert main(["predict", "m.json", data, "-o", "out.csv", "--json", *words]) == status
    out, err = capsys.readouterr()
    return (json.loads(out), np.loadtxt("out.csv", skiprows=1, ndmin=1), err) if out else err


def test_values_and_derivatives_are_in_the_users_units(cubic, capsys, tmp_path):
    cubic.model.save("m.json")
    write_csv("data.csv", ["other", "T"], -X, X)
    for order, (truth, share) in enumerate([(X**3, 0.001), (3 * X**2, 0.01), (6 * X, 0.05)]):
        facts, values, _ = predict(capsys, "--order", str(order), "--rows", "20:180")
        assert values == pytest.approx(truth[20:180], abs=share * truth.max())
        assert (facts["rows"], facts["saturated"]) == (160, 0)
        exact = bellwork.predict(cubic.model, X[20:180], order=order, device="model")
        assert np.array_equal(values, exact)
    assert (tmp_path / "out.csv").read_text().startswith("'=y\n")


def test_inputs_outside_the_range_are_counted_and_held_at_its_ends(cubic, capsys):
    cubic.model.save("m.json")
    x = np.array([10, 9.9, -1e308, 30, 30.1, 50, 1e308])
    write_csv("data.csv", ["time"], x)
    facts, values, err = predict(capsys, "--column", "t=time")
    assert facts["out_of_range"] == facts["saturated"] == 5
    assert "rows outside the model's range: 5" in err
    assert values.tolist() == [values[0]] * 3 + [values[3]] * 4
    assert values[[0, 3]] == pytest.approx([10**3, 30**3], abs=100)
    with pytest.warns(bellwork.SaturationWarning, match="range: 5"):
        assert np.array_equal(bellwork.predict(cubic.model, x), values)


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("a,c\n1,2\n", [], "there is no column 'b'"),
        ("a,b\n1,2\n1,nan\n", [], "row 1"),
        ("a,b\n1,2\n", ["--order", "1"], "--order needs a map of one input"),
        ("a,b\n1,2\n", ["--column", "c=a"], "with NAME one of 'a', 'b', 'y'"),
        ("a,b\n1,2\n", ["--warmup", "-1"], "number of rows"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_whole(capsys, tmp_path, text, words, cause):
    ranges = {"a": (0, 3), "b": (0, 3)}, {"y": (0, 1)}
    bellwork.blank_map(*ranges, basis="bernstein", size=2).save("m.json")
    (tmp_path / "data.csv").write_text(text)
    (tmp_path / "out.csv").write_text("precious")
    assert cause in predict(capsys, *words, "--device", "model", status=2)
    assert (tmp_path / "out.csv").read_text() == "precious"


@dataclass(frozen=True, eq=False)
class Integrator(Model):
    """Gives the measured output during the warm-up, and from then on adds up its input."""

    kind = "integrator"
    predicts_on_device = False
    predicts_from = ("u",)
    warms_up_from = ("y",)

    def predictor(self, device, order, warmup):
        last = None

        def run(rows):
            nonlocal last
            values = rows["y"] if last is None else last + np.cumsum(rows["u"])
            last = values[-1]
            return values[:, None], np.zeros(len(values), bool)

        return run

    def tracker(self, device):
        raise NotImplementedError


def test_a_free_run_reads_measured_outputs_in_the_warm_up_alone(capsys, tmp_path, monkeypatch):
    u, y = (Column(name, Scale(0, 1, 0, 1)) for name in "uy")
    model = Integrator(bellwork.Design.load("gaussian-1d"), Preset(), (u,), (y,))
    monkeypatch.setattr("bellwork.load_model", lambda _: model)
    expected = [20, 30, 40, 41, 42, 43]

    (tmp_path / "data.csv").write_text("u,y\n1,10\n1,20\n1,30\n1,40\n1,\n1,nan\n1,lost\n")
    assert predict(capsys, "--warmup", "3", "--rows", "1:")[1].tolist() == expected
    facts, values, _ = predict(capsys, "--rows", "1:3")
    assert (facts["device"], values.tolist()) == ("host", [20, 30])
    assert "row 4" in predict(capsys, "--warmup", "4", "--rows", "1:", status=2)

    text = b"u,y\n1,20\n1,30\n1,40\n1,0\n1,0\n1,0\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text), 8)))
    assert predict(capsys, "--warmup", "3", data="-")[1].tolist() == expected

    assert bellwork.predict(model, {"u": [1] * 6, "y": [20, 30, 40]}, warmup=3).tolist() == expected
    with pytest.raises(bellwork.InputError, match="differ in length"):
        bellwork.predict(model, {"u": [1] * 6, "y": [20]}, warmup=3)


def test_every_name_of_the_api_is_there():
    for name in bellwork.__all__:
        assert getattr(bellwork, name).__name__.rpartition(".")[2] == name
