"""Which grammars parse which sentences of an input, as a matrix of bits.

States are numbered `code XOR origin`, and cut into tiles of up to 4,096. A sentence stores one
bitset for each setting of the high parameters that its patterns mention, so a sentence that
depends on few parameters takes a few hundred bytes whatever the size of the space.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsechain import scratch, subcubes, team
from sparsechain.arrays import Array, Floats, Integers, Mask, Words
from sparsechain.chains.bit_products import Levels, sum_by_position, sum_by_sentence
from sparsechain.jit import kernel
from sparsechain.lanes import swap_bits
from sparsechain.machine import require_memory
from sparsechain.subcubes import LOW_WORDS
from sparsechain.system import System
from sparsechain.team import over_ranges, parts_for

TILE_BITS = 12
# A space keeps all its tiles while at least one code in this many is legal.
SPARSEST = 12


@dataclass(frozen=True)
class Parses:
    """`bitsets[bitset_of[t, j]]` marks the states of the t-th used tile that parse sentence j.

    Bitset 0 is empty. The bits of illegal states mean nothing: mask them with `legal`.
    """

    system: System
    origin: int
    weights: Floats  # of the sentences, all positive
    reads: Integers  # the bits of a code on which each sentence depends
    tiles: Integers  # the numbers of the tiles in use
    legal: Words  # one row for each of those tiles
    moving: Words  # the legal states that may have edges
    bitsets: Words
    bitset_of: Array
    frozen: int = 0  # the bits of the parameters that the learner never picks

    @classmethod
    def of(cls, system: System, sentences: Integers, weights: Floats, origin: int) -> "Parses":
        """A negative sentence number stands for a sentence that no grammar parses."""
        words = min(len(system.legal), 1 << TILE_BITS - 6)
        legal = renumber(system.legal, origin).reshape(-1, words)
        tiles = np.flatnonzero(legal.any(axis=1) | _is_dense(system))
        starts = system.starts[sentences]
        stops = np.where(sentences < 0, starts, system.starts[sentences + 1])
        reads = np.zeros(len(starts), np.int64)
        _gather_masks(starts, stops, system.masks, reads)
        capacity = np.minimum(1 << np.bitwise_count(reads >> TILE_BITS).astype(int), len(tiles))
        require_memory(
            8 * words * capacity.sum() + 4 * len(tiles) * len(sentences),
            f"intersecting {len(sentences):,} sentences with every language",
        )
        bitsets = np.zeros((1 + capacity.sum(), words), np.uint64)
        bitset_of = np.zeros((len(tiles), len(sentences)), np.int32)
        slots = np.empty(len(legal), np.int32)
        patterns = system.masks, system.values
        _paint(starts, stops, *patterns, origin, reads, tiles, slots, bitsets, bitset_of)
        legal = legal[tiles]
        return cls(system, origin, weights, reads, tiles, legal, legal, bitsets, bitset_of)

    def stopped_at(self, grammars: Words) -> "Parses":
        """The same, but a learner that reaches these grammars stays there."""
        return replace(self, moving=self.moving & ~self.by_position(grammars))

    def freeing(self, parameters: Collection[int]) -> "Parses":
        """The same, but the learner picks among these parameters alone, given by index."""
        fields = enumerate(self.system.space.fields)
        return replace(self, frozen=sum(bits for index, bits in fields if index not in parameters))

    def by_position(self, grammars: Words) -> Words:
        """A bitset of codes, laid out like `legal`."""
        return renumber(grammars, self.origin).reshape(-1, self.legal.shape[1])[self.tiles]

    def complete(self) -> Words:
        """The bitset of the codes of the grammars that parse every sentence."""
        found = self.legal.copy()
        _intersect(self.bitsets, self.bitset_of, found)
        states = np.zeros_like(self.system.legal)
        states.reshape(-1, found.shape[1])[self.tiles] = found
        return renumber(states, self.origin)

    def rows(self, positions: Integers) -> Mask:
        """Whether the state at each of a few positions parses each sentence."""
        tile, place = np.divmod(positions, self.tile_size)
        words = self.bitsets[self.bitset_of[tile], place[:, None] >> 6]
        parsed: Mask = words >> (place[:, None] & 63).astype(np.uint64) & 1 == 1
        return parsed

    @property
    def dense(self) -> bool:
        """If so, every tile is in use, and a state's position is its number."""
        return _is_dense(self.system)

    @property
    def tile_size(self) -> int:
        return 64 * len(self.legal[0])

    @cached_property
    def places(self) -> Integers:
        """The positions of the legal states, in arrays that run over the used tiles."""
        return subcubes.members(self.legal.ravel())

    @cached_property
    def states(self) -> Integers:
        """The numbers of the legal states, in order."""
        states: Integers = self.tiles[self.places >> TILE_BITS] << TILE_BITS
        states |= self.places % self.tile_size
        return states

    def missed(self, amounts: Array) -> Array:
        """For each moving position, the sum of the amounts of the sentences that it misses."""
        return self._sum_by_position(amounts, self.moving, ~np.uint64(0))

    def parsed(self, amounts: Array) -> Array:
        """For each legal position, the sum of the amounts of the sentences that it parses."""
        return self._sum_by_position(amounts, self.legal, np.uint64(0))

    def missed_by(self, vector: Floats) -> Floats:
        """For each sentence, the sum of the vector over the moving positions that miss it."""
        return self._sum_by_sentence(vector, self.moving, ~np.uint64(0))

    def parsed_by(self, vector: Floats) -> Floats:
        """For each sentence, the sum of the vector over the legal positions that parse it."""
        return self._sum_by_sentence(vector, self.legal, np.uint64(0))

    def _sum_by_position(self, amounts: Array, among: Words, invert: np.uint64) -> Array:
        sums = scratch.empty(among.size * 64, amounts.dtype)
        self._run(sum_by_position, among, invert, amounts, sums)
        return sums

    def _sum_by_sentence(self, vector: Floats, among: Words, invert: np.uint64) -> Floats:
        sums = np.zeros((len(self.reads), len(self.tiles)))
        self._run(sum_by_sentence, among, invert, vector, sums)
        # NumPy adds along a contiguous axis pairwise, so the tiles add few roundings.
        totals: Floats = sums.sum(axis=1)
        return totals

    def _run(self, kernel: Callable[..., None], *arguments: Array | np.uint64) -> None:
        parts = parts_for(64 * self.legal.size)
        matrix = self.bitsets, self.bitset_of, *self._levels
        over_ranges(kernel, parts, len(self.tiles), *matrix, *arguments)

    @cached_property
    def _levels(self) -> Levels:
        # A run within one thread's stretch is added up in the same order by any number of threads.
        return Levels.of(self.reads >> TILE_BITS, self.tiles, team.LEAST_STATES >> TILE_BITS)


