"""The weights of the edges between grammars that differ in one parameter.

A neighbour is `state XOR flip`: one flip for a binary parameter, and one for each non-zero
pattern of a wider field. For each sentence, an and-not of two bitsets marks the 64 states that
gain it from their neighbour, and a positional population count adds its weight to those 64 edges.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import DTypeLike

from sparsechain import scratch
from sparsechain.arrays import Array, Floats, Integers, Words
from sparsechain.chains.parses import TILE_BITS, Parses
from sparsechain.chains.sparse import SparseChain, places_among
from sparsechain.jit import kernel
from sparsechain.lanes import (
    LANE_BITS,
    WIDTH,
    add_where,
    keep,
    load,
    spread,
    store,
    swap,
    swap_bits,
    trailing_zeros,
    unequal,
)
from sparsechain.machine import require_memory
from sparsechain.space import Space
from sparsechain.team import over_ranges, over_slices, parts_for

BATCH = 4  # sentences, as `_add_batch` takes them


@dataclass(frozen=True)
class Edges:
    """`weights[p // 16, f, p % 16] / unit` is the chance of taking flip f from position p."""

    flips: Integers
    tiles: Integers
    place_of: Integers  # each tile's place among those in use, or -1
    weights: Array
    present: Words  # [p // 64, f]: a bit for each positive weight
    unit: float
    greedy: bool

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
        return SparseChain(starts, ends, weights, self.unit, not self.greedy, outer)

    def subcube(self, positions: Integers, bits: Integers) -> "Edges":
        """Of a whole binary cube: the edges across these bits, among the positions they span."""
        weights = scratch.empty((len(positions) // WIDTH, len(bits), WIDTH), self.weights.dtype)
        present = np.zeros((len(positions) // 64, len(bits)), np.uint64)
        _pick(self.weights, positions, bits, weights, present)
        tiles = np.arange(max(1, len(positions) >> TILE_BITS))
        flips = self.flips[: len(bits)]
        return Edges(flips, tiles, tiles, weights, present, self.unit, self.greedy)


def narrowed(weights: Array, dtype: DTypeLike) -> Array:
    narrow = scratch.empty(weights.shape, dtype)
    over_slices(partial(np.copyto, casting="unsafe"), narrow.ravel(), weights.ravel())
    return narrow


@lru_cache(8)
def flips_of(space: Space, frozen: int = 0) -> tuple[Integers, Integers, int]:
    """The flips, lowest first, and the chance of trying each as numerators and a denominator."""
    common = math.lcm(*(radix - 1 for radix in space.radices))
    pairs = sorted(
        (pattern << shift, common // (len(parameter.values) - 1))
        for parameter, shift in zip(space.parameters, space.shifts, strict=True)
        for pattern in range(1, 1 << parameter.width)
    )
    flips, shares = np.array(pairs).T.copy()
    shares[flips & frozen != 0] = 0
    return flips, shares, common * sum(not field & frozen for field in space.fields)


def neighbour_edges(parses: Parses, greedy: bool) -> Edges:
    """Each edge weighs the sentences that its source misses and, if greedy, its end parses."""
    flips, shares, choices = flips_of(parses.system.space, parses.frozen)
    reading = (parses.reads & flips[:, None] != 0) & greedy
    pairs = np.flatnonzero(reading)
    counted = reading if greedy else np.True_
    largest = (shares * (counted * parses.weights).sum(axis=-1)).max()
    whole = largest < 2**16 and (parses.weights % 1 == 0).all()
    dtype = np.min_scalar_type(int(largest)) if whole else np.dtype(np.float64)
    positions = parses.legal.size * 64
    require_memory(positions * len(flips) * dtype.itemsize, "the chain's edges")
    weights = scratch.empty((positions // WIDTH, len(flips), WIDTH), dtype)
    present = np.empty((positions // 64, len(flips)), np.uint64)
    place_of = np.full(len(parses.system.legal) // parses.legal.shape[1], -1)
    place_of[parses.tiles] = np.arange(len(parses.tiles))
    over_ranges(
        _assemble,
        parts_for(positions),
        len(parses.tiles),
        parses.bitsets,
        parses.bitset_of,
        parses.legal,
        parses.moving,
        parses.tiles,
        place_of,
        np.searchsorted(pairs, np.arange(len(flips) + 1) * len(parses.reads)),
        pairs % len(parses.reads),
        (shares[:, None] * parses.weights).astype(dtype),
        np.empty(0, dtype) if greedy else parses.missed(parses.weights.astype(dtype)),
        flips,
        shares,
        weights,
        present,
    )
    # The bound that chose the type is loose, and a sweep's time goes with its bytes.
    if dtype == np.uint16 and weights.max() < 2**8:
        weights = narrowed(weights, np.uint8)
    return Edges(
        flips, parses.tiles, place_of, weights, present, choices * math.fsum(parses.weights), greedy
    )


@kernel
def _flip_tile(source: Words, row: int, flip: int, flipped: Words, place: int) -> None:
    """Copy a row's bitset to a place, as the bitset of the states whose neighbour is in it."""
    words = source.shape[1]
    across = flip >> 6 & words - 1
    for word in range(words % WIDTH):
        flipped[place, word] = source[row, word ^ across]
    for start in range(0, words & -WIDTH, WIDTH):
        block = load(source, row * words + (start ^ across & -WIDTH))
        block = swap(block, 1) if across & 1 else block
        block = swap(block, 2) if across & 2 else block
        block = swap(block, 4) if across & 4 else block
        store(flipped, place * words + start, swap(block, 8) if across & 8 else block)
    low = np.uint64(flip & 63)
    while low:
        bit, low = trailing_zeros(low), low & low - np.uint64(1)
        for word in range(words):
            flipped[place, word] = swap_bits(flipped[place, word], bit)


