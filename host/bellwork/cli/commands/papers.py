"""Put the claims of Baldi's and Bishop's papers to the test, with plots."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import bellwork

from .. import options
from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    options.add_output(parser, metavar="FILE.html", help="the page to write")


def run(args: Namespace) -> Answer:
    findings = bellwork.check_papers(args.out)
    lines = [f"{each.verdict}: {each.claim}\n    {each.outcome}" for each in findings]
    facts = {"findings": [asdict(each) for each in findings], "report": args.out}
    return Answer(facts, "\n".join([*lines, f"wrote {args.out}"]))
