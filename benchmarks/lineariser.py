"""The thermistor lineariser of examples/lineariser, from its CSV to a bitstream for the UP5K."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from amaranth.back import rtlil

from bellwork.exporting import drop_in
from bellwork_hdl.boards import flow

EXAMPLES = Path(__file__).parent.parent / "examples"
SITES = "ICESTORM_LC", "ICESTORM_DSP", "ICESTORM_RAM"
PORTS = {"counts": "u12", "celsius": "s16:0.01"}


def table() -> str:
    """Raises if the example needs more than half of the chip, or misses its clock."""
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(EXAMPLES, Path(scratch, "examples"))) / "lineariser"
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        make = ["make", "--always-make", f"BELLWORK={sys.executable} -m bellwork"]
        subprocess.run(
            make, cwd=folder, env=os.environ | {"PATH": path}, stdout=sys.stderr, check=True
        )
        sites = json.loads((folder / "build/report.json").read_text())["utilization"]
        used, whole = ([sites[name][key] for name in SITES] for key in ("used", "available"))
        if any(2 * part > total for part, total in zip(used, whole, strict=True)):
            raise RuntimeError(f"the lineariser takes {used} of {whole}: more than half")

        model = folder / "build/sensor.json"
        rows = [
            ("Half of a UP5K", "", *(total // 2 for total in whole)),
            ("The example, with its ADC and UART", "routed at 12 MHz", *used),
            ("Its core alone", "packed", *_packed(model, predict_only=True, ports=PORTS)),
            ("The same core, still learning", "packed", *_packed(model, ports=PORTS)),
            ("Learning, without `--port`", "packed", *_packed(model)),
        ]
    heading = [("", "Step", "Logic cells", "Multipliers", "RAM blocks"), ("---",) * 5]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in heading + rows)


def _packed(model: Path, **options: Any) -> tuple[int, int, int]:
    core = drop_in(model, family="ice40", plain=True, multipliers=1, **options)
    netlist = flow.synthesise(flow.ICE40, rtlil.convert(core, emit_src=False))
    chip = ["--up5k", "--package", "sg48", "--pack-only"]
    used = flow.place_and_route(flow.ICE40, netlist, chip, {}).used
    return used.luts, used.dsps, used.brams


if __name__ == "__main__":
    print(table())
