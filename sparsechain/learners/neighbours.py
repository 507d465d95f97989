"""The edges of a rule that, on a failure, tries one neighbour. Most learners' rules are such.

A neighbour is `state XOR flip`: one flip for a binary parameter, one for each non-zero pattern of
a wider field, and their unions. For each sentence, an and-not of two bitsets marks the 64 states
that gain it from their neighbour, and a positional population count adds its weight to those edges.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.learners.parses import Parses
from sparsechain.learners.rule import Branch, Rule
from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Integers, Words
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import (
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
from sparsechain.runtime.machine import require_memory
from sparsechain.runtime.team import over_ranges, parts_for
from sparsechain.solvers.chains.bit_matrix import TILE_BITS
from sparsechain.solvers.chains.edges import Edges, narrowed

BATCH = 4  # sentences, as `_add_batch` takes them


def flips_for(space: Space, branches: Iterable[Branch]) -> Integers:
    """The branches' flips, and all that change one parameter, as a cube has every one."""
    return np.array(sorted({*space.flips.tolist(), *(each.flip for each in branches)}))


class Tries(NamedTuple):
    """Each flip is tried with the chance `shares / choices`, where the state has its `values`."""

    flips: Integers
    shares: Integers
    choices: int
    greedy: bool  # or else the neighbour is taken if it is legal
    values: tuple[tuple[tuple[int, int], ...], ...]  # as in a branch; empty if no flip has any

    @classmethod
    def of(cls, rule: Rule, branches: Sequence[Branch]) -> "Tries | None":
        """None if these branches, which all flip, are of another form."""
        greedy = not branches or (branches[0].flip, True) in branches[0].parses
        by_flip = {each.flip: each for each in branches}
        for each in branches:
            failed, found = (0, False), (each.flip, True)
            wanted = ((failed, found), ()) if greedy else ((failed,), (found,))
            if (each.parses, each.legal) != wanted or rule.share(each) % 1:
                return None
        if len(by_flip) < len(branches):
            return None
        flips = flips_for(rule.space, branches)
        own = [by_flip.get(flip) for flip in flips.tolist()]
        shares = np.array([int(rule.share(each)) if each else 0 for each in own])
        values = tuple(each.values if each else () for each in own)
        return cls(flips, shares, rule.denominator, greedy, values if any(values) else ())


