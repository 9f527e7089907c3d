"""Serve the virtual board on a pseudo-terminal, until Ctrl-C.

The first line printed is the port, which any program can open as it would a board's.
"""

import contextlib
import signal
import sys
from argparse import ArgumentParser, Namespace

import bellwork
from bellwork_hdl.errors import ToolError

from .. import options
from ..answer import Answer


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


def run(args: Namespace) -> Answer:
    if sys.platform == "win32":
        raise ToolError("Windows has no pseudo-terminals; use --device virtual instead")

    board, terminal = bellwork.workflows.serve.open_terminal(args.design, uart=args.uart)
    with terminal, contextlib.suppress(KeyboardInterrupt):
        # A shell's background job ignores Ctrl-C, and is stopped by `kill` instead.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(terminal.port, flush=True)
        terminal.serve()
    return Answer({"port": terminal.port, "clocks": board.clocks}, "stopped")
