"""Put the claims of Baldi's and Bishop's papers to the test, with plots."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from . import Outcome, options


def configure(parser: ArgumentParser) -> None:
    options.add_output(parser, metavar="FILE.html", help="the page to write")


def run(args: Namespace) -> Outcome:
    from ..papers import check_papers

    findings = check_papers(args.out)
    lines = [f"{each.verdict}: {each.claim}\n    {each.outcome}" for each in findings]
    facts = {"findings": [asdict(each) for each in findings], "report": args.out}
    return Outcome(facts, "\n".join([*lines, f"wrote {args.out}"]))
