"""A matrix of bits that says which state has which weighted feature, and its products.

States are cut into tiles of up to 4,096. A feature stores one bitset for each setting of the high
bits on which it depends, so one that depends on few takes a few hundred bytes at any size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sparsechain.runtime import bitset, scratch, team
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask, Words
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import scramble
from sparsechain.runtime.team import over_ranges, parts_for
from sparsechain.solvers.chains.bit_products import Levels, sum_by_feature, sum_by_position

TILE_BITS = 12
_SALTS = scramble(np.arange(1, 65, dtype=np.uint64)) | np.uint64(1)  # one for each word of a tile


@dataclass(frozen=True)
class BitMatrix:
    """`bitsets[bitset_of[t, j]]` marks the states of the t-th used tile that have feature j.

    Bitset 0 is empty. The bits of illegal states mean nothing: mask them with `legal`.
    """

    weights: Floats  # of the features, all positive
    reads: Integers  # the bits of a state's number on which each feature depends
    tiles: Integers  # the numbers of the tiles in use
    legal: Words  # one row for each of those tiles
    moving: Words  # the states that may have edges. One that is not legal must have no feature
    bitsets: Words
    bitset_of: Array

    def rows(self, positions: Integers) -> Mask:
        """For each of a few positions, whether it has each feature."""
        tile, place = np.divmod(positions, self.tile_size)
        words = self.bitsets[self.bitset_of[tile], place[:, None] >> 6]
        held: Mask = words >> (place[:, None] & 63).astype(np.uint64) & 1 == 1
        return held

    @cached_property
    def merged(self) -> Self:
        """The same, with one feature for all those that the same legal states have."""
        count = len(self.weights)
        keys, slots, firsts = (
            np.zeros(count, np.uint64),
            np.full(2 * count + 1, -1),
            np.arange(count),
        )
        _first_alike(self.bitsets, self.bitset_of, self.legal, keys, slots, firsts)
        (kept,) = (firsts == np.arange(len(firsts))).nonzero()
        if len(kept) == len(firsts):
            return self
        weights = np.bincount(firsts, self.weights)[kept]
        bitset_of = np.ascontiguousarray(self.bitset_of[:, kept])
        return replace(self, weights=weights, reads=self.reads[kept], bitset_of=bitset_of)

    @property
    def tile_size(self) -> int:
        return 64 * len(self.legal[0])

    @cached_property
    def places(self) -> Integers:
        """The positions of the states that are legal or move, in arrays over the used tiles."""
        return bitset.members((self.legal | self.moving).ravel())

    @cached_property
    def states(self) -> Integers:
        """The numbers of those states, in order."""
        states: Integers = self.tiles[self.places >> TILE_BITS] << TILE_BITS
        states |= self.places % self.tile_size
        return states

    def missed(self, amounts: Array) -> Array:
        """For each moving position, the sum of the amounts of the features that it misses."""
        return self._sum_by_position(amounts, self.moving, ~np.uint64(0))

    def held(self, amounts: Array) -> Array:
        """For each legal position, the sum of the amounts of the features that it has."""
        return self._sum_by_position(amounts, self.legal, np.uint64(0))

    def missed_by(self, vector: Floats) -> Floats:
        """For each feature, the sum of the vector over the moving positions that miss it."""
        return self._sum_by_feature(vector, self.moving, ~np.uint64(0))

    def held_by(self, vector: Floats) -> Floats:
        """For each feature, the sum of the vector over the legal positions that have it."""
        return self._sum_by_feature(vector, self.legal, np.uint64(0))

    def _sum_by_position(self, amounts: Array, among: Words, invert: np.uint64) -> Array:
        sums = scratch.empty(among.size * 64, amounts.dtype)
        self._run(sum_by_position, among, invert, amounts, sums)
        return sums

    def _sum_by_feature(self, vector: Floats, among: Words, invert: np.uint64) -> Floats:
        sums = np.zeros((len(self.reads), len(self.tiles)))
        self._run(sum_by_feature, among, invert, vector, sums)
        # NumPy adds along a contiguous axis pairwise, so the tiles add few roundings.
        totals: Floats = sums.sum(axis=1)
        return totals

    def _run(self, function: Callable[..., None], *arguments: Array | np.uint64) -> None:
        parts = parts_for(64 * self.legal.size)
        matrix = self.bitsets, self.bitset_of, *self._levels
        over_ranges(function, parts, len(self.tiles), *matrix, *arguments)

    @cached_property
    def _levels(self) -> Levels:
        # A run within one thread's stretch is added up in the same order by any number of threads.
        return Levels.of(self.reads >> TILE_BITS, self.tiles, team.LEAST_STATES >> TILE_BITS)


@kernel
def _first_alike(
    bitsets: Words, bitset_of: Array, legal: Words, keys: Words, slots: Integers, firsts: Integers
) -> None:
    """Find the first feature that equals each on the legal states. A hash only proposes it."""
    tiles, count = bitset_of.shape
    for tile in range(tiles):
        for feature in range(count):
            key, own = np.uint64(tile), bitset_of[tile, feature]
            for word in range(legal.shape[1]):
                bits = bitsets[own, word] & legal[tile, word]
                key += (bits ^ bits >> np.uint64(29)) * _SALTS[word]
            keys[feature] += scramble(key)
    for feature in range(count):
        slot = np.int64(keys[feature] % np.uint64(len(slots)))
        while slots[slot] >= 0:
            other = slots[slot]
            differ = keys[other] ^ keys[feature]
            for tile in range(0 if differ else tiles):
                own, theirs = bitset_of[tile, feature], bitset_of[tile, other]
                for word in range(legal.shape[1]):
                    differ |= (bitsets[own, word] ^ bitsets[theirs, word]) & legal[tile, word]
            if not differ:
                firsts[feature] = other
                break
            slot = np.int64((slot + 1) % len(slots))
        slots[slot] = firsts[feature]