def empty_edges(
    parses: Parses, flips: Integers, largest: float, whole: bool
) -> tuple[Array, Words]:
    """The arrays of `Edges`, in the narrowest type that holds whole weights up to the largest."""
    small = whole and largest < 2**16 and (parses.weights % 1 == 0).all()
    dtype = np.min_scalar_type(int(largest)) if small else np.dtype(np.float64)
    positions = parses.legal.size * 64
    require_memory(positions * len(flips) * dtype.itemsize, "the chain's edges")
    weights = scratch.empty((positions // WIDTH, len(flips), WIDTH), dtype)
    return weights, np.empty((positions // 64, len(flips)), np.uint64)


def neighbour_edges(parses: Parses, tries: Tries) -> Edges:
    """Each edge weighs the sentences that its source misses and, if greedy, its end parses."""
    flips, shares, choices, greedy, values = tries
    reading = (parses.reads & flips[:, None] != 0) & greedy
    pairs = np.flatnonzero(reading)
    counted = reading if greedy else np.True_
    largest = (shares * (counted * parses.weights).sum(axis=-1)).max()
    weights, present = empty_edges(parses, flips, largest, whole=True)
    dtype = weights.dtype
    sources = np.array([parses.having(each) for each in values]) if values else parses.moving[None]
    tiling = Tiling(
        parses.bitsets, parses.bitset_of, parses.legal, sources, parses.tiles, parses.place_of
    )
    gains = Gains(
        flips,
        shares,
        np.searchsorted(pairs, np.arange(len(flips) + 1) * len(parses.reads)),
        pairs % len(parses.reads),
        (shares[:, None] * parses.weights).astype(dtype),
        np.empty(0, dtype) if greedy else parses.missed(parses.weights.astype(dtype)),
    )
    parts = parts_for(64 * parses.legal.size)
    over_ranges(_assemble_tiles, parts, len(parses.tiles), tiling, gains, weights, present)
    # The bound that chose the type is loose, and a sweep's time goes with its bytes.
    if dtype == np.uint16 and weights.max() < 2**8:
        weights = narrowed(weights, np.uint8)
    unit = choices * math.fsum(parses.weights)
    return Edges(
        flips, parses.tiles, parses.place_of, weights, present, unit, not (greedy or values)
    )


class Tiling(NamedTuple):
    """The arrays of `Parses`. `sources` are the states that may take each flip, or all flips."""

    bitsets: Words
    bitset_of: Array
    legal: Words
    sources: Words
    tiles: Integers
    place_of: Integers


class Gains(NamedTuple):
    """A flip's `readers`, from its place in `starts`, are the sentences that it can gain.

    A learner that is not greedy has none, and `missed` is the weight that each position misses.
    """

    flips: Integers
    shares: Integers
    starts: Integers
    readers: Integers
    amounts: Array  # by flip and sentence
    missed: Array


@included
def _flip_tile(source: Words, row: int | np.int64, flip: int, flipped: Words, place: int) -> None:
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


@included
def _add_batch(gains: Words, amounts: Array, sums: Array) -> None:
    """Add four amounts where their bitsets say, with one pass over the sums."""
    first, second, third, fourth = amounts[0], amounts[1], amounts[2], amounts[3]
    for word in range(gains.shape[1]):
        bits = gains[0, word], gains[1, word], gains[2, word], gains[3, word]
        add_where(sums, 64 * word, bits[0], first)
        add_where(sums, 64 * word, bits[1], second)
        add_where(sums, 64 * word, bits[2], third)
        add_where(sums, 64 * word, bits[3], fourth)


def _assemble_tiles(
    begin: int, end: int, tiling: Tiling, gaining: Gains, weights: Array, present: Words
) -> None:
    words = tiling.legal.shape[1]
    sums, batch = np.empty(64 * words, weights.dtype), np.empty(BATCH, weights.dtype)
    gains = np.empty((BATCH + 1, words), np.uint64)
    _assemble(begin, end, tiling, gaining, weights, present, sums, batch, gains)


@kernel
def _assemble(
    begin: int,
    end: int,
    tiling: Tiling,
    gaining: Gains,
    weights: Array,
    present: Words,
    sums: Array,
    batch: Array,
    gains: Words,
) -> None:
    """`gains` has a row for each sentence of a batch, and a last one for the legal neighbours."""
    bitsets, bitset_of, legal, sources, tiles, place_of = tiling
    flips, shares, starts, readers, amounts, missed = gaining
    words, allowed = legal.shape[1], len(batch)
    for tile in range(begin, end):
        for index in range(len(flips)):
            flip = flips[index]
            other = place_of[tiles[tile] ^ flip >> TILE_BITS]
            is_tried = other >= 0 and shares[index] > 0
            for place in range(len(sums)):
                sums[place] = 0
            if is_tried:
                _flip_tile(legal, other, flip, gains, allowed)
                for place in range(len(sums) if len(missed) else 0):
                    sums[place] = missed[np.uint64(tile * len(sums) + place)] * shares[index]
                waiting: Any = np.int64(0)  # a plain 0 would compile `_flip_tile` once more
                for reader in range(starts[index], starts[index + 1]):
                    sentence = readers[reader]
                    own, theirs = bitset_of[tile, sentence], np.int64(bitset_of[other, sentence])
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
                    for unused in range(waiting, BATCH):
                        batch[unused] = 0
                    _add_batch(gains, batch, sums)
            own_sources = index % len(sources)
            for word in range(words):
                kept = positive = np.uint64(0)
                if is_tried:
                    kept = gains[allowed, word] & sources[own_sources, tile, word]
                for part in range(4):
                    shift, start = np.uint64(WIDTH * part), 64 * word + WIDTH * part
                    vector = keep(load(sums, start), kept >> shift)
                    positive |= unequal(vector, spread(0, sums)) << shift
                    store(weights, (tile * len(sums) + start) * len(flips) + index * WIDTH, vector)
                present[tile * words + word, index] = positive
