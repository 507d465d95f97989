"""The grammars that count as having learned a target, as bitsets of codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain.grammars.subcubes import LOW_WORDS, SentencePatterns, subsets
from sparsechain.learners.parses import Parses
from sparsechain.modelling.inputs import NoInputError
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.jit import kernel


@dataclass(frozen=True)
class Goals:
    """Each goal includes the one before it. `heard` is of all the input, in the language or not."""

    target: int
    sentences: Integers
    heard: Parses
    own: Integers  # the target's sentences that are heard

    @cached_property
    def exact(self) -> Words:
        words = np.zeros_like(self.heard.system.legal)
        words[self.target >> 6] = 1 << (self.target & 63)
        return words

    @cached_property
    def language(self) -> Words:
        codes = bitset.members(self.superset)
        if len(codes) == 1:
            return self.superset
        found = self.superset.copy()
        _drop_wider(self.heard.system.patterns, self.sentences, codes, found)
        return found

    @cached_property
    def superset(self) -> Words:
        if len(self.sentences) == len(self.own):
            return self.consistent
        return self._parsing(self.sentences)

    @cached_property
    def consistent(self) -> Words:
        if len(self.own) == len(self.heard.weights):
            return self.heard.complete()
        if not len(self.own):
            raise NoInputError(
                f"no sentence of target {self.heard.system.space.text(self.target)} is heard, so "
                "every grammar is consistent: choose another goal"
            )
        return self._parsing(self.own)

    def _parsing(self, sentences: Integers) -> Words:
        weights = np.ones(len(sentences))
        return Parses.of(self.heard.system, sentences, weights, self.target).complete()


@kernel
def _drop_wider(patterns: SentencePatterns, own: Integers, codes: Integers, found: Words) -> None:
    """Clear the codes that have any sentence but these, which are in order."""
    (starts, masks, values), varying = patterns, 0
    for code in codes:
        varying |= code ^ codes[0]
    # Only the least sub-cube around the codes need be painted.
    ones = codes[0] & ~varying
    for place in range(len(own) + 1):
        first = starts[own[place - 1] + 1] if place else 0
        last = starts[own[place]] if place < len(own) else len(masks)
        for row in range(np.uint64(first), np.uint64(last)):
            mask, value = np.int64(masks[row]), np.int64(values[row])
            if not (value ^ ones) & mask & ~varying:
                low = LOW_WORDS[mask & 63, value & 63]
                for offset in subsets((varying & ~mask) >> 6):
                    found[(value | ones) >> 6 | offset] &= ~low
