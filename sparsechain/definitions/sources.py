"""Running a definition and its own modules afresh, from their present source."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).parent.parent
BUILTIN_FOLDER = (
    _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent / "systems"
)
_LIBRARIES = (f"{_PACKAGE}{os.sep}", f"{Path(os.__file__).parent}{os.sep}", "<")
# The libraries' modules that have been looked at. There are thousands, and every load would pay.
_passed: dict[str, ModuleType] = {}


def is_local(path: str) -> bool:
    """Whether a file is the user's own, or a built-in system, and not part of a library."""
    if path.startswith(str(BUILTIN_FOLDER)):
        return True
    return not (path.startswith(_LIBRARIES) or "site-packages" in path or "dist-packages" in path)


@dataclass(frozen=True)
class ProcessState:
    """What a definition can see of this process. Workers are reused, so theirs may be old."""

    folder: str = field(default_factory=os.getcwd)
    variables: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    search_path: list[str] = field(default_factory=lambda: sys.path[:])

    @contextmanager
    def adopted(self) -> Iterator[None]:
        # A worker's own folder may have been deleted, so it is not returned to.
        os.chdir(self.folder)
        before = ProcessState()
        self._adopt()
        try:
            yield
        finally:
            before._adopt()

    def _adopt(self) -> None:
        for name in os.environ.keys() - self.variables.keys():
            del os.environ[name]
        os.environ.update(self.variables.items() - os.environ.items())
        sys.path[:] = self.search_path


@contextmanager
def isolated(folder: Path) -> Iterator[dict[str, str]]:
    """Import local modules afresh, from `folder` first, and collect their text by path.

    What the code prints goes to standard error, as standard output is for results. A change of
    working folder is undone.
    """
    set_aside = _remove_local_modules()
    search_path = sys.path[:]
    sys.path.insert(0, str(folder))
    # Finders remember a folder's files, and would miss a module that has just appeared.
    for finder in list(sys.path_importer_cache.values()):
        if isinstance(finder, FileFinder) and is_local(finder.path + os.sep):
            finder.invalidate_caches()
    sys.path_importer_cache.pop(str(folder), None)
    code: dict[str, str] = {}
    source_finder = _SourceFinder(code)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), source_finder)
    # Code that loads a module by its path bypasses the finder, and must find no stale bytecode.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with _printing_to_stderr(), chdir(os.getcwd()):
            yield code
    finally:
        sys.dont_write_bytecode = writing
        sys.meta_path.remove(source_finder)
        sys.path[:] = search_path
        _remove_local_modules()
        sys.modules.update(set_aside)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Child processes and compiled code write to the descriptor, and not to `sys.stdout`."""
    with ExitStack() as stack:
        # The descriptors may be closed, as in a windowed program.
        with suppress(OSError, ValueError):
            if sys.__stdout__:
                sys.__stdout__.flush()
                results = os.dup(1)
                stack.callback(os.close, results)
                stack.callback(os.dup2, results, 1)
                stack.callback(sys.__stdout__.flush)
                os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield


def _remove_local_modules() -> dict[str, ModuleType]:
    local, kept = [], {"__main__", "__mp_main__"}
    unknown = [each for each in list(sys.modules.items()) if _passed.get(each[0]) is not each[1]]
    for name, module in unknown:
        # A subclass may load itself lazily, at the first look.
        names = vars(module) if type(module) is ModuleType else {}
        # A folder without __init__.py has no file, yet holds its submodules as attributes.
        file = names.get("__file__")
        if any(map(is_local, [file] if file else getattr(names.get("__path__"), "_path", ()))):
            local.append(name)
            # A package with compiled parts cannot be imported twice.
            if file and file.endswith(tuple(EXTENSION_SUFFIXES)):
                kept.add(name.partition(".")[0])
        elif file:
            _passed[name] = module
    return {name: sys.modules.pop(name) for name in local if name.partition(".")[0] not in kept}


class SourceLoader(SourceFileLoader):
    """Ignores bytecode, which misses an edit that keeps a file's size within one second."""

    def __init__(self, name: str, path: str, code: dict[str, str]) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: str | None) -> CodeType:
        source = self.get_data(self.path)
        compiled = self.source_to_code(source, self.path)
        self._code[os.path.abspath(self.path)] = decode_source(source)
        return compiled


class _SourceFinder:
    """Finds modules as the later finders do, and loads the local ones from their source."""

    def __init__(self, code: dict[str, str]) -> None:
        self._code = code

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(fullname, path, target):
                if type(spec.loader) is SourceFileLoader and is_local(spec.loader.path):
                    spec.loader = SourceLoader(fullname, spec.loader.path, self._code)
                return spec
        return None
