"""Prints the published figures as Markdown tables, and keeps them in build/bench.

python -m benchmarks [TABLE ...]
"""

import argparse
import importlib
from pathlib import Path

TABLES = ("cores", "baselines", "curves", "systems", "networks", "link", "paths", "lineariser")
TABLES += ("rls", "guards", "boards")
FOLDER = Path("build/bench")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    names = parser.parse_args().tables or TABLES
    if unknown := set(names) - set(TABLES):
        parser.error(f"there is no table {min(unknown)}; there are {', '.join(TABLES)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in names:
        print(f"\n## {name}\n", flush=True)
        table = importlib.import_module(f"benchmarks.{name}").table()
        lines = []
        for line in table.splitlines() if isinstance(table, str) else table:
            print(line, flush=True)
            lines.append(f"{line}\n")
        (FOLDER / f"{name}.md").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
