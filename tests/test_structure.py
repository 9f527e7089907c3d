"""The layering of the source, and the habits that keep its imports plain."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("hdl", "sim", "host")
    for path in (ROOT / top).rglob("*.py")
}
TREES = {name: ast.parse(path.read_text()) for name, path in FILES.items()}
PACKAGES = ["bellwork_hdl", "bellwork_sim", "bellwork"]
HOST_LAYERS = ["tables", "driver", "models", "estimate", "workflows", "report", "papers", "cli"]


def imported_by(name):
    """The dotted names that a module imports."""
    package = name.split(".")[: None if FILES[name].stem == "__init__" else -1]
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join([*base, *filter(None, [node.module])])
            yield from (f"{module}.{alias.name}" for alias in node.names)


def modules_imported_by(name):
    found = (each if each in FILES else each.rpartition(".")[0] for each in imported_by(name))
    return {module for module in found if module in FILES}


def test_no_import_cycle():
    graph = {name: modules_imported_by(name) for name in FILES}
    assert len([*graphlib.TopologicalSorter(graph).static_order()]) == len(FILES)


@pytest.mark.parametrize(("layers", "prefix"), [(PACKAGES, ""), (HOST_LAYERS, "bellwork.")])
def test_imports_run_downwards(layers, prefix):
    def level(module):
        name = module.removeprefix(prefix).split(".")[0] if module.startswith(prefix) else None
        return layers.index(name) if name in layers else None

    for name in FILES:
        if (own := level(name)) is not None:
            assert not [m for m in modules_imported_by(name) if (level(m) or 0) > own], name


def test_every_import_is_at_the_top_of_its_module():
    for name, tree in TREES.items():
        imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
        assert all(node in tree.body for node in imports), name


def test_nothing_private_is_imported_from_amaranth():
    for name in FILES:
        assert not [each for each in imported_by(name) if re.match(r"amaranth.*\._", each)], name


def test_the_library_raises_no_error_that_names_a_flag():
    for name, tree in TREES.items():
        if not name.startswith("bellwork.cli"):
            errors = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Raise)]
            assert not [error for error in errors if re.search(r"--[a-z]", error)], name
