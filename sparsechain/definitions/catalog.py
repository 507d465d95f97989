"""From what the user gave to a system: a built-in, a definition, a table or a frozen system."""

import ast
import logging
import os
import re
import time
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from sparsechain import synthetic
from sparsechain.definitions import system_cache, system_file
from sparsechain.definitions.options import SystemOptions
from sparsechain.definitions.reader import Request
from sparsechain.definitions.sources import BUILTIN_FOLDER
from sparsechain.grammars.spelling import suggest
from sparsechain.grammars.system import System
from sparsechain.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

SystemLike: TypeAlias = Union[str, os.PathLike[str], System, "pd.DataFrame"]

log = logging.getLogger(__name__)
# A smaller table is read as quickly as its cached copy.
CACHED_TABLE_BYTES = 100_000
# A definition that takes this long to compile is worth freezing.
SLOW_SECONDS = 5.0
# While a definition compiles: the files of the systems that it loads in its turn.
_INNER_FILES: ContextVar[list[str]] = ContextVar("inner_files")


def load(
    system: SystemLike,
    *,
    rebuild: bool = False,
    jobs: int | None = None,
    count_repeats: bool = False,
) -> System:
    """Get a system from its name, its file or a DataFrame.

    A definition file is run at every load, so its system is never out of date. Keep the result,
    or `freeze` it, to compile only once. Built-ins and large tables are cached by their content.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in (`xbar:12`), a definition file (`mine.py:size=4`), a frozen system, or a
        language table in a file or a DataFrame. A System is returned as it is.
    rebuild : bool
        Ignore the cached copy of a built-in or a table.
    jobs : int, optional
        Compile on at most this many cores.
    count_repeats : bool
        Count a table's repeated rows as frequency.

    Returns
    -------
    System

    Examples
    --------
    >>> sc.load("gw3").grammar_count
    8
    """
    if isinstance(system, System):
        return system
    if isinstance(system, str | os.PathLike):
        loaded = _load_named(system, rebuild, jobs, count_repeats)
    elif hasattr(system, "columns"):
        loaded = _read_table(system, count_repeats)
        _warn_of_ineffective(loaded, loaded.name, "check the sentences of its values")
    else:
        raise InputError(
            f"the system is of type {type(system).__name__}: give a built-in name, a path, a "
            "DataFrame or a System"
        )
    _INNER_FILES.get([]).extend(loaded.files)
    return loaded


def _load_named(
    system: str | os.PathLike[str], rebuild: bool, jobs: int | None, count_repeats: bool
) -> System:
    name = os.fspath(system)
    source, options = locate(system)
    if isinstance(source, Path) and not is_definition(source):
        if system_file.is_sealed(source):
            # A table that was frozen has its frequencies, or none, for good.
            _refuse_repeats(name, count_repeats)
            loaded = system_file.read(source)
        else:
            loaded = _load_table(source, rebuild, count_repeats)
            _warn_of_ineffective(loaded, name, "check the sentences of its values")
        return replace(loaded, files=(os.path.abspath(source),))
    _refuse_repeats(name, count_repeats)
    if isinstance(source, Path):
        request = Request(name, source, options)
        if isinstance(system, str) and name.partition(":")[0] in builtin_files():
            return _load_builtin(request, rebuild, jobs)
        return _load_definition(request, jobs)
    given = SystemOptions(name, options)
    size, seed = given.take("size", 12, synthetic.SIZES), given.take("seed", 0)
    given.finish()
    return synthetic.system(source, size, seed)


def is_definition(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not system_file.is_sealed(path)


def _refuse_repeats(name: str, count_repeats: bool) -> None:
    if count_repeats:
        raise InputError(f"{name} is not a table, so it has no repeated rows: drop --count-repeats")


def _load_definition(request: Request, jobs: int | None) -> System:
    from sparsechain.definitions.compiler import compile_definition

    inner: list[str] = []
    token, started = _INNER_FILES.set(inner), time.monotonic()
    try:
        system = compile_definition(request, jobs)
    finally:
        _INNER_FILES.reset(token)
    if (seconds := time.monotonic() - started) >= SLOW_SECONDS:
        log.info(
            "%s took %.0f s, and is compiled at every run. To compile it once, give later "
            "commands the file from `sparsechain freeze %s -o FILE`.",
            *(request.name, seconds, request.name),
        )
    _warn_of_ineffective(system, request.name, "check how `sentences` tests its value")
    return replace(system, files=tuple(dict.fromkeys([*system.files, *inner])))


def _warn_of_ineffective(system: System, name: str, remedy: str) -> None:
    from sparsechain.grammars.effects import ineffective_parameters

    for parameter in ineffective_parameters(system):
        log.warning("%s: parameter %s changes no language: %s.", name, parameter.name, remedy)


def _load_builtin(request: Request, rebuild: bool, jobs: int | None) -> System:
    with request.run() as definition:
        entry = system_cache.Entry(request.path.name, definition.options, content=definition.code)
    system = None if rebuild else entry.read()
    if system is None:
        from sparsechain.definitions.compiler import compile_definition

        system = compile_definition(request, jobs)
        entry.write(system)
    return replace(system, name=request.name, files=tuple(definition.code))


def _load_table(path: Path, rebuild: bool, count_repeats: bool) -> System:
    if path.stat().st_size < CACHED_TABLE_BYTES or not (content := system_cache.digest(path)):
        return _read_table(path, count_repeats)
    entry = system_cache.Entry(content, path.suffixes, count_repeats)
    if not rebuild and (system := entry.read(str(path))):
        return replace(system, name=path.name)
    with system_cache.recording_messages(str(path)) as messages:
        system = _read_table(path, count_repeats)
    if content == system_cache.digest(path):
        entry.write(system, messages)
    return system


def _read_table(table: Union[Path, "pd.DataFrame"], count_repeats: bool) -> System:
    from sparsechain.tables import read_table

    return read_table(table, count_repeats=count_repeats)


def builtin_files() -> dict[str, Path]:
    """The built-in definition files by name. Modules that they share start with an underscore."""
    return {path.stem.replace("_", "-"): path for path in sorted(BUILTIN_FOLDER.glob("[!_]*.py"))}


def describe_builtins() -> dict[str, str]:
    """Each built-in's name and the first line of its docstring."""
    docstrings = {
        name: ast.get_docstring(ast.parse(path.read_bytes()))
        for name, path in builtin_files().items()
    }
    docstrings |= {name: family.__doc__ for name, family in synthetic.FAMILIES.items()}
    return {name: (text or "").partition("\n")[0] for name, text in docstrings.items()}


def locate(system: str | os.PathLike[str]) -> tuple[Path | str, str]:
    """A file or the name of a synthetic family, and the text of the options."""
    text = os.fspath(system)
    builtins: dict[str, Path | str] = {**builtin_files(), **{f: f for f in synthetic.FAMILIES}}
    name, _, options = text.partition(":")
    if isinstance(system, str) and name in builtins:
        return builtins[name], options
    script = None if os.path.exists(text) else re.fullmatch(r"(?i)(.*?\.py):(.*)", text)
    path, options = script.groups() if script else (text, "")
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder: give a table, a definition file or a built-in name")
    if not os.path.exists(path):
        remedy = (
            "check the path" if Path(name).suffix or Path(path).drive else suggest(name, builtins)
        )
        raise InputError(f"{path}: no such file or built-in system: {remedy}")
    return Path(path), options
