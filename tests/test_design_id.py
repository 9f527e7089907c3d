"""A design's id stands for its bits."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from bellwork_hdl import formats
from bellwork_hdl.bases import BASES
from bellwork_hdl.datapath import close_loops
from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.pipeline import Delay
from bellwork_hdl.rules import RULES
from bellwork_sim.model import CoreModel
from bellwork_sim.testing.script import stimuli

TERMS = {"constant": True, "signs": 1, "arrays": 1, "filtering": True, "conditioning": "scale"}
PINNED = [
    ("nlms", {"kind": "gaussian"}, 0xB1EADF59, "1966e22b9aff"),
    ("nlms", {"kind": "bernstein", "degree": 3}, 0x84D4FC57, "0e6ca577ba03"),
    ("nlms", {"kind": "uneven", "units": 3}, 0x7FD18EDB, "1d88328c8530"),
    ("nlms", {"kind": "sigmoid", "units": 3}, 0x7E3D8114, "7c7ea80fab96"),
    ("backpropagation", {"kind": "network", "units": 3}, 0xCDB5EAB6, "347c51256a7d"),
    ("nlms", {"kind": "fir", "taps": 3, "scaling": True}, 0x68CEB7BF, "8a366eaefb9e"),
    ("nlms", {"kind": "arx", "taps": 1} | TERMS, 0xCCEF96DF, "e02eeacf25d6"),
    (
        "nlms",
        {"kind": "state-space", "states": 1, "differencing": True} | TERMS,
        0xA34C8E63,
        "a170c42c7c10",
    ),
    ("rls", {"kind": "fir", "taps": 3}, 0xD0043B92, "b512033738fb"),
    ("rls", {"kind": "gaussian", "size": 8}, 0x9955B7F8, "af23fa9f04ce"),
]


def bits(design):
    model, digest = CoreModel(design), hashlib.sha256()
    for _, samples in stimuli(design, 60, np.random.default_rng(0)):
        digest.update(model.process(samples).tobytes())
    return digest.hexdigest()[:12]


@pytest.fixture
def rescheduled():
    close_loops.cache_clear()
    yield
    close_loops.cache_clear()


@pytest.mark.parametrize(
    ("rule", "basis", "id_", "digest"), PINNED, ids=[f"{r}-{b['kind']}" for r, b, *_ in PINNED]
)
def test_changed_arithmetic_changes_the_id(rule, basis, id_, digest):
    design = Design.from_dict({"basis": basis, "rule": rule})
    if design.id == id_:
        assert bits(design) == digest, "raise the `revision` of the basis or rule that changed"
    assert (design.id, bits(design)) == (id_, digest), "pin the new id, with its bits"


def test_every_rule_is_pinned():
    assert {rule for rule, *_ in PINNED} == RULES.keys()
    assert {basis["kind"] for _, basis, *_ in PINNED} <= BASES.keys()


def test_the_id_follows_the_scheduler(monkeypatch, rescheduled):
    design = Design.load("gaussian-1d")
    before, resolved = (design.id, bits(design)), design.resolved()
    monkeypatch.setattr(Delay, "ADD", 18)
    close_loops.cache_clear()
    faster = Design.load("gaussian-1d")
    assert faster.schedule.lookahead < resolved.lookahead
    assert faster.id != before[0] and bits(faster) != before[1]
    assert (resolved.id, bits(resolved)) == before


def test_the_id_follows_the_formats_and_the_revisions(monkeypatch):
    design = Design.load("fir-16")
    ids = [design.id]
    for owner, name, value in (
        (type(design.basis), "revision", 99),
        (type(design.rule), "revision", 99),
        (formats.Formats, "sum_fraction", property(lambda _: 20)),
    ):
        monkeypatch.setattr(owner, name, value)
        ids.append(replace(design).id)
    assert len(set(ids)) == len(ids)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_designs())
def test_writing_out_the_look_ahead_changes_nothing(name):
    design = Design.load(name)
    assert design.resolved().id == design.id
    assert design.resolved().schedule.clocks_per_sample == design.schedule.clocks_per_sample
