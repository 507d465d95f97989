"""A 128-bit key for every target's chain at once, with the states as the target sees them.

Draw a number a[i, v] modulo the prime p = 2^61 - 1 for each value v of each parameter i, such that
a parameter's numbers add up to 1. The hash of a set S of grammars, seen from t, is

    H(S, t) = sum over g in S of the product over i of a[i, value of parameter i in g seen from t].

Different sets give different polynomials of degree at most n in the a, which agree with chance at
most n / p (the Schwartz-Zippel lemma). Two independent draws make the two words of a key.

A parameter on which S does not depend contributes the factor 1. So H(S, t) for all t takes one
butterfly pass for each parameter that S mentions, over a table of those parameters alone. A
target's key is the sum of its sentences' hashes, each scrambled with the sentence's weight, and of
the hash of the legal grammars.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.grammars.subcubes import subsets
from sparsechain.grammars.system import System
from sparsechain.modelling.question import Question
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included
from sparsechain.runtime.lanes import scramble
from sparsechain.store.mirrors import seen_from, wide_fields
from sparsechain.sweeps.scope import scrambled

PRIME = np.uint64(2**61 - 1)
# One for each word of a key.
SALTS = scrambled(np.arange(2), "salts")


class _Axes(NamedTuple):
    """The parameters of a table, first to last. `factors` has a[i, v] for each word of a key."""

    mask: int
    radices: Integers
    lengths: Integers
    factors: Words

    @classmethod
    def of(cls, space: Space, mask: int, factors: Words) -> "_Axes":
        chosen = [index for index, field in enumerate(space.fields) if field & mask]
        radices = np.array([space.radices[index] for index in chosen], np.int64)
        lengths = np.array([1 << space.parameters[index].width for index in chosen], np.int64)
        return cls(mask, radices, lengths, factors.take(chosen, axis=1))


class _Sentences(NamedTuple):
    """A system's patterns, and what a question makes of each sentence."""

    starts: Integers
    masks: Array
    values: Array
    frequencies: Floats  # of the patterns, or empty where they do not decide the input
    weights: Floats
    heard_outside: Array  # whether a target that lacks the sentence hears it too


@dataclass(frozen=True)
class ChainKeys:
    """Sentences that are alike are hashed once: `chosen` stands for `counts` sentences each."""

    system: System
    sentences: _Sentences
    chosen: Integers
    counts: Words
    mentions: Integers  # the bits of the parameters on which each chosen sentence depends

    @classmethod
    def of(cls, question: Question) -> "ChainKeys":
        system, count = question.system, len(question.system.sentences)
        weights = np.ones(count) if question.weights is None else question.weights
        outside = np.full(count, question.noise is not None)
        if question.mixture is not None or question.corpus is not None:
            heard = replace(question, noise=None).heard(int(system.grammars[0]))
            known, weights = heard.sentences >= 0, np.zeros(count)
            weights[heard.sentences[known]] = heard.weights[known]
            outside |= weights > 0
        frequencies = frequencies_of(question)
        contents = pattern_hashes(system, frequencies)
        kinds = ranks(contents + scramble(weights.view(np.uint64) - SALTS[:, None]))
        _, chosen, counts = np.unique(kinds, return_index=True, return_counts=True)
        mentions = np.bitwise_or.reduceat(system.masks, system.starts[:-1])[chosen].astype(np.int64)
        for field in wide_fields(system.space):
            mentions[mentions & field > 0] |= field
        parts = system.starts, system.masks, system.values, frequencies, weights, outside
        return cls(system, _Sentences(*parts), chosen, counts.astype(np.uint64), mentions)

    @property
    def steps(self) -> float:
        """About how many table entries `keys` will compute."""
        bits = np.append(np.bitwise_count(self.mentions), [self.system.space.bits] * 2)
        return float(((bits + 2.0) * 2.0**bits).sum())

    def keys(self) -> Words:
        """Two rows, in the order of the legal grammars."""
        space = self.system.space
        factors = scrambled(np.arange(2 * len(space) * max(space.radices)), "factors") % PRIME
        factors = factors.reshape(2, len(space), -1)
        order = np.argsort(self.mentions)
        masks, firsts = np.unique(self.mentions[order], return_index=True)
        groups = list(zip(masks.tolist(), np.split(order, firsts[1:]), strict=True))
        everything = _Axes.of(space, 2**space.bits - 1, factors)
        legal = bitset.unpack(self.system.legal, 2**space.bits)
        keys = np.array([_hashes(legal, everything, word) for word in range(2)])
        keys.reshape(2, *everything.lengths)[...] += self._total(groups, factors)
        return keys[:, self.system.grammars]

    def _total(self, groups: list[tuple[int, Integers]], factors: Words) -> Words:
        """Tables whose masks are near in order share parameters, so most sums stay small."""
        if half := len(groups) // 2:
            return self._total(groups[:half], factors) + self._total(groups[half:], factors)
        (mask, members), space = groups[0], self.system.space
        axes = _Axes.of(space, mask, factors)
        table = _sum_sentences(self.sentences, self.chosen[members], self.counts[members], axes)
        return table.reshape(2, *(1 << (field & mask).bit_count() for field in space.fields))


def pattern_hashes(system: System, frequencies: Floats) -> Words:
    """Two rows, which hash each sentence's patterns, and their frequencies unless that is empty."""
    patterns = system.masks.astype(np.uint64) << np.uint64(32) | system.values
    rows = scramble(patterns + SALTS[:, None])
    if len(frequencies):
        rows = scramble(rows + frequencies.view(np.uint64))
    return np.add.reduceat(rows, system.starts[:-1], axis=1)


