"""Imports run one way: a part of the package imports only parts that are listed before it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from tests.conftest import ROOT

PACKAGE = ROOT / "sparsechain"
ORDER = [
    "runtime",
    "formats",
    "solvers",
    "grammars",
    "synthetic",
    "tables",
    "definitions",
    "survey",
    "learners",
    "modelling",
    "store",
    "sweeps",
    "studies",
    "output",
    "cli",
    "__init__",
    "__main__",
]


def imports():
    """The importing part, the dotted path of what it imports, and the file."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                home = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                for each in node.names:
                    first, *rest = *home, *each.name.split(".")
                    if first == "sparsechain" and not rest:
                        assert part == "cli", f"{path} imports the public names, which are above it"
                    elif first == "sparsechain":
                        yield part, rest, path


def test_imports_run_one_way():
    pairs = {(part, imported[0]) for part, imported, _ in imports()}
    assert not {(a, b) for a, b in pairs if ORDER.index(a) < ORDER.index(b)}


def test_no_private_name_is_imported():
    assert not [(file, imported) for _, imported, file in imports() if imported[-1][0] == "_"]


def test_no_modules_import_each_other():
    """Imports within functions, and those that only type checkers follow, count too."""
    graph = {}
    for _, imported, path in imports():
        stems = (PACKAGE.joinpath(*imported[:length]) for length in range(len(imported), 0, -1))
        files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
        graph.setdefault(path, set()).add(next(filter(Path.is_file, files)))
    TopologicalSorter(graph).prepare()
