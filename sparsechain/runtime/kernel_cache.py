"""Compiled kernels on disk, in files that many processes may write at once.

numba's own cache has two faults. It freezes a kernel's constants and callees, but notices an edit
only in the kernel's own file. And it numbers a function's files through a shared index, so two
processes can take the same number. Here a folder is named after all the source that its kernels
can depend on, a file is named after what it holds, and there is no index.

This is the only module that uses numba's private attributes.
"""

import hashlib
import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from sparsechain.runtime.imports import source_digest
from sparsechain.runtime.machine import cache_folder
from sparsechain.runtime.saving import replacing

UNUSED_SECONDS = 30 * 24 * 3600  # after which a folder of kernels is dropped
_LAYOUT = 2  # of the files; raise it with any change to what they hold
_FOLDER_NAME = re.compile(r"(?:[\w.]+-)?[0-9a-f]{12,}")


def keep_on_disk(dispatcher: Any) -> None:
    """Give one of this package's numba functions the cache."""
    function = dispatcher.py_func
    if function.__module__.startswith("sparsechain."):
        dispatcher._cache = _KernelCache(function)


def kernels_folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen, "sparsechain") if chosen else cache_folder() / "kernels").absolute()


@cache
def _folder(module: str) -> Path:
    """Where a module's kernels are kept. Asking marks the folder as in use."""
    versions = _LAYOUT, sys.version, numba.__version__, llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr((versions, source_digest(module))).encode()).hexdigest()[:24]
    folder = kernels_folder() / f"{module.removeprefix('sparsechain.')}-{digest}"
    with suppress(OSError):
        os.utime(folder)
    return folder


@cache
def _drop_unused(home: Path) -> None:
    for folder in home.iterdir():
        with suppress(OSError):
            is_old = folder.stat().st_mtime < time.time() - UNUSED_SECONDS
            if is_old and _FOLDER_NAME.fullmatch(folder.name):
                shutil.rmtree(folder)


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """A file holds a checksum and a pickle. One that is missing or damaged is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._folder, self._name = _folder(function.__module__), function.__name__
        self._line = function.__code__.co_firstlineno

    def _path(self, signature: object, codegen: Any) -> Path:
        key = repr((self._line, signature, codegen.magic_tuple()))
        return self._folder / f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"

    def save_overload(self, signature: object, compiled: Any) -> None:
        # Such code holds addresses, which are wrong in any other process.
        if compiled.library.has_dynamic_globals:
            return
        content = serialize.dumps((signature, compiled._reduce()))
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(signature, compiled.codegen)) as stream:
                stream.write(hashlib.sha256(content).digest() + content)
            _drop_unused(self._folder.parent)

    def load_overload(self, signature: object, context: Any) -> Any:
        # Compiled code needs only numba's allocator. Its own cache also loads the whole compiler.
        rtsys.initialize(context)
        with suppress(OSError), open(self._path(signature, context.codegen()), "rb") as stream:
            checksum, content = stream.read(32), stream.read()
            if checksum == hashlib.sha256(content).digest():
                kept, parts = pickle.loads(content)
                if kept == signature:
                    return compiler.CompileResult._rebuild(context, *parts)
        return None
