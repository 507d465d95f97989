"""One file of a store: its format version, and what happens when it cannot be trusted."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sparsechain.formats import hdf5
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import reporting_failure

FORMAT_VERSION = 1
Content = TypeVar("Content")
log = logging.getLogger(__name__)


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has store format {version}, and this sparsechain reads format "
            f"{FORMAT_VERSION}: upgrade sparsechain or use another store"
        )


def save(path: Path, arrays: Mapping[str, Array], **attributes: Any) -> None:
    with reporting_failure(path.parent):
        try:
            hdf5.write(path, arrays, {"/": {"format_version": FORMAT_VERSION, **attributes}})
        except PermissionError:
            # Windows will not replace a file that is being read. One of this name is as good.
            if not is_sound(path):
                raise


def load(path: Path, extract: Callable[[Any], Content], repair: bool = False) -> Content | None:
    """What `extract` takes from the open file, or None if that is gone or damaged."""
    if (content := checked(path, repair)) is None:
        return None
    with hdf5.opened(content) as file:
        require_known_format(path, file.attrs["format_version"])
        return extract(file)


def checked(path: Path, repair: bool = False) -> bytes | None:
    """A file's bytes, or None if it is gone or damaged.

    With `repair`, a damaged file is renamed, so that it is reported once and can be replaced.
    """
    try:
        return hdf5.checked(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except hdf5.DamagedFileError:
        log.warning("%s is damaged (wrong checksum): its results must be computed again.", path)
        if repair:
            with suppress(OSError):
                path.replace(path.with_suffix(".damaged"))
    except OSError as error:
        log.warning("%s cannot be read (%s): its results count as missing.", path, error.strerror)
    return None


def is_sound(path: Path, repair: bool = False) -> bool:
    return bool(load(path, lambda file: True, repair))


def arrays_of(group: Any, names: list[str] | None = None) -> dict[str, Array]:
    """A group's arrays, in the order of `names`."""
    return {name: group[name][()] for name in (group if names is None else names)}
