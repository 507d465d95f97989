"""The package's own source, and which of it a module can run. Caches are named after it."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from|import) (sparsechain[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)
# How a kernel is stored or announced does not change what it computes.
_BOOKKEEPING = f"{__package__}.kernel_cache", f"{__package__}.notices"


@cache
def _source(module: str) -> str | None:
    """The text of a module, or None if the name is that of something else."""
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        with suppress(FileNotFoundError, NotADirectoryError):
            return path.read_text(encoding="utf-8")
    return None


@cache
def _imports(module: str) -> list[str]:
    found = []
    for home, names in _IMPORT.findall(_source(module) or ""):
        found.append(home)
        if _ROOT.joinpath(*home.split(".")).is_dir():
            found += [f"{home}.{name}" for name in re.findall(r"\w+", names)]
    return [name for name in found if name not in _BOOKKEEPING and _source(name) is not None]


def dependencies(module: str) -> list[str]:
    """The module, and every module of the package that it imports, however indirectly."""
    found = [module]
    for each in found:
        found += sorted(set(_imports(each)).difference(found))
    return sorted(found)


@cache
def source_digest(module: str) -> str:
    """It changes with any edit to the module's dependencies."""
    sources = [(name, _source(name)) for name in dependencies(module)]
    return hashlib.sha256(repr(sources).encode()).hexdigest()
