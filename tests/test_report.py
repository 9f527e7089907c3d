import base64
import json
import re
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import signal

import bellwork
from bellwork.cli import main
from bellwork.models import Learned
from bellwork.models.rows import as_rows
from bellwork.report import Page
from bellwork.report.maps import fit_and_residuals
from bellwork.report.trace import HEAD_ROWS, SAMPLE_ROWS, Trace
from bellwork.tables import write_csv

AWKWARD = r"<script>alert(1)</script> $\frac{$ 温度"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": ""} | dict(attributes))

    def handle_data(self, text):
        if self.elements:
            self.elements[-1]["text"] += text.strip()

    def all(self, tag, key="text"):
        return [element[key] for element in self.elements if element["tag"] == tag]

    def pictures(self):
        prefix = "data:image/svg+xml;base64,"
        return [base64.b64decode(src.removeprefix(prefix)) for src in self.all("img", "src")]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_page_of_a_pass_is_whole_and_its_command_repeats_it(tmp_path, capsys):
    x = np.random.default_rng(0).uniform(0, 1, 500)
    write_csv("my data.csv", ["x", AWKWARD], x, np.sin(6 * x))
    words = ["my data.csv", "--x", "x", "--y", AWKWARD, "--range", "x=0:0.9", "-o", "out.csv"]
    assert main(["track", *words, "--report", "page.html", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Parsed(html)

    assert page.all("h2") == [
        "Predictions",
        "Learning curve",
        "Fit at the end of the pass",
        "Residuals",
        "Gateware against float",
        "Saturation",
        "Settings",
    ]
    assert not page.all("script") and not re.search("https?:", html)
    assert AWKWARD in page.all("td")
    assert f"Rows outside the model's range: {np.sum(x > 0.9)}" in page.all("p")
    assert len(page.pictures()) == 5
    for picture in page.pictures():
        assert ElementTree.fromstring(picture).tag.endswith("svg")
        assert b"mathdefault" not in picture
    gateware, exact = map(float, page.all("td")[1:3])
    assert gateware == pytest.approx(facts["rmse"], rel=1e-4)
    assert exact == pytest.approx(gateware, rel=0.01) and exact != gateware

    command = shlex.split(page.all("pre")[0])
    assert {"--size", "--step"} < {*command}
    first = (tmp_path / "out.csv").read_bytes()
    assert main([word for word in command[1:] if word not in ("--report", "page.html")]) == 0
    assert (tmp_path / "out.csv").read_bytes() == first


def test_a_plants_parameters_are_written_and_drawn(tmp_path):
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    y = signal.lfilter([0, 0.2], [1, -0.8], u)
    bellwork.identify(states=y, inputs=u, dt=0.1, device="model").model.save("plant.json")
    write_csv("data.csv", ["u", "later"], u, y)
    words = ["--from", "plant.json", "--column", "x=later", "--device", "model", "-o", "out.csv"]
    assert main(["track", "data.csv", *words, "--report", "page.html"]) == 0
    out = np.genfromtxt("out.csv", delimiter=",", names=True)
    assert out["A_1_1"] == pytest.approx(np.full(300, np.log(0.8) / 0.1), rel=0.01)
    assert "Parameters" in Parsed((tmp_path / "page.html").read_text(encoding="utf-8")).all("h2")


@pytest.mark.parametrize(("inputs", "caption"), [(2, "Dots mark"), (3, "along each input")])
def test_maps_of_several_inputs_are_drawn(inputs, caption):
    x = np.random.default_rng(0).uniform(0, 1, (100, inputs))
    tracked = bellwork.track(x, x.sum(axis=1), basis="bernstein", size=2, step=1, device="model")
    page = Page("")
    fit_and_residuals(page, tracked.model, as_rows(x, x.sum(axis=1))[0])
    assert caption in Parsed(page.html()).all("figcaption")[0]


@pytest.mark.parametrize("rows", ["1,1\n", "9,1e300\n", "1,0\n1,0\n"], ids=["one", "none", "exact"])
def test_a_pass_with_next_to_nothing_in_it_still_has_a_page(tmp_path, rows):
    (tmp_path / "data.csv").write_text("x,y\n" + rows)
    words = ["--x", "x", "--y", "y", "--range", "x=0:2", "--range", "y=-2:2", "-o", "out.csv"]
    assert main(["track", "data.csv", *words, "--report", "page.html"]) == 0
    assert "Settings" in Parsed((tmp_path / "page.html").read_text(encoding="utf-8")).all("h2")


def test_a_trace_stays_small_and_even_however_long_the_pass():
    trace, count = Trace(["y"]), 200_000
    for rows in np.array_split(np.arange(count, dtype=float), 37):
        target = np.where(rows < 102_400, 3.0, 1.0)[:, None]
        trace.add({"x": rows}, Learned(0 * target, target, rows == 5, rows >= 0))
    assert np.array_equal(trace.head("data")["x"], np.arange(HEAD_ROWS))
    assert np.array_equal(trace.sample("data")["x"], trace.sample_rows)
    quarters, _ = np.histogram(trace.sample_rows, 4, (0, count))
    assert quarters == pytest.approx(SAMPLE_ROWS / 4, rel=0.1)
    middles, errors = trace.rms_errors()
    assert errors["y"] == pytest.approx(np.where(middles < 102_400, 3, 1))
