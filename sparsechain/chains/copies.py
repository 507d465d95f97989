"""A parameter that the input never tests splits a chain into copies that no edge joins."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparsechain import scratch
from sparsechain.arrays import Array, Integers
from sparsechain.jit import kernel

if TYPE_CHECKING:
    from sparsechain.chains.base import Chain

RUN = 256


@dataclass(frozen=True)
class Copies:
    """`chain` is the first copy, whose states in the whole chain are `states`."""

    chain: "Chain"
    states: Integers
    offsets: Integers  # of each copy's states from those

    def spread(self, values: Array, step: int = 0) -> Array:
        """The first copy's values in every copy, each raised by `step` over the one before."""
        whole = scratch.empty(len(values) * len(self.offsets), values.dtype)
        _spread(values, self.states, self.offsets, step, whole)
        return whole


@kernel
def _spread(values: Array, states: Integers, offsets: Integers, step: int, whole: Array) -> None:
    # Short runs keep the lines that the copies share in the cache.
    for first in range(0, len(states), RUN):
        for copy, offset in enumerate(offsets):
            for place in range(first, min(first + RUN, len(states))):
                whole[np.uint64(states[place] + offset)] = values[np.uint64(place)] + copy * step


def settings_of(bits: int) -> Integers:
    """Every number made of these bits, in order."""
    numbers = np.zeros(1 << bits.bit_count(), np.int64)
    for rank, bit in enumerate(b for b in range(bits.bit_length()) if bits >> b & 1):
        np.add(numbers[: 1 << rank], 1 << bit, out=numbers[1 << rank : 2 << rank])
    return numbers
