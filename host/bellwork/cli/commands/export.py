"""Write a design or a model as one Verilog file, with its C header and register map."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

import bellwork
from bellwork_hdl.errors import InputError

from .. import options
from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    options.add_input(
        parser,
        "design",
        metavar="DESIGN",
        help="a shipped design's name, a TOML file, or a model, which becomes the power-on state",
    )
    options.add_output(parser, metavar="DIR", folder=True, help="the folder for the three files")
    add = parser.add_argument
    add("--name", help="of the module and its files (default: bellwork_ and the design's)")
    add(
        "--family",
        choices=["ecp5", "ice40", "gowin"],
        help="use this family's primitives (default: portable Verilog)",
    )
    add("--multipliers", type=int, metavar="N", help="fold the core until it needs no more")
    add("--plain", action="store_true", help="valid/ready ports and no bus, in place of AXI")
    add("--predict-only", action="store_true", help="for inference: leave the learner out")
    add(
        "--no-snapshots",
        dest="snapshots",
        action="store_false",
        help="save the memories that let the weights be read consistently while samples flow",
    )
    add("--step", type=options.finite, metavar="MU", help="the normalised step after a reset")
    options.add_forget(parser)
    options.add_guards(parser)
    add(
        "--port",
        type=_port,
        action="append",
        default=[],
        metavar="COL=CODES[:PER_CODE[:AT_ZERO]]",
        help="the codes on a column's ports, such as adc=u12, or celsius=s16:0.01 for hundredths; "
        "repeat it for each column (default: the core's own codes)",
    )


def run(args: Namespace) -> Answer:
    if len(ports := dict(args.port)) < len(set(args.port)):
        raise InputError("--port is given twice for one column")
    names = "name", "family", "multipliers", "plain", "predict_only", "snapshots"
    settings = options.given(args, *names, "step", "forget", "guards")
    done = bellwork.export(args.design, args.out, ports=ports, **settings)
    top = done.component
    timing = top.core.schedule
    facts = {
        "verilog": done.verilog,
        "header": done.header,
        "manual": done.manual,
        "top": done.top,
        "clock": top.CLOCK,
        "reset": top.RESET,
        "clocks_per_sample": timing.clocks_per_sample,
        "latency_clocks": timing.latency_clocks,
        "multipliers": timing.multipliers,
    }
    summary = "\n".join(f"{key.replace('_', ' '):<18} {value}" for key, value in facts.items())
    return Answer(facts | _details(top), summary)


def _details(top: Any) -> dict[str, Any]:
    """What the manual says, for a script."""
    core, registers, on_axi = top.core, top.core.design.registers, hasattr(top, "addresses")

    def ports(stream: str) -> dict[str, Any]:
        return {
            port.name: {"width": port.format.width, "signed": port.format.signed}
            | ({"bit": getattr(top, f"{stream}_beat")[port.name].offset} if on_axi else {})
            | ({"column": port.column, **port.units._asdict()} if port.units else {})
            for port in getattr(top.pinout, stream)
        }

    details = {
        "reset_level": top.RESET_LEVEL,
        "sample": ports("sample"),
        "result": ports("result"),
        "pending_updates": core.schedule.lookahead,
        "design": core.design.resolved().to_dict(),
    }
    if on_axi:
        offsets = {r.name: top.addresses.byte(registers.address(r.name)) for r in registers}
        details |= {
            "registers": offsets,
            "weights_offset": top.addresses.weights,
            "snapshot_offset": top.addresses.snapshot if core.design.snapshots else None,
            "pause_clocks": core.pause_clocks,
        }
    return details


def _port(text: str) -> tuple[str, str]:
    column, equals, codes = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"expected COL=CODES, such as adc=u12, not {text}")
    return column, codes