def frequencies_of(question: Question) -> Floats:
    """The frequencies of the system's patterns, or none if the question does not hear by them."""
    given = question.weights, question.mixture, question.corpus
    if question.system.frequencies is None or any(each is not None for each in given):
        return np.empty(0)
    return question.system.frequencies


def ranks(keys: Words) -> Integers:
    """Each column's place among the distinct columns."""
    order = np.lexsort(keys)
    ordered, places = keys[:, order], np.zeros(len(order), np.int64)
    places[order[1:]] = np.cumsum((ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    return places


def class_keys(space: Space, grammars: Integers, classes: Integers) -> Words:
    """Each grammar's key for its own class, as it sees it. This takes a step for each pair."""
    order, keys = np.argsort(classes), np.empty((2, len(grammars)), np.uint64)
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1, append=-1))
    keys[:, order] = _class_keys(grammars[order], starts, wide_fields(space), SALTS)
    return keys


@allocating_kernel
def _class_keys(members: Integers, starts: Integers, wide: Integers, salts: Words) -> Words:
    keys = np.empty((2, len(members)), np.uint64)
    for index in range(len(starts) - 1):
        for place in range(starts[index], starts[index + 1]):
            first = second = np.uint64(0)
            for member in members[starts[index] : starts[index + 1]]:
                seen = np.uint64(seen_from(members[place], member, wide))
                first += scramble(salts[0] ^ seen)
                second += scramble(salts[1] ^ seen)
            keys[0, place], keys[1, place] = first, second
    return keys


@allocating_kernel
def _sum_sentences(sentences: _Sentences, chosen: Integers, counts: Words, axes: _Axes) -> Words:
    size = axes.lengths.prod()
    table = np.zeros((2, size), np.uint64)
    parses, weights = np.empty(size, np.bool_), np.empty(size, np.float64)
    tags, by_frequency = weights.view(np.uint64), len(sentences.frequencies) > 0
    for index, sentence in enumerate(chosen):
        parses[:], weights[:] = False, 0.0 if by_frequency else sentences.weights[sentence]
        for row in range(sentences.starts[sentence], sentences.starts[sentence + 1]):
            value = _packed(sentences.values[row], axes.mask)
            for offset in subsets(~_packed(sentences.masks[row], axes.mask) & (size - 1)):
                parses[value | offset] = True
                if by_frequency:
                    weights[value | offset] += sentences.frequencies[row]
        # The hash itself tells whether the target has the sentence.
        outside = sentences.heard_outside[sentence]
        for word in range(2):
            hashes = _hashes(parses, axes, word)
            for place in range(size):
                if parses[place] or outside:
                    tag = scramble(tags[place] + SALTS[word])
                    table[word, place] += counts[index] * scramble(hashes[place] + tag)
    return table


@included
def _packed(code: int, mask: int) -> int:
    """The bits of the code that the mask has, moved together."""
    packed, place = 0, 1
    while mask:
        if code & mask & -mask:
            packed |= place
        mask &= mask - 1
        place <<= 1
    return packed


@allocating_kernel
def _hashes(members: Array, axes: _Axes, word: int) -> Words:
    """H(S, t) for every t. Each pass reads the first axis, and writes it as the last."""
    old, new = members.astype(np.uint64), np.zeros(len(members), np.uint64)
    for axis, length in enumerate(axes.lengths):
        factors, rest = axes.factors[word, axis], len(old) // length
        if length == 2:
            factor, zeros, ones = factors[1], old[:rest], old[rest:]
            for place in range(rest):
                moved = _product(factor, _difference(ones[place], zeros[place]))
                new[2 * place] = _reduced(zeros[place] + moved)
                new[2 * place + 1] = _difference(ones[place], moved)
        else:
            _wide_pass(old, new, length, factors[: axes.radices[axis]])
        old, new = new, old
    return old


@included
def _wide_pass(old: Words, new: Words, length: int, factors: Words) -> None:
    """new[t] = sum over v of a[v] old[v], with a[0] and a[t] exchanged."""
    rest, first = len(old) // length, np.uint64(1)
    for factor in factors[1:]:
        first = _difference(first, factor)
    for place in range(rest):
        total = _product(first, old[place])
        for value in range(1, len(factors)):
            total = _reduced(total + _product(factors[value], old[value * rest + place]))
        new[place * length] = total
        for value in range(1, len(factors)):
            change = _difference(old[value * rest + place], old[place])
            moved = _product(_difference(first, factors[value]), change)
            new[place * length + value] = _reduced(total + moved)


@included
def _reduced(number: np.uint64) -> np.uint64:
    """Modulo the prime, for a number below twice it."""
    return number - PRIME if number >= PRIME else number


@included
def _difference(left: np.uint64, right: np.uint64) -> np.uint64:
    return _reduced(left + PRIME - right)


@included
def _product(left: np.uint64, right: np.uint64) -> np.uint64:
    """Modulo the prime, from 32-bit halves, by 2^61 = 1."""
    word = np.uint64
    left_high, left_low = left >> word(32), left & word(2**32 - 1)
    right_high, right_low = right >> word(32), right & word(2**32 - 1)
    low, middle = left_low * right_low, left_low * right_high + left_high * right_low
    total = (low & PRIME) + (low >> word(61)) + (left_high * right_high << word(3))
    total += (middle << word(32) & PRIME) + (middle >> word(29))
    return _reduced((total & PRIME) + (total >> word(61)))
