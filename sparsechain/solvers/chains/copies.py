"""A parameter that the input never tests splits a chain into copies that no edge joins."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Integers, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.team import over_ranges, parts_for

Part = TypeVar("Part")
RUN = 256


@dataclass(frozen=True)
class Copies(Generic[Part]):
    """`chain` is the first copy, whose states in the whole chain are `states`."""

    chain: Part
    states: Integers
    offsets: Integers  # of each copy's states from those

    @property
    def count(self) -> int:
        return len(self.offsets)

    def spread(self, values: Array, step: int = 0) -> Array:
        """The first copy's values in every copy, each raised by `step` over the one before."""
        whole = scratch.empty(len(values) * self.count, values.dtype)
        self._write(values, self.offsets, step, whole)
        return whole

    def spread_among(self, chosen: Mask, values: Array, blank: float) -> Array:
        """The first copy's values in the chosen copies, and `blank` in the others."""
        whole = scratch.filled(len(values) * self.count, blank, values.dtype)
        self._write(values, self.offsets[chosen], 0, whole)
        return whole

    def _write(self, values: Array, offsets: Integers, step: int, whole: Array) -> None:
        parts = parts_for(len(whole))
        over_ranges(_spread, parts, len(values), values, self.states, offsets, step, whole)

    def locate(self, state: int) -> tuple[int, int]:
        """A state's copy, and its place in that copy."""
        offset = state & int(self.offsets[-1])
        return int(self.offsets.searchsorted(offset)), int(self.states.searchsorted(state - offset))


@kernel
def _spread(
    begin: int,
    end: int,
    values: Array,
    states: Integers,
    offsets: Integers,
    step: int,
    whole: Array,
) -> None:
    # Short runs keep the lines that the copies share in the cache.
    for first in range(begin, end, RUN):
        for copy, offset in enumerate(offsets):
            for place in range(np.uint64(first), np.uint64(min(first + RUN, end))):
                whole[np.uint64(states[place] + offset)] = values[place] + copy * step


def settings_of(bits: int) -> Integers:
    """Every number made of these bits, in order."""
    numbers = np.zeros(1 << bits.bit_count(), np.int64)
    for rank, bit in enumerate(b for b in range(bits.bit_length()) if bits >> b & 1):
        np.add(numbers[: 1 << rank], 1 << bit, out=numbers[1 << rank : 2 << rank])
    return numbers
