"""Work arrays. Within `recycling`, large ones are reused, as fresh pages cost more than a pass."""

import itertools
import math
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import DTypeLike

from sparsechain.arrays import Array
from sparsechain.team import over_slices

CACHE_LINE, PAGE, HUGE_PAGE = 64, 2**12, 2**21
LEAST_BYTES, MOST_BYTES = 2**16, 2**26
_spare: ContextVar[dict[int, list[Array]] | None] = ContextVar("spare", default=None)
# Arrays that start at different places in a page do not compete for the same cache sets.
_offsets = itertools.cycle(range(0, PAGE, 5 * CACHE_LINE))


@contextmanager
def recycling() -> Iterator[None]:
    spare: dict[int, list[Array]] = defaultdict(list)
    token = _spare.set(spare)
    try:
        yield
    finally:
        _spare.reset(token)
        for arrays in spare.values():
            arrays.clear()


def empty(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An uninitialised array. A large one starts on a cache line, near the start of a page."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    if size < LEAST_BYTES:
        return np.empty(shape, dtype)
    # Only powers of two recur, as the sizes of vectors over a cube.
    spare = _spare.get() if size <= MOST_BYTES and size.bit_count() == 1 else None
    page = HUGE_PAGE if size >= 2 * HUGE_PAGE else PAGE
    raw = spare[size].pop() if spare and spare[size] else _fresh(size, page + PAGE)
    # Every view of the result keeps this one alive.
    owner = np.frombuffer(raw.data, np.uint8, size, -raw.ctypes.data % page + next(_offsets))
    if spare is not None:
        weakref.finalize(owner, spare[size].append, raw).atexit = False
    return owner.view(dtype).reshape(shape)


def _fresh(size: int, padding: int) -> Array:
    """As many spare bytes of other sizes are given back first, so that spares add to no peak."""
    wanted = size
    for other, arrays in (_spare.get() or {}).items():
        while arrays and wanted > 0 and size <= 4 * other <= 16 * size:
            del arrays[-1]
            wanted -= other
    return np.empty(size + padding, np.uint8)


def filled(size: int, value: float | Array, dtype: DTypeLike = np.float64) -> Array:
    if 8 * size < LEAST_BYTES:
        return np.full(size, value, dtype)
    array = empty(size, dtype)
    over_slices(_fill, value, array)
    return array


def _fill(value: float | Array, array: Array) -> None:
    array[:] = value
