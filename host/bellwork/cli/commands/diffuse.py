"""Smooth a Gaussian model on the host, by letting it diffuse."""

from argparse import ArgumentParser, Namespace

import bellwork

from .. import facts, options
from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser, "model", metavar="MODEL", help="a map on an even grid of Gaussians")
    parser.add_argument(
        "--width",
        type=options.finite,
        action="append",
        required=True,
        help="the standard deviation of the blur, in the input's units; repeat it for each input",
    )
    options.add_output(parser, metavar="MODEL", may_replace="model", help="the model to write")


def run(args: Namespace) -> Answer:
    model = bellwork.diffuse(args.model, args.width)
    model.save(args.out)
    summary = f"smoothed on the host by forward diffusion, not learned\nwrote {args.out}"
    return Answer(facts.of_model(model) | {"widths": args.width, "model": args.out}, summary)
