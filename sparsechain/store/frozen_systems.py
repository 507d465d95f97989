"""The systems that a store's runs were asked of, each kept once."""

from contextlib import suppress
from pathlib import Path

from sparsechain.definitions import system_file
from sparsechain.grammars.system import System
from sparsechain.store import files
from sparsechain.store.folder import Store
from sparsechain.store.rows import Table


def _path(store: Store, key: str) -> Path:
    return store.root / system_file.SYSTEMS / f"{key}.h5"


def save_system(store: Store, key: str, system: System) -> None:
    if not files.is_sound(path := _path(store, key), repair=True):
        files.save(path, system_file.datasets(system))


def read_frozen(store: Store, key: str) -> Table | None:
    """A system's datasets."""
    return files.load(_path(store, key), files.arrays_of)


def remove_unused_systems(store: Store) -> None:
    """Delete the systems that no plan names."""
    # A running sweep saves its plan before its system, so the systems must be listed first.
    kept = list((store.root / system_file.SYSTEMS).glob("*.h5"))
    plans = store.root.glob("runs/*/plan-*.h5")
    used = [files.load(path, lambda file: file.attrs.get("frozen_system", "")) for path in plans]
    for path in kept:
        # A plan that cannot be read may need any of them.
        if path.stem not in used and None not in used:
            with suppress(FileNotFoundError):
                path.unlink()
