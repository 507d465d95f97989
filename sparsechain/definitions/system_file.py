"""A compiled system as one HDF5 file: the format of frozen systems and of the cache.

The datasets `starts`, `masks`, `values` and, if there are any, `frequencies` are the arrays of a
`System`. The dataset `head` is JSON text with all the rest. Kernels do not check their bounds, so
everything that they index by is checked on reading.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sparsechain.formats import hdf5
from sparsechain.grammars.space import Parameter, Space
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError

FORMAT = 1
SYSTEMS = "systems"  # the group of a merged file that has a group for each system
_SIGNATURE = b"sparsechain sha256 "
_TYPES = {"starts": np.int64, "masks": np.uint32, "values": np.uint32, "frequencies": np.float64}


def is_sealed(path: Path) -> bool:
    """Whether a file begins as this package's HDF5 files do. A pipe is left unread."""
    try:
        if not path.is_file():
            return False
        with open(path, "rb") as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check its access") from None


def datasets(system: System, notes: Mapping[str, Any] | None = None) -> dict[str, Array]:
    """The content of a system's file. `notes` is any JSON to keep with it."""
    head = {
        "system_format": FORMAT,
        "name": system.name,
        "parameters": [(each.name, each.values) for each in system.space.parameters],
        "sentences": system.sentences,
        "excluded": system.excluded,
        "names": dict(system.names),
        "code": dict(system.code),
        "notes": notes,
    }
    arrays = {
        name: np.asarray(array, kind)
        for name, kind in _TYPES.items()
        if (array := getattr(system, name)) is not None
    }
    return arrays | {"head": np.frombuffer(json.dumps(head, default=int).encode(), np.uint8)}


def read(path: Path) -> System:
    """The system in a frozen or a merged file."""
    return _with_legal_grammar(read_with_notes(path)[0], path)


def read_with_notes(path: Path) -> tuple[System, Any]:
    """For the cache. It runs no kernel, and so does not check that some grammar is legal."""
    with _reporting_damage(path), hdf5.opened(hdf5.checked(path)) as file:
        group = file if "head" in file else _merged_system(file, path)
        kinds = _TYPES | {"head": np.uint8}
        return _unpacked(
            {n: _array(group, n, kind) for n, kind in kinds.items() if n in group}, path
        )


def from_datasets(arrays: Mapping[str, Array], name: str) -> System:
    """The inverse of `datasets`, with every check of `read`."""
    with _reporting_damage(name):
        for key in arrays.keys() & _TYPES:
            _require(
                arrays[key].ndim == 1 and arrays[key].dtype == _TYPES[key], f"{key} is no array"
            )
        return _with_legal_grammar(_unpacked(dict(arrays), name)[0], name)


def _with_legal_grammar(system: System, name: str | Path) -> System:
    with _reporting_damage(name):
        _require(not system.excluded or system.legal.any(), "no grammar is legal")
    return system


def _unpacked(arrays: dict[str, Array], name: str | Path) -> tuple[System, Any]:
    head = json.loads(arrays["head"].tobytes())
    if head["system_format"] != FORMAT:
        raise InputError(
            f"{name} is a frozen system of format {head['system_format']}, and this "
            f"version reads format {FORMAT}: upgrade sparsechain"
        )
    return _checked(head, arrays), head["notes"]


def _merged_system(file: Any, path: Path) -> Any:
    """The group of the one system that a merged file's runs were asked of."""
    import h5py

    def own(group: Any, name: str) -> Any:
        return group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else {}

    runs = [dict(own(file["runs"], name).attrs) for name in own(file, "runs")]
    if len({run["system_digest"] for run in runs}) > 1:
        raise InputError(
            f"{path} holds runs of several systems: pick one with `sparsechain store merge {path} "
            "--run NAME --output FILE`"
        )
    for run in sorted(runs, key=lambda run: -run.get("saved_at", 0)):
        if run.get("frozen_system", "?") in own(file, SYSTEMS):
            return own(file[SYSTEMS], run["frozen_system"])
    raise InputError(f"{path} holds results, not a system: give the system that they came from")


@contextmanager
def _reporting_damage(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        hdf5.DamagedFileError,
        OSError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = "its checksum is wrong" if isinstance(error, hdf5.DamagedFileError) else error
        raise InputError(
            f"{path} is damaged ({cause}): copy it again, or freeze the system again"
        ) from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _array(file: Any, name: str, kind: type) -> Array:
    import h5py

    # Links, external storage and filters would have the library open other files.
    is_own = isinstance(file.get(name, getlink=True), h5py.HardLink)
    _require(is_own and isinstance(file[name], h5py.Dataset), f"{name} is no dataset")
    data = file[name]
    is_plain = not (data.chunks or data.external or data.is_virtual)
    is_whole = data.ndim == 1 and data.nbytes == data.id.get_storage_size()
    _require(is_plain and is_whole and data.dtype == kind, f"{name} is not a plain array")
    array: Array = data[()]
    return array


def _checked(head: dict[str, Any], arrays: dict[str, Array]) -> System:
    try:
        space = Space(tuple(Parameter(name, tuple(values)) for name, values in head["parameters"]))
    except InputError as error:
        raise ValueError(str(error).partition(":")[0]) from None
    sentences, names, code = tuple(head["sentences"]), dict(head["names"]), dict(head["code"])
    labels = [label for each in space.parameters for label in (each.name, *each.values)]
    # Joining refuses what is not text.
    "".join([head["name"], *labels, *names, *code.values()])
    "".join(sentences).encode()
    _require(len(set(sentences)) == len(sentences) > 0, "its sentences are not distinct")

    starts, masks, values = arrays["starts"], arrays["masks"], arrays["values"]
    _require(
        len(starts) == len(sentences) + 1
        and starts[0] == 0
        and starts[-1] == len(masks) == len(values)
        and (starts[:-1] < starts[1:]).all(),
        "its rows do not match its sentences",
    )
    _require(_are_patterns(space, masks, values), "a pattern lies outside its parameters")
    if (frequencies := arrays.get("frequencies")) is not None:
        _require(
            len(frequencies) == len(masks)
            and 0 <= frequencies.min() <= frequencies.max() < math.inf,
            "its frequencies are not finite numbers of 0 or more, one for each row",
        )

    excluded = tuple((mask, value) for mask, value in head["excluded"])
    numbers = [*names.values(), *(number for pattern in excluded for number in pattern)]
    _require(
        all(type(number) is int and 0 <= number < 1 << space.bits for number in numbers)
        and _are_patterns(space, *np.array(excluded, np.uint32).reshape(-1, 2).T)
        and set(space.unused_patterns()) <= set(excluded)
        and all((space.decode(named) < space.radices).all() for named in names.values()),
        "a named or illegal grammar lies outside its parameters",
    )
    return System(
        head["name"], space, sentences, starts, masks, values, frequencies, excluded, names, code
    )


def _are_patterns(space: Space, masks: Array, values: Array) -> bool:
    """Whether each pattern fixes whole parameters of the space, and sets no other bit."""
    wide = (field for field in space.fields if field.bit_count() > 1)
    return bool(
        masks.max(initial=0) < 1 << space.bits
        and not (values & ~masks).any()
        and all((((part := masks & field) == 0) | (part == field)).all() for field in wide)
    )
