"""Say which tools and serial ports are here, and how to get what is missing."""

from argparse import ArgumentParser, Namespace

import bellwork

from ..answer import Answer


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "It opens no port and changes nothing."


def run(args: Namespace) -> Answer:
    tools, ports, cache = bellwork.workflows.doctor.diagnose()
    lines = []
    for name, needed_for, found, remedy in tools:
        lines.append(f"{'ok' if found else 'missing':8} {name}, for {needed_for}")
        lines.append(f"{'':8}   {found or remedy}")
    lines += ["", "Serial ports:" if ports else "No USB serial port is connected."]
    lines += [f"  {port.device}: {port.description}{port.problem}" for port in ports]
    lines += ["", f"Compiled and routed designs are kept in {cache}, which can be deleted."]
    facts = {"tools": [t._asdict() for t in tools], "ports": [p._asdict() for p in ports]}
    return Answer(facts | {"cache": cache}, "\n".join(lines))
