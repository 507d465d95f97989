"""Passes over each sentence's set of grammars, 64 grammars at a time.

Every pass paints one sentence into a scratch bitset, visits the words that it touched and clears
them, so its cost follows the size of the languages and not that of the space.
"""

import numpy as np

from sparsechain.grammars.space import Pattern
from sparsechain.grammars.subcubes import SentencePatterns, flipped, paint_sentence
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included
from sparsechain.runtime.lanes import LOWER_HALVES, popcount, trailing_zeros


def count(words: Words) -> int:
    return int(np.bitwise_count(words).sum())


@allocating_kernel
def neighbours(legal: Words, flip: int) -> Words:
    """The legal grammars that a flip takes to legal grammars."""
    paired = np.empty_like(legal)
    for word in range(len(legal)):
        paired[word] = legal[word] & flipped(legal, word, flip)
    return paired


@included
def _bits_seen(words: Words, painted: Integers) -> tuple[int, int]:
    """The bits that are 1 in some code of a set, and those that are 0 in some."""
    ones, zeros, places = 0, 0, np.uint64(0)
    for word in painted:
        ones, zeros, places = ones | word << 6, zeros | ~word << 6, places | words[word]
    for bit in range(6):
        ones |= (places & ~LOWER_HALVES[bit] != 0) << bit
        zeros |= (places & LOWER_HALVES[bit] != 0) << bit
    return ones, zeros


@allocating_kernel
def scan_triggers(
    patterns: SentencePatterns, legal: Words, given: Pattern, fields: Integers, targets: Integers
) -> tuple[Integers, Integers]:
    """Among the grammars that match `given`, the fields on which each sentence's all agree.

    The first result has, for each target that matches, those fields of all its sentences. The
    second has them for each sentence.
    """
    starts, masks, values = patterns
    mask, value = given
    words, touched = np.zeros_like(legal), np.empty(len(legal), np.int64)
    triggered = np.zeros((len(fields), len(legal)), np.uint64)
    narrow = np.zeros(2, np.int64), np.empty_like(masks), np.empty_like(values)
    agreed = np.zeros(len(starts) - 1, np.int64)
    for sentence in range(len(agreed)):
        rows = 0
        for row in range(starts[sentence], starts[sentence + 1]):
            if not (values[row] ^ value) & masks[row] & mask:
                narrow[1][rows], narrow[2][rows] = masks[row] | mask, values[row] | value
                rows += 1
        if not rows:
            continue
        narrow[0][1] = rows
        painted = paint_sentence(narrow, 0, legal, words, touched)
        ones, zeros = _bits_seen(words, painted)
        for index in range(len(fields)):
            if len(painted) and not fields[index] & (ones & zeros | mask):
                agreed[sentence] |= fields[index]
                for word in painted:
                    triggered[index, word] |= words[word]
        for word in painted:
            words[word] = 0
    found = np.zeros(len(targets), np.int64)
    for index in range(len(fields)):
        for place, target in enumerate(targets):
            if triggered[index, target >> 6] >> np.uint64(target & 63) & np.uint64(1):
                found[place] |= fields[index]
    return found, agreed


@allocating_kernel
def scan_sentences(
    patterns: SentencePatterns,
    legal: Words,
    flips: Integers,
    paired: Words,
    losing: Words,
    totals: Integers,
    sentences: Integers,
) -> None:
    """Compare every grammar with its neighbour across each flip.

    Per flip, `losing` gets the grammars with a sentence that the neighbour lacks, and `totals`
    the numbers of (grammar, sentence) pairs in all and of those lost. Per sentence, `sentences`
    gets the number of its grammars, the code bits that are ever 1, those that are ever 0, and the
    bits of the flips that lose it.
    """
    words, touched = np.zeros_like(legal), np.empty(len(legal), np.int64)
    for sentence in range(len(sentences)):
        painted = paint_sentence(patterns, sentence, legal, words, touched)
        size, relevant = 0, 0
        for word in painted:
            size += popcount(words[word])
        ones, zeros = _bits_seen(words, painted)
        for index in range(len(flips)):
            held, lost = 0, 0
            for word in painted:
                here = words[word] & paired[index, word]
                gone = here & ~flipped(words, word, flips[index])
                losing[index, word] |= gone
                held += popcount(here)
                lost += popcount(gone)
            totals[index, 0] += held
            totals[index, 1] += lost
            if lost:
                relevant |= flips[index]
        sentences[sentence, 0], sentences[sentence, 1] = size, ones
        sentences[sentence, 2], sentences[sentence, 3] = zeros, relevant
        for word in painted:
            words[word] = 0


@allocating_kernel
def count_inclusions(
    patterns: SentencePatterns, chosen: Words, before: Integers, sizes: Integers
) -> Integers:
    """The pairs of languages, and of grammars, of which the first is a proper subset.

    `chosen` holds one grammar of each language, `before` counts those in earlier words, and
    `sizes` counts each language's grammars. A language's supersets have all of its sentences.
    """
    words, touched = np.zeros_like(chosen), np.empty(len(chosen), np.int64)
    width = (len(sizes) + 63) >> 6
    supersets = np.full((len(sizes), width), ~np.uint64(0))
    members = np.empty(len(sizes), np.int64)
    for sentence in range(len(patterns[0]) - 1):
        having, count = np.zeros(width, np.uint64), 0
        for word in paint_sentence(patterns, sentence, chosen, words, touched):
            while words[word]:
                below = ~words[word] & (words[word] - np.uint64(1))
                place = before[word] + popcount(chosen[word] & below)
                having[place >> 6] |= np.uint64(1) << np.uint64(place & 63)
                members[count] = place
                count += 1
                words[word] &= words[word] - np.uint64(1)
        for member in members[:count]:
            above = supersets[member]
            for word in range(width):
                above[word] &= having[word]
    pairs = np.zeros(2, np.int64)
    for member in range(len(sizes)):
        for word in range(width):
            found = supersets[member, word]
            while found:
                other = word << 6 | trailing_zeros(found)
                if other != member:
                    pairs[0] += 1
                    pairs[1] += sizes[member] * sizes[other]
                found &= found - np.uint64(1)
    return pairs


@allocating_kernel
def scan_surplus(
    patterns: SentencePatterns,
    legal: Words,
    other_patterns: SentencePatterns,
    both: Words,
    partners: Integers,
    differing: Words,
    sentences: Integers,
) -> None:
    """Find the grammars of `both` that have a sentence here and lack it in the other system.

    `partners` gives each sentence's number there, or -1. `differing` gets those grammars. Per
    sentence, `sentences` gets how many they are, one of them, and whether any grammar has it.
    """
    words, touched = np.zeros_like(legal), np.empty(len(legal), np.int64)
    others, other_touched = np.zeros_like(legal), np.empty(len(legal), np.int64)
    for sentence in range(len(partners)):
        painted = paint_sentence(patterns, sentence, legal, words, touched)
        other_painted = other_touched[:0]
        if partners[sentence] >= 0:
            other_painted = paint_sentence(
                other_patterns, partners[sentence], both, others, other_touched
            )
        for word in painted:
            surplus = words[word] & both[word] & ~others[word]
            if surplus:
                if not sentences[sentence, 0]:
                    sentences[sentence, 1] = word << 6 | trailing_zeros(surplus)
                sentences[sentence, 0] += popcount(surplus)
                differing[word] |= surplus
            words[word] = 0
        sentences[sentence, 2] = len(painted) > 0
        for word in other_painted:
            others[word] = 0
