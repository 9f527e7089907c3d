"""`bellwork build` and `doctor`. One small design is really routed and packed."""

import json
import math
from dataclasses import replace
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth_boards.arty_a7 import ArtyA7_35Platform
from amaranth_boards.fomu_pvt import FomuPVTPlatform

import bellwork
from bellwork import Design, InputError, ToolError
from bellwork.cli import main
from bellwork_hdl.boards import BOARDS, flow, platform_of
from bellwork_hdl.boards.chips import Chip, chip_of
from bellwork_hdl.boards.fitting import Fitter
from bellwork_hdl.boards.flow import Resources
from bellwork_hdl.boards.target import Target
from bellwork_hdl.boards.top import Contents
from bellwork_hdl.link import BAUD, LinkOptions
from bellwork_hdl.registers import Preset

TINY = """
data_width = 8
weight_width = 14
[basis]
kind = "bernstein"
degree = 1
derivatives = false
"""
ICE40_PREAMBLE = bytes.fromhex("7EAA997E")


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return tmp_path / "tiny.toml"


@pytest.fixture
def routing(monkeypatch, tmp_path):
    """Replaces nextpnr's routing with reports of the limits and the log given."""

    def stand_in(limits_mhz, log=""):
        limits = iter(limits_mhz)
        (tmp_path / "log").write_text(log)

        def route(chip, rtlil, pins, mhz, seed):
            clocks = {"core": flow.Timing(mhz, next(limits))}
            return flow.Report(chip.capacity, chip.capacity, clocks, tmp_path / "log")

        monkeypatch.setattr(Chip, "route", route)

    return stand_in


def target_for(board):
    platform = platform_of(board)
    return Target(platform, chip_of(platform), BAUD)


@pytest.mark.slow
def test_a_bitstream_is_built_and_handed_to_the_loader(tiny, tmp_path, capsys, monkeypatch):
    command = ["build", str(tiny), "--board", "icebreaker", "-o", str(tmp_path / "out"), "--json"]
    assert main(command) == 0
    facts = json.loads(capsys.readouterr().out)
    bitstream = tmp_path / "out" / "bellwork.bin"
    assert facts["bitstream"] == str(bitstream)
    assert ICE40_PREAMBLE in bitstream.read_bytes()[:200]
    assert facts["timing_met"] is True
    assert facts["clock_mhz"] == 24
    assert facts["design"]["pipelining"] == "shallow"
    assert 1000 < facts["luts"] < 5280
    assert 1 <= facts["dsps"] <= 8
    assert "PASS at 24.00 MHz" in (tmp_path / "out" / "bellwork.log").read_text()

    loader = tmp_path / "loader"
    monkeypatch.setenv("OPENFPGALOADER", str(loader))
    assert main([*command, "--program"]) == 1
    assert "install the package openfpgaloader" in capsys.readouterr().err
    loader.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/arguments"\n')
    loader.chmod(0o755)
    bellwork.program(bitstream, "icebreaker")
    assert (tmp_path / "arguments").read_text() == f"--board ice40_generic {bitstream}\n"
    loader.write_text("#!/bin/sh\necho no cable; exit 1\n")
    with pytest.raises(ToolError, match="no cable"):
        bellwork.program(bitstream, "icebreaker")


def test_a_missed_clock_is_an_error_that_leaves_the_old_bitstream(tiny, tmp_path, routing):
    (tmp_path / "bellwork.bin").write_text("old")
    routing([23.9])
    with pytest.raises(ToolError, match=r"24 MHz clock reaches only 23\.9"):
        bellwork.build(tiny, "icebreaker", tmp_path, clock_mhz=24)
    assert (tmp_path / "bellwork.bin").read_text() == "old"


def test_a_clock_that_was_not_asked_for_is_lowered_until_it_is_met(tiny, routing):
    routing([70, 64])
    contents = Contents(Design.load(tiny), None, LinkOptions())
    mhz, _ = target_for("ulx3s-12f").route(contents, 75, 1, print, may_slow=True)
    assert mhz == 62.5


@pytest.mark.parametrize(
    ("line", "is_real"),
    [
        ("0.00 -0.06 Source queue_LC.I0", True),
        ("-0.16 -0.01 Source table.0.0.ADB10", True),
        ("-0.16  1.07 Source table.0.0.ADB10", False),
    ],
)
def test_hold_violations_are_errors(tiny, routing, line, is_real):
    routing([80], f"Info:       hold {line}\n")
    contents, target = Contents(Design.load(tiny), None, LinkOptions()), target_for("ulx3s-12f")
    if is_real:
        with pytest.raises(ToolError, match="hold time"):
            target.route(contents, 75, 1, print, may_slow=True)
    else:
        assert target.route(contents, 75, 1, print, may_slow=True)[0] == 75


@pytest.mark.parametrize(("board", "mhz"), [("icebreaker", 25), ("tang-nano-9k", 54)])
def test_untimed_multipliers_limit_the_clock(tiny, tmp_path, board, mhz):
    with pytest.raises(InputError, match="does not time"):
        bellwork.build(tiny, board, tmp_path, clock_mhz=mhz)


