"""HDF5 files that are written once, whole, with a checksum of every byte.

The checksum is in the user block, which HDF5 readers skip. HDF5's own Fletcher-32 would pass a
block of zeros. The library sees only memory, so it takes no lock and never meets a full disk or a
damaged file.
"""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparsechain.runtime.arrays import Array
from sparsechain.runtime.saving import replacing

USER_BLOCK = 512


class DamagedFileError(Exception):
    """The bytes are not those that were written."""


def _seal(image: memoryview) -> bytes:
    checksum = hashlib.sha256(image[USER_BLOCK:]).hexdigest()
    return f"sparsechain sha256 {checksum}\n".encode().ljust(USER_BLOCK, b"\0")


def image(
    arrays: Mapping[str, Array], attributes: Mapping[str, Mapping[str, Any]] | None = None
) -> memoryview:
    """A file's bytes. Both mappings are by path within the file."""
    import h5py

    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v108", "v108"), userblock_size=USER_BLOCK) as file:
        for name, array in arrays.items():
            file[name] = array
        for name, values in (attributes or {}).items():
            (file[name] if name in file else file.create_group(name)).attrs.update(values)
    content = buffer.getbuffer()
    content[:USER_BLOCK] = _seal(content)
    return content


def write(
    path: Path,
    arrays: Mapping[str, Array],
    attributes: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.write(image(arrays, attributes))


def checked(path: Path) -> bytes:
    """A file's bytes, if they are those that were written."""
    content = path.read_bytes()
    if len(content) <= USER_BLOCK or content[:USER_BLOCK] != _seal(memoryview(content)):
        raise DamagedFileError(path)
    return content


def opened(content: bytes) -> Any:
    """Checked bytes as an `h5py.File`, for the caller to close."""
    import h5py

    return h5py.File(io.BytesIO(content), "r")
