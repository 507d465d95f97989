"""A merged file: whole runs with their systems and kept starts, in one HDF5 file."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sparsechain.definitions.system_file import SYSTEMS
from sparsechain.formats import hdf5
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.machine import require_memory
from sparsechain.runtime.saving import PathLike, output
from sparsechain.store import files
from sparsechain.store.plans import Plan
from sparsechain.store.records import Record
from sparsechain.store.rows import Rows, Table
from sparsechain.store.states import read_states

log = logging.getLogger(__name__)


def write_merged(path: PathLike, records: Sequence[Record]) -> None:
    # The file is made in memory, from a copy of each target's starts.
    require_memory(2 * sum(map(_states_bytes, records)), "merging the kept starts")
    arrays: dict[str, Array] = {}
    attributes: dict[str, dict[str, Any]] = {"/": {"format_version": files.FORMAT_VERSION}}
    for record in records:
        group = f"runs/{record.name}"
        (planned, about), (rows, columns) = record.plan.layout(), record.rows.layout()
        arrays |= {f"{group}/{name}": array for name, array in (planned | rows).items()}
        attributes[group] = record.plan.options | about | {"columns": columns}
        system = f"{SYSTEMS}/{about.get('frozen_system')}"
        if f"{system}/head" not in arrays:
            arrays |= {f"{system}/{name}": a for name, a in (record.frozen() or {}).items()}
        if f"{system}/head" not in arrays:
            remedy = "add it" if record.plan.is_resumable else "get a new run that has it"
            log.warning("Run %s lacks its system: repeat its sweep to %s.", record.name, remedy)
        for target in record.homes:
            states, home = record.states(target), f"{group}/states/{target}"
            arrays |= {f"{home}/{name}": array for name, array in states.items()}
            attributes[home] = {"columns": list(states)}
    with output(path) as stream:
        stream.write(hdf5.image(arrays, attributes))


def _states_bytes(record: Record) -> int:
    columns = record.states(min(record.homes)).values() if record.homes else ()
    return len(record.homes) * sum(column.nbytes for column in columns)


def read_merged(path: Path) -> list[Record]:
    """The file is read and checked once. Its bytes stay in memory if it has kept starts."""
    content = files.checked(path)
    records = []
    if content is not None:
        with hdf5.opened(content) as file:
            # A frozen system has no version of the store's format, and no runs.
            files.require_known_format(path, file.attrs.get("format_version", 0))
            systems = {key: files.arrays_of(each) for key, each in file.get(SYSTEMS, {}).items()}
            records = [_record(group, content, systems) for group in file.get("runs", {}).values()]
    if not records:
        raise InputError(f"{path} is not a sound merged file: name its store, or merge it again")
    return records


def _record(group: Any, content: bytes, systems: dict[str, Table]) -> Record:
    homes = {
        target: partial(_states, content, f"{group.name}/states/{target}")
        for target in group.get("states", ())
    }
    frozen = partial(systems.get, group.attrs.get("frozen_system"))
    return Record(Plan.read(group), Rows.read(group), homes, (frozen,))


def _states(content: bytes, group: str) -> Table:
    with hdf5.opened(content) as file:
        return read_states(file[group])
