"""Serve the virtual board on a pseudo-terminal, until Ctrl-C.

The first line printed is the port, which any program can open as it would a board's.
"""

import contextlib
import signal
import sys
from argparse import ArgumentParser, Namespace

from bellwork_hdl.errors import ToolError

from . import Outcome, options


def configure(parser: ArgumentParser) -> None:
    options.add_input(
        parser,
        "design",
        metavar="DESIGN",
        help="a shipped name, a TOML file, or a model, which becomes the power-on state",
    )
    parser.add_argument(
        "--uart", action="store_true", help="simulate the UART bit by bit too (far slower)"
    )


def run(args: Namespace) -> Outcome:
    if sys.platform == "win32":
        raise ToolError("Windows has no pseudo-terminals; use --device virtual instead")

    from bellwork_hdl.link import BAUD
    from bellwork_sim.virtual import VirtualBoard
    from bellwork_sim.virtual.terminal import Terminal

    from ..models import load_design

    design, model = load_design(args.design)
    preset = model.preset if model else None
    board = VirtualBoard(design, preset=preset, host_baud=BAUD if args.uart else None)
    with Terminal(board) as terminal, contextlib.suppress(KeyboardInterrupt):
        # A shell's background job ignores Ctrl-C, and is stopped by `kill` instead.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(terminal.port, flush=True)
        terminal.serve()
    return Outcome({"port": terminal.port, "clocks": board.clocks}, "stopped")
