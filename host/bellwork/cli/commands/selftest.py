"""Check a board and its link, and show it learning at full rate.

The board makes its own samples, from noise and a fixed plant, so nothing need be wired to it.
Every result is compared with the bit-exact model. The board forgets what it has learned.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import bellwork
from bellwork_hdl.errors import InputError

from .. import options
from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="virtual", help="a serial port, or virtual (default)")
    options.add_input(
        parser,
        "--design",
        help="the design that the board must hold (default: any; gaussian-1d if virtual)",
    )
    parser.add_argument(
        "--samples", type=int, default=10_000, metavar="N", help="learn this many on the chip"
    )


def run(args: Namespace) -> Answer:
    if args.device == "model":
        raise InputError("the self-test compares a board with the model; name a port, or virtual")
    virtual = args.device == "virtual"
    source = args.design or ("gaussian-1d" if virtual else None)
    design = bellwork.models.load_design(source)[0] if source else None
    with bellwork.open_device(args.device, design) as board:
        assert isinstance(board, bellwork.driver.BoardDevice)
        test = bellwork.driver.self_test(board, args.samples)

    clock = f"{board.identity.core_hz / 1e6:.4g} MHz{' of simulated time' if virtual else ''}"
    lines = [
        f"{name:8} {'same as' if same else 'DIFFERS from'} the model"
        for name, same in test.checks.items()
    ]
    lines += [
        f"link     {test.recoveries} losses recovered",
        f"rate     {test.samples:,} samples at {test.clocks_per_sample:.2f} clocks each: "
        f"{test.samples_per_second / 1e6:.3g} million a second at {clock}",
        f"error    {test.rmse_before:.2g} of full scale before, {test.rmse_after:.2g} after",
        "passed" if test.passed else "FAILED",
    ]
    facts = {"device": board.name, "passed": test.passed, "design": board.design.to_dict()}
    return Answer(facts | asdict(test), "\n".join(lines), status=0 if test.passed else 1)
