"""Shallow pipelining, in which bursts wait in memory, against the model."""

from dataclasses import replace

import pytest
from amaranth.back import rtlil

from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import workout


@pytest.mark.parametrize(
    ("name", "fold", "lookahead"),
    [("bernstein-1d", 8, 0), ("bernstein-1d", 16, None), ("state-space-4x2", 24, 0)],
)
@pytest.mark.slow
def test_matches_the_model(name, fold, lookahead):
    design = replace(Design.load(name), pipelining="shallow", fold=fold, lookahead=lookahead)
    assert "_ring" in rtlil.convert(Core(design))
    check_core("icarus", Core(design), workout(design, length=6))
