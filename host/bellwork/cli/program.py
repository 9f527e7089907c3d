"""The command line: runs a subcommand, and reports its result or its failure."""

import argparse
import gc
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from importlib import metadata
from typing import Any, NoReturn

import msgspec

from bellwork_hdl.errors import InputError, ToolError

from ..output import is_standard_output
from .answer import Answer
from .commands import COMMANDS
from .live import stopping_by
from .options import as_flag, check_outputs

FAILED, BAD_INPUT = 1, 2
INTERRUPTED, PIPE_CLOSED = 128 + signal.SIGINT, 141  # As shells report SIGINT and SIGPIPE.

_OBJECTS_A_COLLECTION = 200_000
"""Imports and elaboration make many objects that last, which the collector would keep scanning."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _version() -> str:
    versions = (found.version for found in metadata.distributions(name="bellwork"))
    return f"bellwork {next(versions, '(not installed)')}"


def build_parser() -> Parser:
    parser = Parser(
        prog="bellwork",
        description="Learn curves, surfaces and dynamical systems on an FPGA core.",
    )
    parser.add_argument("--version", action="version", version=_version())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        doc = module.__doc__ or ""
        summary = doc.split("\n")[0].replace("%", "%%")
        command = subparsers.add_parser(name, help=summary, description=doc)
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(run=module.run)
    return parser


def run_process() -> NoReturn:
    """`main` as a whole process, which has no need to collect its garbage at the end."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = build_parser().parse_args(argv, argparse.Namespace(argv=["bellwork", *argv]))
    try:
        # An exception, unlike a signal's own effect, removes the files that are half written.
        with stopping_by(signal.default_int_handler):
            return _run(args)
    except BrokenPipeError:
        # Or Python would fail once more, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except InputError as error:
        return _fail(error.spelled(as_flag), BAD_INPUT)
    except MemoryError:
        return _fail("out of memory", FAILED)
    except (ToolError, OSError) as error:
        return _fail(error, FAILED)


def _run(args: argparse.Namespace) -> int:
    stdout_taken = any(map(is_standard_output, check_outputs(args)))
    if stdout_taken and args.json:
        raise InputError("--json needs standard output to itself: write the output to a file")
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        answer: Answer = args.run(args)

    facts = msgspec.to_builtins(dict(answer.facts), enc_hook=_plain)
    if args.json:
        # JSON has no NaN or infinity: they become null.
        text = json.dumps(json.loads(json.dumps(facts), parse_constant=lambda _: None))
    else:
        text = _list(facts) if answer.summary is None else answer.summary
    stream = sys.stderr if stdout_taken else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    return answer.status


def _plain(value: Any) -> Any:
    if isinstance(value, complex):
        return [value.real, value.imag]
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def _list(facts: dict[str, Any]) -> str:
    width = max(map(len, facts), default=0)
    return "\n".join(f"{key.replace('_', ' '):{width}}  {_show(facts[key])}" for key in facts)


def _show(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case list() | tuple():
            return f"[{', '.join(map(_show, value))}]"
        case dict():
            return ", ".join(f"{key} {_show(item)}" for key, item in value.items())
    return "none" if value is None else str(value)


def _fail(message: object, status: int) -> int:
    with suppress(OSError):  # The terminal may be gone.
        print(f"bellwork: {message}", file=sys.stderr)
    return status