def _is_dense(system: System) -> bool:
    return SPARSEST * system.grammar_count >= 1 << system.space.bits


def renumber(words: Words, origin: int) -> Words:
    """A bitset of codes as a bitset of the states `code XOR origin`, or the reverse."""
    renumbered = np.empty_like(words)
    _renumber(words, origin, renumbered)
    return renumbered


@kernel
def _renumber(words: Words, origin: int, renumbered: Words) -> None:
    for index in range(len(words)):
        word = words[index ^ origin >> 6]
        for bit in range(6):
            if origin >> bit & 1:
                word = swap_bits(word, bit)
        renumbered[index] = word


@kernel
def _gather_masks(starts: Integers, stops: Integers, masks: Array, reads: Integers) -> None:
    for sentence in range(len(starts)):
        for row in range(starts[sentence], stops[sentence]):
            reads[sentence] |= masks[row]


@kernel
def _paint(
    starts: Integers,
    stops: Integers,
    masks: Array,
    values: Array,
    origin: int,
    reads: Integers,
    tiles: Integers,
    slots: Array,
    bitsets: Words,
    bitset_of: Array,
) -> None:
    words = bitsets.shape[1]
    used = 1
    for sentence in range(len(starts)):
        high = reads[sentence] >> TILE_BITS
        # A slot is -1 where no used tile has these high bits, and 0 until it is painted.
        for tile in range(len(slots)):
            slots[tile] = -1
        for place in range(len(tiles)):
            slots[tiles[place] & high] = 0
        for row in range(starts[sentence], stops[sentence]):
            mask = np.int64(masks[row])
            value = np.int64(values[row]) ^ origin & mask
            low = LOW_WORDS[mask & 63, value & 63]
            free_tiles, free_words = ~(mask >> TILE_BITS) & high, ~(mask >> 6) & (words - 1)
            tile_offset = word_offset = np.int64(0)
            while True:
                slot = value >> TILE_BITS | tile_offset
                if slots[slot] == 0:
                    slots[slot] = used
                    used += 1
                while slots[slot] > 0:
                    bitsets[slots[slot], value >> 6 & (words - 1) | word_offset] |= low
                    word_offset = (word_offset - free_words) & free_words
                    if word_offset == 0:
                        break
                tile_offset = (tile_offset - free_tiles) & free_tiles
                if tile_offset == 0:
                    break
        for place in range(len(tiles)):
            bitset_of[place, sentence] = slots[tiles[place] & high]


@kernel
def _intersect(bitsets: Words, bitset_of: Array, found: Words) -> None:
    for tile in range(len(found)):
        for own in bitset_of[tile]:
            left = np.uint64(0)
            for word in range(found.shape[1]):
                found[tile, word] &= bitsets[own, word]
                left |= found[tile, word]
            if not left:
                break
