"""What `bellwork export` writes, in the hands of other tools, and what it refuses."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import bellwork
from bellwork.cli import main
from bellwork.exporting import drop_in
from bellwork_hdl.boards.tools import YOSYS
from bellwork_hdl.design import Design
from bellwork_hdl.export import Pinout
from bellwork_sim.testing import install

AWKWARD = 'a"b\\ */ /* `define X \n??/ | <b>°C 😀 {{ 1 }} \\'

DRIVER = r"""
#include <stddef.h>
#include <stdio.h>
#include "one.h"
#include "two.h"

static uint32_t window[ONE_WINDOW_BYTES / 4];

int main(void)
{
    int32_t weights[ONE_WEIGHT_COUNT];
    for (uint32_t i = 0; i < ONE_WINDOW_BYTES / 4; i++)
        window[i] = 4 * i;
    printf("%u ", (unsigned)one_read_snapshot(window, weights));
    printf("%u ", (unsigned)ONE_WORD(window, ONE_REG_SNAPSHOT));
    printf("%zu %zu %zu", sizeof(one_sample), offsetof(one_sample, target), sizeof(one_result));
    for (int i = 0; i < ONE_WEIGHT_COUNT; i++)
        printf(" %d", (int)weights[i]);
    printf("\n%.17g\n%s", ONE_X_AT_ZERO + 1000 * ONE_X_PER_CODE, ONE_X_COLUMN);
    return 0;
}
"""

BOTH = """
module both(input clk, output ready, output valid);
  one one(.aclk(clk), .aresetn(1'b1), .s_axis_tready(ready), .s_axis_tvalid(1'b0),
          .s_axi_awvalid(1'b0), .s_axi_wvalid(1'b0), .s_axi_arvalid(1'b0), .m_axis_tready(1'b1));
  two two(.clk(clk), .rst(1'b0), .i_valid(1'b1), .i_x(12'd2000), .o_ready(1'b1), .o_valid(valid));
endmodule

module bench;
  reg clk = 0;
  both both(clk, ready, valid);
  initial repeat (400) #1 clk = !clk;
  reg started = 0;
  always @(posedge clk) started <= started | ready;
  always @(posedge clk) if (started && valid) $display("%0d", both.two.o_prediction);
endmodule
"""


def tool(*command, cwd):
    path = os.pathsep.join([str(install.PREFIX / "bin"), os.environ["PATH"]])
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def pair(tmp_path_factory, curve):
    """An AXI core and a plain one, from a model with awkward names."""
    folder, model = tmp_path_factory.mktemp("pair"), curve(x=AWKWARD)
    ports = {AWKWARD: "u12", "celsius": "s16:0.01"}
    one = bellwork.export(model, folder, name="one", multipliers=4)
    bellwork.export(model, folder, name="two", plain=True, predict_only=True, ports=ports)
    return folder, model, one.component


def test_the_verilog_passes_lint_and_holds_no_paths(pair):
    folder, *_ = pair
    for name in "one.v", "two.v":
        tool("verilator", "--lint-only", "-Wall", name, cwd=folder)
        assert not re.search(r"\.py\b|\.cc\b|\w/\w+/", (folder / name).read_text())


def test_two_cores_share_a_systemverilog_design_and_start_without_a_reset(pair):
    folder, model, _ = pair
    (folder / "both.v").write_text(BOTH)
    tool("iverilog", "-g2012", "both.v", "one.v", "two.v", cwd=folder)
    [code] = set(tool("vvp", "a.out", cwd=folder).split())
    [expected] = bellwork.predict(model, [2000.0], device="model")
    assert int(code) / 100 == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
def test_yosys_synthesises_it_for_xilinx(pair):
    folder, _, one = pair
    script = "read_verilog one.v; synth_xilinx -family xc7 -flatten -top one; check -assert"
    YOSYS.run("-p", f"{script}; tee -o cells.json stat -json", folder=folder, log="yosys.log")
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    assert cells["DSP48E1"] == one.core.schedule.multipliers <= 4
    assert not [kind for kind in cells if kind.startswith(("$", "LD")) and kind != "$scopeinfo"]


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++"]], ids=["c", "c++"])
def test_the_header_compiles_and_tells_the_truth(pair, language):
    folder, model, one = pair
    (folder / "driver.c").write_text(DRIVER)
    tool("c++", *language, "-Wall", "-Wextra", "-pedantic", "-Werror", "driver.c", cwd=folder)
    numbers, value, name = tool("./a.out", cwd=folder).split("\n", 2)

    design, byte = one.core.design, one.addresses.byte
    copies = [byte(address - 2**18) for address in design.weight_addresses.ravel()]
    counter = byte(design.registers.address("snapshot_samples"))
    assert list(map(int, numbers.split())) == [counter, 1, 8, 2, 4, *copies]
    assert float(value) == pytest.approx(model.inputs[0].scale.decode(1000), rel=1e-14)
    assert name == AWKWARD


def test_the_manual_lists_every_register_and_keeps_names_as_text(pair):
    folder, _, one = pair
    page, design = (folder / "one.md").read_text(), one.core.design
    for register in design.registers:
        offset = one.addresses.byte(design.registers.address(register.name))
        assert f"| {offset:#06x} | `{register.name}` |" in page
    [row] = [line for line in page.splitlines() if line.startswith("| `s_axis_tdata[15:0]`")]
    assert json.loads(row.split("|")[4].strip(" `")) == AWKWARD
    shown = Design.from_dict(tomllib.loads(page.split("```toml")[1].strip("`\n")))
    assert (shown, shown.id) == (design.resolved(), design.id)


@pytest.mark.parametrize(
    ("basis", "ports"),
    [
        ({"kind": "fir", "taps": 2}, ["x"]),
        ({"kind": "gaussian", "size": 8}, ["x", "order"]),
        (
            {"kind": "state-space", "states": 1, "inputs": 1}
            | {"differencing": True, "filtering": True},
            ["x0", "x1", "restart"],
        ),
    ],
)
def test_a_core_that_only_predicts_has_just_the_ports_that_it_reads(basis, ports):
    pinout = Pinout.of(Design.from_dict({"basis": basis, "learns": False}))
    assert [port.name for port in pinout.sample] == ports


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--multipliers 0", "multipliers"),
        ("--step 5e-6", "would round to 0"),
        ("--name 9lives", "must start with a letter"),
        ("--step 2.5", "step must be between"),
        ("--port volts=u12", "no column 'volts'; it has 'counts', 'celsius'"),
        ("--port counts=12", "not a port's codes"),
        ("--port counts=u12:0", "not a port's codes"),
        ("--port counts=u12:nan", "not a port's codes"),
        ("--port counts=u12:1:2:3", "not a port's codes"),
        ("--port counts=u99", "width must be between"),
        ("--port counts=u12:1:1e6", "does not suit"),
        ("--port counts=u12:1e-300", "does not suit"),
        ("--port counts=u12 --port counts=u14", "twice"),
        ("--plain --predict-only --name module", "keyword"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, curve, capsys, options, cause):
    curve().save(tmp_path / "curve.json")
    assert main(["export", f"{tmp_path}/curve.json", *options.split(), "-o", f"{tmp_path}/o"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path(tmp_path, "o").exists()


def test_weights_that_could_never_be_set_are_refused():
    with pytest.raises(bellwork.InputError, match="stay zero"):
        drop_in("gaussian-1d", plain=True, predict_only=True)
