"""Which grammars parse which sentences of an input, as a matrix of bits.

States are numbered `code XOR origin`, so that the origin is state 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sparsechain.grammars.subcubes import LOW_WORDS, SentencePatterns, settings_in, subsets
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.bitset import renumber
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.machine import require_memory
from sparsechain.solvers.chains.bit_matrix import TILE_BITS, BitMatrix

# A space keeps all its tiles while at least one code in this many is legal.
SPARSEST = 12
MANY_SENTENCES = 64


@dataclass(frozen=True)
class Parses(BitMatrix):
    """The matrix of bits whose features are the input's sentences."""

    system: System
    origin: int
    dense: bool  # if so, every tile is in use, and a state's position is its number

    @classmethod
    def of(
        cls,
        system: System,
        sentences: Integers,
        weights: Floats,
        origin: int,
        every_setting: bool = False,
    ) -> "Parses":
        """A negative sentence number stands for a sentence that no grammar parses.

        With `every_setting`, a learner may also be at an illegal setting, and move from it.
        """
        dense = every_setting or SPARSEST * system.grammar_count >= 1 << system.space.bits
        words = min(len(system.legal), 1 << TILE_BITS - 6)
        legal = renumber(system.legal, origin).reshape(-1, words)
        tiles = np.flatnonzero(legal.any(axis=1) | dense)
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
        _paint(system.patterns, sentences, origin, reads, tiles, slots, bitsets, bitset_of)
        legal = legal[tiles]
        found = cls(weights, reads, tiles, legal, legal, bitsets, bitset_of, system, origin, dense)
        if not every_setting:
            return found
        return replace(found.masked, moving=found.by_position(settings_in(system.space)))

    @cached_property
    def masked(self) -> "Parses":
        """The same, but no illegal state has a bit: so the bits alone say what parses."""
        if not (deciding := deciding_bits(self.system)):
            return self
        reads = self.reads | deciding
        tiles, sentences, bitset_of = self.distinct(reads)
        bitsets = np.zeros((1 + len(tiles), self.legal.shape[1]), np.uint64)
        bitsets[1:] = self.bitsets[self.bitset_of[tiles, sentences]] & self.legal[tiles]
        return replace(self, reads=reads, bitsets=bitsets, bitset_of=bitset_of)

    def distinct(self, reads: Integers) -> tuple[Integers, Integers, Array]:
        """For features that read these bits: a tile and a feature for each bitset that can differ.

        The third array numbers those bitsets from 1, as `bitset_of` does.
        """
        keys = (self.tiles[:, None] & reads >> TILE_BITS) * len(reads) + np.arange(len(reads))
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        require_memory(32 * self.legal.shape[1] * len(firsts), "the learner's conditions")
        tiles, features = np.divmod(firsts, len(reads))
        return tiles, features, (numbers + 1).reshape(keys.shape).astype(np.int32)

    @cached_property
    def place_of(self) -> Integers:
        """Each tile's place among those in use, or -1."""
        places = np.full(len(self.system.legal) // self.legal.shape[1], -1)
        places[self.tiles] = np.arange(len(self.tiles))
        return places

    def positions_of(self, states: Array) -> Integers:
        """Negative for a state whose tile is not in use."""
        firsts = self.place_of[states >> TILE_BITS] * self.tile_size
        positions: Integers = firsts + states % self.tile_size
        return positions

    def having(self, values: tuple[tuple[int, int], ...]) -> Words:
        """The moving states whose parameters, by index, have one of the values marked by a bit."""
        return self.moving & self.by_position(settings_in(self.system.space, values))

    def stopped_at(self, grammars: Words) -> "Parses":
        """The same, but a learner that reaches these grammars stays there."""
        stopped = replace(self, moving=self.moving & ~self.by_position(grammars))
        if (condensed := self.condensed) is not self:
            # The same sentences are alike, and finding them again would take longer than a solve.
            vars(stopped)["merged"] = replace(condensed, moving=stopped.moving)
        return stopped

    @property
    def condensed(self) -> "Parses":
        """`merged`, if the sentences are so many that this is sure to pay."""
        return self.merged if len(self.weights) >= MANY_SENTENCES else self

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


@lru_cache(4)
def deciding_bits(system: System) -> int:
    """The bits of a code on which its legality depends."""
    flips = (1 << bit for bit in range(system.space.bits))
    return sum(flip for flip in flips if (renumber(system.legal, flip) != system.legal).any())


@kernel
def _gather_masks(starts: Integers, stops: Integers, masks: Array, reads: Integers) -> None:
    for sentence in range(len(starts)):
        for row in range(starts[sentence], stops[sentence]):
            reads[sentence] |= masks[row]


@kernel
def _paint(
    patterns: SentencePatterns,
    sentences: Integers,
    origin: int,
    reads: Integers,
    tiles: Integers,
    slots: Array,
    bitsets: Words,
    bitset_of: Array,
) -> None:
    starts, masks, values = patterns
    words, used = bitsets.shape[1], 1
    for sentence in range(len(sentences)):
        number = sentences[sentence]
        if number < 0:
            continue
        high = reads[sentence] >> TILE_BITS
        # A slot is -1 where no used tile has these high bits, and 0 until it is painted.
        for tile in range(len(slots)):
            slots[tile] = -1
        for place in range(len(tiles)):
            slots[tiles[place] & high] = 0
        for row in range(starts[number], starts[number + 1]):
            mask = np.int64(masks[row])
            value = np.int64(values[row]) ^ origin & mask
            low = LOW_WORDS[mask & 63, value & 63]
            for tile_offset in subsets(~(mask >> TILE_BITS) & high):
                slot = value >> TILE_BITS | tile_offset
                if slots[slot] == 0:
                    slots[slot] = used
                    used += 1
                if slots[slot] > 0:
                    for offset in subsets(~(mask >> 6) & (words - 1)):
                        bitsets[slots[slot], value >> 6 & (words - 1) | offset] |= low
        for place in range(len(tiles)):
            bitset_of[place, sentence] = slots[tiles[place] & high]


@kernel
def _intersect(bitsets: Words, bitset_of: Array, found: Words) -> None:
    for tile in range(len(found)):
        for sentence in range(bitset_of.shape[1]):
            own, left = bitset_of[tile, sentence], np.uint64(0)
            for word in range(found.shape[1]):
                found[tile, word] &= bitsets[own, word]
                left |= found[tile, word]
            if not left:
                break
