from dataclasses import replace

import numpy as np
import pytest

from bellwork.models.static import MapRanges, StaticMap
from bellwork_hdl.design import Design


@pytest.fixture(scope="session")
def curve():
    """Makes a small model with random weights, of a 12-bit input."""

    def make(x="counts"):
        basis = {"kind": "gaussian", "size": 8, "derivatives": False}
        design = Design.from_dict({"basis": basis, "fold": 2})
        model = StaticMap.blank(design, 8, MapRanges({x: (300, 3800)}, {"celsius": (-20, 100)}))
        values = np.random.default_rng(0).uniform(-0.3, 0.3, design.weight_addresses.shape)
        return replace(
            model, preset=replace(model.preset, weights=design.formats.weight.encode(values))
        )

    return make
