"""The weights of edges that flip fixed bits of a state's number, stored without indices."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.bitset import members
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import (
    LANE_BITS,
    WIDTH,
    load,
    spread,
    unequal,
)
from sparsechain.runtime.machine import require_memory
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.chains.bit_matrix import TILE_BITS
from sparsechain.solvers.chains.sparse import SparseChain, places_among


@dataclass(frozen=True)
class Edges:
    """`weights[p // 16, f, p % 16] / unit` is the chance of taking flip f from position p."""

    flips: Integers
    tiles: Integers
    place_of: Integers  # each tile's place among those in use, or -1
    weights: Array
    present: Words  # [p // 64, f]: a bit for each positive weight
    unit: float
    wanders: bool  # see `Chain.wanders`

    def block(self, positions: Integers) -> SparseChain:
        """The chain on the states at these positions."""
        most = len(positions) * len(self.flips)
        require_memory(16 * most, "the chain's sparse matrix")
        starts = np.zeros(len(positions) + 1, np.int64)
        outer, weights = np.empty(most, np.int32), np.empty(most)
        layout = self.weights, self.flips, self.tiles, self.place_of
        count = _list_edges(*layout, positions, starts, outer, weights)
        outer, weights = outer[:count], weights[:count]
        ends = places_among(positions, WIDTH * len(self.weights))[outer]
        return SparseChain(starts, ends, weights, self.unit, self.wanders, outer)

    def without(self, sources: Words) -> "Edges":
        """The same, less the edges from this bitset of positions."""
        weights, positions = scratch.empty(self.weights.shape, self.weights.dtype), members(sources)
        weights[:] = self.weights
        weights[positions >> LANE_BITS, :, positions & WIDTH - 1] = 0
        return replace(self, weights=weights, present=self.present & ~sources[:, None])

    def subcube(self, positions: Integers, bits: Integers) -> "Edges":
        """Of a whole binary cube: the edges across these bits, among the positions they span."""
        weights = scratch.empty((len(positions) // WIDTH, len(bits), WIDTH), self.weights.dtype)
        present = np.zeros((len(positions) // 64, len(bits)), np.uint64)
        _pick(self.weights, positions, bits, weights, present)
        tiles = np.arange(max(1, len(positions) >> TILE_BITS))
        flips = self.flips[: len(bits)]
        return Edges(flips, tiles, tiles, weights, present, self.unit, self.wanders)


@dataclass(frozen=True)
class WholeCube:
    """What the chains share whose states are all the positions of their edges."""

    edges: Edges

    @cached_property
    def size(self) -> int:
        return WIDTH * len(self.edges.weights)

    @property
    def unit(self) -> float:
        return self.edges.unit

    @property
    def degree(self) -> float:
        return len(self.edges.flips)

    @property
    def roundings(self) -> int:
        return len(self.edges.flips) + 1

    @property
    def wanders(self) -> bool:
        return self.edges.wanders

    def block(self, states: Integers) -> SparseChain:
        return self.edges.block(states)


def narrowed(weights: Array, dtype: DTypeLike) -> Array:
    narrow = scratch.empty(weights.shape, dtype)
    over_slices(partial(np.copyto, casting="unsafe"), narrow.ravel(), weights.ravel())
    return narrow


@kernel
def _list_edges(
    weights: Array,
    flips: Integers,
    tiles: Integers,
    place_of: Integers,
    positions: Integers,
    starts: Integers,
    ends: Array,
    listed: Floats,
) -> int:
    count, within = 0, (1 << TILE_BITS) - 1
    for row, position in enumerate(positions):
        state = tiles[position >> TILE_BITS] << TILE_BITS | position & within
        for index in range(len(flips)):
            other = state ^ flips[index]
            ends[count] = place_of[other >> TILE_BITS] << TILE_BITS | other & within
            listed[count] = weight = weights[position >> LANE_BITS, index, position & WIDTH - 1]
            count += weight != 0
        starts[row + 1] = count
    return count


@kernel
def _pick(
    whole: Array, positions: Integers, bits: Integers, weights: Array, present: Words
) -> None:
    for row in range(len(weights)):
        for lane in range(WIDTH):
            position = np.uint64(positions[WIDTH * row + lane])
            own = whole[position >> np.uint64(LANE_BITS), :, position & np.uint64(WIDTH - 1)]
            for index in range(len(bits)):
                weights[row, index, lane] = own[np.uint64(bits[index])]
        for index in range(len(bits)):
            positive = unequal(load(weights, (row * len(bits) + index) * WIDTH), spread(0, weights))
            present[row >> 2, index] |= positive << np.uint64(WIDTH * (row & 3))
