"""Whole cores after synthesis, DSP and RAM cells included, against the model."""

from dataclasses import replace

import numpy as np
import pytest

from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.families import FAMILIES
from bellwork_hdl.registers import Preset
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.netlist import synthesised
from bellwork_sim.testing.script import Script, stimuli


@pytest.mark.parametrize(
    ("family", "pipelining", "fold", "cells"),
    [
        ("ice40", "shallow", 8, ["SB_MAC16", "SB_RAM40_4K"]),
        ("ecp5", "standard", 4, ["MULT18X18D", "DP16KD", "TRELLIS_DPR16X4"]),
    ],
)
@pytest.mark.slow
def test_netlist_matches_the_model(family, pipelining, fold, cells):
    rng = np.random.default_rng(0)
    design = replace(Design.load("gaussian-1d"), fold=fold, pipelining=pipelining)
    preset = Preset(weights=rng.integers(-(1 << 24), 1 << 24, design.weight_addresses.shape))
    netlist = synthesised(Core(design, FAMILIES[family], preset), family)
    assert all(f"  {cell} #(" in netlist[netlist.index("module top(") :] for cell in cells)

    script = Script(design, preset)
    for _, samples in stimuli(design, 12, rng):
        script.stream(samples, gaps=0.2, stalls=0.2)
    script.set("flush", 1)
    script.check_state()
    check_core("icarus", netlist, script)
