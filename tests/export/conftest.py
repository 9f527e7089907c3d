import json
from dataclasses import replace

import numpy as np
import pytest

from bellwork.cli import main
from bellwork.models.kinds.static import StaticMap
from bellwork_hdl.design import Design


@pytest.fixture
def make_model(tmp_path):
    """Saves a small curve with random weights, of a 12-bit input."""

    def make(x="counts", y="celsius"):
        design = Design.from_dict({"basis": {"kind": "gaussian", "size": 8}, "fold": 2})
        model = StaticMap.blank(design, 8, {x: (300, 3800)}, {y: (-20, 100)})
        values = np.random.default_rng(0).uniform(-0.3, 0.3, design.weight_addresses.shape)
        weights = design.formats.weight.encode(values)
        model = replace(model, preset=replace(model.preset, weights=weights))
        model.save(tmp_path / "curve.json")
        return model, tmp_path / "curve.json"

    return make


@pytest.fixture
def export(tmp_path, capsys):
    """Runs the command, and returns its facts."""

    def run(design, *options):
        assert main(["export", str(design), *options, "-o", str(tmp_path / "out"), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run
