"""A store: a folder of immutable files, which any number of processes share without locks."""

import os
import random
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sparsechain.runtime.errors import InputError
from sparsechain.runtime.machine import cache_folder, can_create, require_disk
from sparsechain.runtime.saving import PathLike
from sparsechain.store.files import FORMAT_VERSION, require_known_format

CAP_VARIABLE = "SPARSECHAIN_CACHE_GB"
DEFAULT_CAP_GB = 2


def listing(folder: Path, pattern: str) -> dict[Path, os.stat_result]:
    """The files that match, bar any that another process removes meanwhile."""
    found = {}
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):
            found[path] = path.stat()
    return found


@dataclass(frozen=True)
class Store:
    path: Path
    cap: float | None = None  # in bytes, for the cheap files of the default store

    @classmethod
    def at(cls, path: PathLike | None = None) -> "Store":
        """The store in a folder, or the default one. Nothing is created."""
        store = cls(cache_folder() / "results", _cap()) if path is None else cls(_named(path))
        with suppress(OSError):
            for folder in store.path.glob("format-*"):
                if (version := folder.name.removeprefix("format-")).isdecimal():
                    require_known_format(store.path, int(version))
        return store

    @classmethod
    def existing(cls, path: PathLike | None = None) -> "Store":
        if path is not None and not _named(path).exists():
            raise InputError(f"there is no store {path}: check the path")
        return cls.at(path)

    @property
    def root(self) -> Path:
        return self.path / f"format-{FORMAT_VERSION}"

    @property
    def cheap(self) -> Path:
        """The folder of the results that were quick to compute, which alone may be evicted."""
        return self.root / "cheap"

    def require_writable(self, folder: Path | None = None) -> None:
        if not can_create(folder or self.root):
            raise InputError(f"the store {self.path} cannot be written: name another with --store")

    def require_room_for_states(self, needed: float) -> None:
        remedy = "drop --keep-states, choose fewer targets, or name a store on a larger disk"
        require_disk(needed, self.path, "keeping every start's figures", remedy)

    def trim(self, added: int) -> None:
        """Keep to the cap by evicting the cheap files that were used longest ago."""
        # Listing the folder once per hundredth of the cap, on average, keeps a small solve quick.
        if self.cap is None or 100 * added < self.cap * random.SystemRandom().random():
            return
        sizes = listing(self.cheap, "*.h5")
        excess = sum(status.st_size for status in sizes.values()) - self.cap
        for path in sorted(sizes, key=lambda path: sizes[path].st_mtime_ns):
            if excess <= 0:
                return
            with suppress(OSError):
                path.unlink()
            excess -= sizes[path].st_size


def _named(path: PathLike) -> Path:
    folder = Path(path).expanduser().absolute()
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{path} is a file, and a store is a folder: name a folder")
    return folder


def _cap() -> float:
    text = os.environ.get(CAP_VARIABLE) or DEFAULT_CAP_GB
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"{CAP_VARIABLE} is {text!r}: give a number of gigabytes, such as 2")
