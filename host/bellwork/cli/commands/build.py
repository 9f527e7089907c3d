"""Build a bitstream of a design or a fitted model for a board."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

import bellwork
from bellwork_hdl.boards import BOARDS

from .. import options
from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    options.add_input(
        parser,
        "design",
        metavar="DESIGN",
        help="a shipped design's name, a TOML file, or a model, which becomes the power-on state",
    )
    add = parser.add_argument
    add("--board", required=True, choices=BOARDS, metavar="BOARD", help=", ".join(BOARDS))
    options.add_output(parser, folder=True, metavar="DIR", help="for the bitstream and its log")
    add("--program", action="store_true", help="then load the board, with openFPGALoader")
    add("--clock", type=options.finite, metavar="MHZ", help="the core's (default: one that is met)")
    add("--multipliers", type=int, metavar="N", help="fold to at most N (default: 80)")
    add("--baud", type=int, metavar="RATE", help="of the serial link (default: 3000000)")
    add("--seed", type=int, default=1, metavar="N", help="for placement (default: 1)")
    options.add_guards(parser)


def run(args: Namespace) -> Answer:
    result = bellwork.build(
        args.design,
        args.board,
        args.out,
        clock_mhz=args.clock,
        multipliers=args.multipliers,
        seed=args.seed,
        guards=args.guards,
        say=partial(print, file=sys.stderr),
        **({} if args.baud is None else {"baud": args.baud}),
    )
    if args.program:
        bellwork.program(result.bitstream, args.board)

    facts = vars(result) | {
        "board": args.board,
        "design": result.design.resolved().to_dict(),
        "link": vars(result.link),
        "clocks_per_sample": result.clocks_per_sample,
        "samples_per_second": result.samples_per_second,
    }
    summary = [
        f"{result.bitstream}{', loaded into the board' if args.program else ''}",
        f"{result.clock_mhz:g} MHz, timing met; {result.clocks_per_sample} clocks a sample, "
        f"{result.samples_per_second:,.0f} samples a second",
        f"{result.luts:,} LUTs, {result.ffs:,} flip-flops, {result.dsps} multipliers, "
        f"{result.brams} RAM blocks",
    ]
    if not result.link.self_test:
        left_out = "self-test" if result.link.record_depth else "self-test or the record buffer"
        summary.append(f"There was no room for the {left_out}.")
    if result.design.learns and not result.design.guards:
        summary.append("It has no guards: rest and wild targets can spoil its model.")
    return Answer(facts, "\n".join(summary))
