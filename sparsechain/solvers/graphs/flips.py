"""Reachability and components on a binary cube whose edges flip any fixed sets of bits.

`present[w, f]` has a bit for each of the 64 states of word w that has an edge across `flips[f]`.
"""

import numpy as np

from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Array, Integers, Words
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import swap_bits, trailing_zeros
from sparsechain.solvers.graphs.tarjan import NO_END, UNSEEN, tarjan

Graph = tuple[Words, Integers]


def closure(present: Words, flips: Integers, seeds: Words, forward: bool) -> Words:
    """The states that the seeds reach or, backward, that reach the seeds."""
    found = seeds.copy()
    _close(present, flips, found, forward)
    return found


def components(present: Words, flips: Integers) -> Array:
    """Label each state's component. One giant component is usual, and costs only two closures."""
    size, seed = 64 * len(present), giant_seed(present, flips)
    giant = closure(present, flips, seed, True) & closure(present, flips, seed, False)
    labels = bitset.unpack(giant, size).astype(np.int32) + np.int32(UNSEEN)
    _label_others(present, flips, labels, np.empty((size, 4), np.int32))
    return labels


def giant_seed(present: Words, flips: Integers) -> Words:
    """The set of one state: of a sample, that with most edges that can be walked straight back."""
    states = np.arange(0, 64 * len(present), len(present) >> 2 | 1)[:, None]
    out, back = (
        present[each >> 6, np.arange(len(flips))] >> (each & 63).astype(np.uint64)
        for each in (states, states ^ flips)
    )
    busiest = int(states[(out & back & 1).sum(axis=1).argmax(), 0])
    seed = np.zeros(len(present), np.uint64)
    seed[busiest >> 6] = 1 << (busiest & 63)
    return seed


@kernel
def _close(present: Words, flips: Integers, found: Words, forward: bool) -> None:
    direction, changed = 0, True
    while changed:
        changed = False
        for step in range(len(found)):
            word = step ^ direction
            for index, flip in enumerate(flips):
                if forward:
                    sent = _crossed(found[word] & present[word, index], flip)
                    other = word ^ flip >> 6
                else:
                    sent, other = _crossed(found[word ^ flip >> 6], flip), word
                    sent &= present[word, index]
                changed |= sent & ~found[other] != 0
                found[other] |= sent
        direction ^= len(found) - 1


@included
def _crossed(word: np.uint64, flip: int) -> np.uint64:
    """Position i takes position i XOR the flip's six low bits."""
    low = flip & 63
    while low:
        word, low = swap_bits(word, trailing_zeros(low)), low & low - 1
    return word


@kernel
def _label_others(present: Words, flips: Integers, labels: Array, stacks: Array) -> None:
    tarjan((present, flips), _first_flip, _follow, labels, stacks, 1, 0, 0)


@included
def _first_flip(graph: Graph, state: int, is_root: bool) -> int:
    return 0


@included
def _follow(graph: Graph, state: int, index: int) -> tuple[int, int]:
    present, flips = graph
    if index == len(flips):
        return NO_END, index
    # Without an edge the state meets itself, which changes nothing.
    has_edge = present[state >> 6, index] >> np.uint64(state & 63) & np.uint64(1)
    return state ^ flips[index] * int(np.int64(has_edge)), index + 1
