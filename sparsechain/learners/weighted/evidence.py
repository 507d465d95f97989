"""One input, in the forms in which the learners with weights use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain.learners.parses import Parses
from sparsechain.learners.weighted.diagrams import Diagrams
from sparsechain.learners.weighted.slots import Slots
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Floats, Words
from sparsechain.runtime.machine import require_memory

# In place of a share: for an illegal grammar, and for one that parses everything. The latter is
# above any draw, however it is rounded.
ILLEGAL, COMPLETE = -1.0, 2.0
TABLE_BYTES = 32  # for each code, while the shares are found


@dataclass(frozen=True)
class Evidence:
    """The origin of the parses is 0, so that their states are codes."""

    parses: Parses

    @cached_property
    def slots(self) -> Slots:
        return Slots.of(self.parses.system.space)

    @cached_property
    def legal(self) -> Diagrams:
        return Diagrams.of(self.parses.system.space, [self.parses.system.legal])

    @cached_property
    def shares(self) -> Floats:
        """By code, the share of the input that a grammar parses."""
        return self.shares_under(self.parses.weights)

    def shares_under(self, weights: Floats) -> Floats:
        """The same, if the sentences had these weights."""
        parses, space = self.parses, self.parses.system.space
        require_memory(
            TABLE_BYTES << space.bits, f"a learner with weights for {len(space)} parameters"
        )
        shares = np.full(1 << space.bits, ILLEGAL)
        shares[parses.states] = parses.held(weights)[parses.places] / weights.sum()
        shares[bitset.members(parses.complete())] = COMPLETE
        return shares

    @cached_property
    def chances(self) -> Floats:
        """Of the kinds of sentence. Sentences are of one kind if the same grammars parse them."""
        chances: Floats = self.parses.merged.weights / self.parses.weights.sum()
        return chances

    @cached_property
    def parsers(self) -> Diagrams:
        """For each kind of sentence, the legal grammars that parse it."""
        return Diagrams.of(self.parses.system.space, self._bitsets())

    @cached_property
    def failers(self) -> Diagrams:
        """For each kind of sentence, the legal grammars that fail on it."""
        system = self.parses.system
        return Diagrams.of(system.space, (system.legal & ~words for words in self._bitsets()))

    def _bitsets(self) -> Iterator[Words]:
        parses = self.parses.merged
        for numbers in parses.bitset_of.T:
            words = np.zeros_like(parses.system.legal)
            tiles = words.reshape(-1, parses.legal.shape[1])
            tiles[parses.tiles] = parses.bitsets[numbers] & parses.legal
            yield words
