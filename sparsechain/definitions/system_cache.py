"""Built-in systems and large tables, kept on disk under their content.

A user's definition is never kept: Python code can read anything, so no key could be complete.
"""

import hashlib
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sparsechain.definitions import system_file
from sparsechain.formats import hdf5
from sparsechain.grammars.system import System
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.imports import source_digest
from sparsechain.runtime.machine import cache_folder

log = logging.getLogger(__name__)
# A logged message: its level, and the pieces of its text around the file's path.
Message = tuple[int, list[str]]


def digest(path: Path) -> str | None:
    """A digest of a file's bytes, or None if it cannot be read."""
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _digest_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


class Entry:
    """The place of one system. It is valid for the same `content` and the same package source."""

    def __init__(self, *key: object, content: object = None) -> None:
        self._path = cache_folder() / "systems" / f"{_digest_of(*key)}.h5"
        self._version = _digest_of(
            content, source_digest(f"{__package__}.catalog"), sys.version_info[:2]
        )

    def read(self, path: str = "") -> System | None:
        """The system, if a sound copy is kept. Its reader's messages are repeated, about `path`."""
        with suppress(InputError):
            system, notes = system_file.read_with_notes(self._path)
            if notes and notes["version"] == self._version:
                for level, pieces in notes["messages"]:
                    log.log(level, "%s", path.join(pieces))
                return system
        return None

    def write(self, system: System, messages: Sequence[Message] = ()) -> None:
        """Keep a system, if the cache can be written."""
        notes = {"version": self._version, "messages": messages}
        try:
            hdf5.write(self._path, system_file.datasets(system, notes))
        except OSError:
            log.info("Cannot keep the system in %s: set SPARSECHAIN_CACHE.", self._path.parent)


@contextmanager
def recording_messages(path: str) -> Iterator[list[Message]]:
    """Collect what the table reader says about a file, even what this run would not show."""
    messages: list[Message] = []

    class Recorder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append((record.levelno, record.getMessage().split(path)))
            log.log(record.levelno, "%s", record.getMessage())

    reader, recorder = logging.getLogger("sparsechain.tables"), Recorder()
    level, propagates = reader.level, reader.propagate
    reader.addHandler(recorder)
    reader.setLevel(logging.INFO)
    reader.propagate = False
    try:
        yield messages
    finally:
        reader.removeHandler(recorder)
        reader.setLevel(level)
        reader.propagate = propagates