@pytest.mark.slow
def test_a_design_too_large_is_refused_with_a_size_that_fits(tmp_path):
    design = Design.from_dict({"basis": {"kind": "gaussian", "size": 4096, "derivatives": False}})
    with pytest.raises(InputError, match=r"RAM blocks, and 30 can .* fits with size = \d+\.$"):
        bellwork.build(design, "icebreaker", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def small_chip(monkeypatch):
    """Stands in for the tools: guards take 500 LUTs, and each step of folding saves 100."""

    def with_sizes(luts, most_placed=math.inf):
        def size(contents):
            design = contents.design
            return luts + 500 * design.guarded - 100 * min(design.fold, 4)

        def route(target, contents, mhz, *_, **__):
            if size(contents) > most_placed:
                raise ToolError("ERROR: Unable to find legal placement for all cells")
            raise Placed(contents.design)

        def count(chip, contents, _):
            return SimpleNamespace(used=Resources(size(contents), 0, 0, 0))

        monkeypatch.setattr(Target, "sources", lambda _, contents, mhz: (Sources(contents), ""))
        monkeypatch.setattr(Fitter, "_least", lambda *_: Resources(0, 0, 0, 0))
        monkeypatch.setattr(Chip, "capacity", Resources(5000, 5000, 99, 30))
        monkeypatch.setattr(Chip, "count", count)
        monkeypatch.setattr(Target, "route", route)

    class Sources:
        def __init__(self, contents):
            self.design, self._key = contents.design, (contents.design, contents.link)

        def __hash__(self):
            return hash(self._key)

        def __eq__(self, other):
            return self._key == other._key

    return with_sizes


class Placed(Exception):
    pass


def placed(source, folder, **options):
    with pytest.raises(Placed) as reached:
        bellwork.build(source, "icebreaker", folder, **options)
    return reached.value.args[0]


def test_open_guards_go_before_rate_and_closed_ones_after(small_chip, tmp_path):
    small_chip(4700)
    blank = bellwork.blank_map({"x": (0, 1)}, {"y": (0, 1)}, basis="bernstein", size=4)
    bare, fitted = placed(blank, tmp_path), placed(blank.with_codes(hold=9), tmp_path)
    assert (bare.guards, bare.fold) == (False, 1) and fitted.guards and fitted.fold > 1
    assert placed(blank.with_codes(hold=9), tmp_path, guards=False) == bare


def test_a_design_that_cannot_be_placed_is_fitted_again(small_chip, tmp_path):
    small_chip(4700, most_placed=4550)
    assert placed(replace(Design.load("bernstein-1d"), guards=False), tmp_path).fold > 1


def test_a_model_is_the_power_on_state(tmp_path, monkeypatch):
    blank = bellwork.blank_map({"x": (0, 1)}, {"y": (0, 1)}, size=8)
    weights = np.full(blank.design.weight_addresses.shape, 1234)
    replace(blank, preset=Preset(blank.preset.settings, weights)).save(tmp_path / "model.json")

    class Reached(Exception):
        pass

    def stop(target, contents, mhz):
        raise Reached(contents)

    monkeypatch.setattr(Target, "sources", stop)
    with pytest.raises(Reached) as reached:
        bellwork.build(tmp_path / "model.json", "ulx3s-12f", tmp_path)
    preset = reached.value.args[0].preset
    assert (preset.weights == weights).all()
    assert preset.settings == blank.preset.settings


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.slow
def test_every_board_has_its_pll_and_its_pins(tiny, board):
    target = target_for(board)
    design = target.adapt(Design.load(tiny))
    mhz = target.clock_mhz(design, None)
    rtlil, pins = target.sources(Contents(design, None, LinkOptions()), mhz)
    block = {"ecp5": "EHXPLLL", "ice40": "SB_PLL40_PAD", "gowin": "rPLL"}[target.chip.family]
    assert f"cell \\{block} " in rtlil
    assert all(f"uart_0__{pin}__io" in text for pin in ("rx", "tx") for text in (rtlil, pins))
    assert ("to_core" in rtlil) == (target.chip.family == "ecp5")


def test_other_platforms_use_their_own_tools(tiny, tmp_path, monkeypatch):
    vivado = tmp_path / "vivado"
    monkeypatch.setenv("BELLWORK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("VIVADO", str(vivado))
    with pytest.raises(ToolError, match="needs vivado"):
        bellwork.build(tiny, ArtyA7_35Platform(), tmp_path)
    vivado.write_text("#!/bin/sh\ncp top.v top.bit\n")
    vivado.chmod(0o755)
    result = bellwork.build(tiny, ArtyA7_35Platform(), tmp_path)
    assert "module top(" in result.bitstream.read_text()
    assert (result.clock_mhz, result.timing_met) == (100, None)


def test_bad_boards_are_named(tiny, tmp_path):
    with pytest.raises(InputError, match="lacks a UART"):
        bellwork.build(tiny, FomuPVTPlatform(), tmp_path)
    with pytest.raises(InputError, match="there are icebreaker"):
        bellwork.build(tiny, "icebraker", tmp_path)


def test_doctor_finds_every_extra_of_a_full_install(capsys):
    assert main(["doctor", "--json"]) == 0
    tools = {tool["name"]: tool["found"] for tool in json.loads(capsys.readouterr().out)["tools"]}
    extras = metadata.metadata("bellwork").get_all("Provides-Extra")
    assert all(tools[f"the '{extra}' extra"] for extra in extras)


def test_doctor_says_how_to_get_what_is_missing(capsys, monkeypatch):
    requirements = ["numpy>=2", "pytest>=8; extra == 'test'", "no-such-one; extra == 'plot'"]
    monkeypatch.setattr(metadata, "requires", lambda _: requirements)
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert main(["doctor", "--json"]) == 0
    tools = {tool["name"]: tool for tool in json.loads(capsys.readouterr().out)["tools"]}
    assert tools["the 'test' extra"]["found"] == f"pytest {pytest.__version__}"
    assert tools["a C++ compiler"]["found"] is None
    assert main(["doctor"]) == 0
    assert "pip install '.[plot]'" in capsys.readouterr().out
