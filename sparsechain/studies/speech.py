"""What a population says: each grammar's own input, mixed in proportion to its speakers.

Sentences with the same patterns are one **kind**. No learner can tell them apart, so the first of
each kind is heard for them all. Real systems have many times fewer kinds than sentences.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsechain.grammars.subcubes import subsets
from sparsechain.grammars.system import System
from sparsechain.learners.parses import Parses
from sparsechain.modelling.inputs import Input
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.machine import require_memory
from sparsechain.sweeps.chain_keys import pattern_hashes, ranks

# A sentence that is dying out stays this rare, relative to the commonest, so it is still heard.
RAREST = 1e-100


class _Kinds(NamedTuple):
    firsts: Integers  # each kind's first sentence
    labels: Integers  # each sentence's kind

    def totals(self, amounts: Floats | None = None) -> Floats:
        """For each kind, the sum of its sentences' amounts, or else their number."""
        return np.bincount(self.labels, amounts).astype(np.float64)


@dataclass(frozen=True)
class Speech:
    """A grammar speaks as it would as a target. One whose sentences have no weight is silent.

    `noise` is the share of its sentences that are instead drawn evenly from outside its language.
    """

    system: System
    weights: Floats | None = None
    noise: float | None = None

    def of(self, population: Floats) -> Input:
        """The input from a distribution that follows `system.grammars`."""
        own = self._by_rows if self._has_frequencies else self._by_sets
        if self.noise is None:
            said = own(population)
        else:
            # A grammar that has every sentence can make no noise.
            erring = self.noise * population * (self._outside[1] > 0)
            said = own(population - erring) + self._noise(erring)
        if not said.any():
            raise InputError(
                "a generation hears nothing, as no sentence of its parents has a weight: "
                "give one a weight above 0"
            )
        said[said > 0] = np.maximum(said[said > 0] / said.max(), RAREST)
        return Input.of(self._kinds.firsts, said)

    @property
    def _has_frequencies(self) -> bool:
        return self.weights is None and self.system.frequencies is not None

    @cached_property
    def _kinds(self) -> _Kinds:
        hashes = ranks(pattern_hashes(self.system, np.empty(0)))
        _, firsts, labels = np.unique(hashes, return_index=True, return_inverse=True)
        # The input's sentences must be in order.
        return _Kinds(*np.unique(firsts[labels], return_inverse=True))

    @cached_property
    def _parses(self) -> tuple[Integers, Parses, Floats]:
        """The kinds that have weight, their parses, and each grammar's total."""
        given = self.weights
        weights = self._kinds.totals(None if given is None else given / given.max())
        kinds = np.flatnonzero(weights)
        parses = Parses.of(self.system, self._kinds.firsts[kinds], weights[kinds], origin=0)
        return kinds, parses, parses.held(parses.weights)

    def _by_sets(self, population: Floats) -> Floats:
        kinds, parses, totals = self._parses
        rates, said = np.zeros(len(totals)), np.zeros(len(self._kinds.firsts))
        rates[parses.places] = population
        np.divide(rates, totals, out=rates, where=totals > 0)
        said[kinds] = parses.weights * parses.held_by(rates)
        return said

    @cached_property
    def _outside(self) -> tuple[Parses, Floats]:
        """The parses of all kinds, and the number of sentences that each grammar lacks."""
        parses = Parses.of(self.system, self._kinds.firsts, self._kinds.totals(), origin=0)
        return parses, len(self.system.sentences) - parses.held(parses.weights)[parses.places]

    def _noise(self, erring: Floats) -> Floats:
        parses, lacking = self._outside
        rates = np.zeros(64 * parses.legal.size)
        rates[parses.places] = erring / np.maximum(lacking, 1)
        return parses.weights * parses.missed_by(rates)

    @cached_property
    def _totals(self) -> Floats:
        """By code, the sum of the frequencies of the rows that match."""
        system = self.system
        require_memory(16 << system.space.bits, "mixing the languages of a population")
        totals = np.zeros(1 << system.space.bits)
        _over_rows(system.masks, system.values, np.asarray(system.frequencies), totals, True)
        return totals

    def _by_rows(self, population: Floats) -> Floats:
        system, totals = self.system, self._totals[self.system.grammars]
        rates, rows = np.zeros(len(self._totals)), np.zeros(len(system.masks))
        rates[system.grammars] = population / np.where(totals > 0, totals, np.inf)
        _over_rows(system.masks, system.values, rows, rates, False)
        rows *= np.asarray(system.frequencies)
        return self._kinds.totals(np.add.reduceat(rows, system.starts[:-1]))


@kernel
def _over_rows(masks: Array, values: Array, rows: Floats, codes: Floats, to_codes: bool) -> None:
    """Add each row's entry to those of the codes that match it, or theirs to its."""
    for row in range(len(masks)):
        for offset in subsets(~np.int64(masks[row]) & len(codes) - 1):
            if to_codes:
                codes[values[row] | offset] += rows[row]
            else:
                rows[row] += codes[values[row] | offset]
