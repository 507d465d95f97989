"""Reachability and strongly connected components on a binary cube.

`present[w, b]` has a bit for each of the 64 states of word w that has an edge across bit b, so
one instruction follows 64 edges.
"""

import numpy as np

from sparsechain.runtime import bitset, scratch
from sparsechain.runtime.arrays import Array, Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import LOWER_HALVES, add_where, swap_bits
from sparsechain.runtime.team import over_ranges, parts_for
from sparsechain.solvers.chains.copies import settings_of
from sparsechain.solvers.graphs.flips import giant_seed
from sparsechain.solvers.graphs.tarjan import NO_END, UNSEEN, tarjan

LEAST_SPLIT_BIT = 7  # threads with shorter runs of states would fight over cache lines


def closure(present: Words, seeds: Words, forward: bool) -> Words:
    """The states that the seeds reach or, backward, that reach the seeds."""
    found = seeds.copy()
    _close(present, found, forward)
    return found


def components(present: Words, flips: Integers) -> Array:
    """Label each state's component. One giant component is usual, and costs only two closures."""
    size = 64 * len(present)
    moves = scratch.filled(size, 0, np.uint32)
    two_way = _two_way(present)
    over_ranges(_list_moves, parts_for(size), len(present), present, two_way, moves)
    seed = giant_seed(present, flips)
    giant = closure(present, seed, forward=True) & closure(present, seed, forward=False)
    labels = scratch.filled(size, bitset.unpack(giant, size), np.int32)
    labels += UNSEEN
    _label_others(moves, labels, two_way)
    return labels


def components_of_moves(moves: Array) -> Array:
    """Label from 1 up, downstream first, given the bits that each state flips."""
    size, zero = len(moves), np.zeros(1, np.int64)
    labels, stacks = np.full(size, UNSEEN, np.int32), np.empty((size, 4), np.int32)
    _label_part(0, size, 0, zero, moves.view(np.uint32), labels, stacks, zero.copy())
    return labels


def _label_others(moves: Array, labels: Array, two_way: Integers) -> None:
    """No component crosses a one-way bit, so each setting of a few such bits has its own thread."""
    size = len(labels)
    one_way = {*range(LEAST_SPLIT_BIT, size.bit_length() - 1)} - {*two_way.tolist()}
    highest = sorted(one_way, reverse=True)[: parts_for(size).bit_length() - 1]
    settings = settings_of(split := sum(1 << bit for bit in highest))
    parts, stacks = len(settings), np.empty((size, 4), np.int32)
    counts = np.zeros(parts, np.int64)
    over_ranges(_label_part, parts, size, split, settings, moves, labels, stacks, counts)
    if split:
        over_ranges(_renumber, parts, size, split, settings, counts.cumsum() - counts, labels)


@allocating_kernel
def _two_way(present: Words) -> Integers:
    """The bits that some edge sets. An edge across any other is on no cycle."""
    setting = np.zeros(present.shape[1], np.uint64)
    for word in range(len(present)):
        for bit in range(6):
            setting[bit] |= present[word, bit] & LOWER_HALVES[bit]
        for bit in range(6, len(setting)):
            setting[bit] |= present[word, bit] * np.uint64(~word >> bit - 6 & 1)
    return np.flatnonzero(setting)


@kernel
def _close(present: Words, found: Words, forward: bool) -> None:
    words, bits = present.shape
    direction, changed = 0, True
    while changed:
        changed = False
        for step in range(words):
            word = step ^ direction
            before = grown = found[word]
            if not ~before:
                continue
            for bit in range(6, bits):
                other = word ^ 1 << bit - 6
                grown |= found[other] & present[other if forward else word, bit]
            last = np.uint64(0)
            while grown != last:
                last = grown
                for bit in range(6):
                    if forward:
                        grown |= swap_bits(grown & present[word, bit], bit)
                    else:
                        grown |= swap_bits(grown, bit) & present[word, bit]
            found[word] = grown
            changed |= grown != before
        direction ^= words - 1


@kernel
def _list_moves(begin: int, end: int, present: Words, bits: Integers, moves: Array) -> None:
    for word in range(begin, end):
        for bit in bits:
            add_where(moves, 64 * word, present[word, bit], np.uint32(1 << bit))


@kernel
def _label_part(
    begin: int,
    end: int,
    split: int,
    settings: Integers,
    moves: Array,
    labels: Array,
    stacks: Array,
    counts: Integers,
) -> None:
    """Label from 1 up the unseen states with one setting of the split bits, and count labels."""
    part = begin // (end - begin)
    own = stacks[begin:end]
    counts[part] = tarjan(moves, _all_moves, _follow, labels, own, 1, split, settings[part]) - 1


@included
def _all_moves(moves: Array, state: int, is_root: bool) -> int:
    """A root's edges that clear a bit lead to earlier states, whose components are complete."""
    own = int(np.int64(moves[np.uint64(state)]))
    return own & ~state if is_root else own


@included
def _follow(moves: Array, state: int, left: int) -> tuple[int, int]:
    return (state ^ left & -left if left else NO_END), left & left - 1


@kernel
def _renumber(
    begin: int, end: int, split: int, settings: Integers, firsts: Integers, labels: Array
) -> None:
    """Move each part's labels past those of the parts before it."""
    part, run = begin // (end - begin), split & -split
    for start in range(0, len(labels), run):
        if start & split == settings[part]:
            own = labels[start : start + run]
            for state in range(run):
                own[state] += firsts[part] if own[state] else 0