@kernel
def _add_batch(gains: Words, amounts: Array, sums: Array) -> None:
    """Add four amounts where their bitsets say, with one pass over the sums."""
    first, second, third, fourth = amounts[0], amounts[1], amounts[2], amounts[3]
    for word in range(gains.shape[1]):
        bits = gains[0, word], gains[1, word], gains[2, word], gains[3, word]
        add_where(sums, 64 * word, bits[0], first)
        add_where(sums, 64 * word, bits[1], second)
        add_where(sums, 64 * word, bits[2], third)
        add_where(sums, 64 * word, bits[3], fourth)


@kernel
def _assemble(
    begin: int,
    end: int,
    bitsets: Words,
    bitset_of: Array,
    legal: Words,
    moving: Words,
    tiles: Integers,
    place_of: Integers,
    starts: Integers,
    readers: Integers,
    amounts: Array,
    missed: Array,
    flips: Integers,
    shares: Integers,
    weights: Array,
    present: Words,
) -> None:
    """A flip's `readers`, from its place in `starts`, are the sentences that it can gain.

    A learner that is not greedy has none, and `missed` is the weight that each position misses.
    """
    words = legal.shape[1]
    sums, batch = np.empty(64 * words, weights.dtype), np.empty(BATCH, weights.dtype)
    allowed, gains = np.empty((1, words), np.uint64), np.empty((BATCH, words), np.uint64)
    for tile in range(begin, end):
        for index, flip in enumerate(flips):
            other = place_of[tiles[tile] ^ flip >> TILE_BITS]
            sums[:] = 0
            allowed[:] = 0
            if other >= 0 and shares[index]:
                _flip_tile(legal, other, flip, allowed, 0)
                for place in range(len(sums) if len(missed) else 0):
                    sums[place] = missed[np.uint64(tile * len(sums) + place)] * shares[index]
                waiting = 0
                for sentence in readers[starts[index] : starts[index + 1]]:
                    own, theirs = bitset_of[tile, sentence], bitset_of[other, sentence]
                    if theirs == 0:
                        continue
                    _flip_tile(bitsets, theirs, flip, gains, waiting)
                    found = np.uint64(0)
                    for word in range(words):
                        gains[waiting, word] &= ~bitsets[own, word]
                        found |= gains[waiting, word]
                    batch[waiting] = amounts[index, sentence]
                    if (waiting := waiting + (found != 0)) == BATCH:
                        _add_batch(gains, batch, sums)
                        waiting = 0
                if waiting:
                    batch[waiting:] = 0
                    _add_batch(gains, batch, sums)
            for word in range(words):
                kept, positive = allowed[0, word] & moving[tile, word], np.uint64(0)
                for part in range(4):
                    shift, start = np.uint64(WIDTH * part), 64 * word + WIDTH * part
                    vector = keep(load(sums, start), kept >> shift)
                    positive |= unequal(vector, spread(0, sums)) << shift
                    store(weights, (tile * len(sums) + start) * len(flips) + index * WIDTH, vector)
                present[tile * words + word, index] = positive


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
