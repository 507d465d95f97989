"""Reachability and strongly connected components on a binary cube.

`present[w, b]` has a bit for each of the 64 states of word w that has an edge across bit b, so
one instruction follows 64 edges.
"""

import numpy as np

from sparsechain import scratch, subcubes
from sparsechain.arrays import Array, Integers, Words
from sparsechain.jit import kernel
from sparsechain.lanes import LOWER_HALVES, add_where, swap_bits, trailing_zeros

UNSEEN = -1


def closure(present: Words, seeds: Words, forward: bool) -> Words:
    """The states that the seeds reach or, backward, that reach the seeds."""
    found = seeds.copy()
    _close(present, found, forward)
    return found


def components(present: Words) -> Array:
    """Label each state's component. One giant component is usual, and costs only two closures."""
    size = 64 * len(present)
    moves = scratch.filled(size, 0, np.uint32)
    _list_moves(present, _two_way(present), moves)
    seed = np.zeros(len(present), np.uint64)
    busiest = _busiest(moves)
    seed[busiest >> 6] = 1 << (busiest & 63)
    giant = closure(present, seed, forward=True) & closure(present, seed, forward=False)
    labels = scratch.filled(size, subcubes.unpack(giant, size), np.int32)
    labels += UNSEEN
    _tarjan(moves, labels, *(scratch.empty(size, np.int32) for _ in range(3)))
    return labels


@kernel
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
def _busiest(moves: Array) -> int:
    """Among a sample of states, the one with most edges that can be walked straight back."""
    busiest = most = 0
    for state in range(0, len(moves), len(moves) >> 8 | 1):
        count = 0
        for bit in range(trailing_zeros(len(moves))):
            count += (moves[state] & moves[state ^ 1 << bit]) >> bit & 1
        if count > most:
            busiest, most = state, count
    return busiest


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
def _list_moves(present: Words, bits: Integers, moves: Array) -> None:
    for word in range(len(present)):
        for bit in bits:
            add_where(moves, 64 * word, present[word, bit], np.uint32(1 << bit))


@kernel
def _tarjan(moves: Array, labels: Array, path: Array, lowest: Array, waiting: Array) -> None:
    """Label the unseen states from 1 up, using up `moves`.

    While a state waits for its component, its label is -2 minus its place in `waiting`.
    """
    count, waiters = 1, 0
    for root in range(len(labels)):
        if labels[root] != UNSEEN:
            continue
        if moves[root] & ~root == 0:
            # Every edge leads to an earlier state, whose component is complete.
            labels[root], count = count, count + 1
            continue
        depth, state, entering = 0, root, True
        low, left = 0, np.uint64(0)
        while True:
            if entering:
                low, left, entering = waiters, np.uint64(moves[state]), False
                labels[state], waiting[waiters] = -2 - waiters, state
                waiters += 1
            while left:
                other = state ^ 1 << trailing_zeros(left)
                left &= left - np.uint64(1)
                label = labels[np.uint64(other)]
                if label == UNSEEN:
                    path[depth], lowest[depth], moves[state] = state, low, left
                    depth, state, entering = depth + 1, other, True
                    break
                low = min(low, -2 - label if label < 0 else low)
            if entering:
                continue
            if low == -2 - labels[state]:
                for place in range(low, waiters):
                    labels[waiting[place]] = count
                count, waiters = count + 1, low
            if depth == 0:
                break
            depth -= 1
            state, low = path[depth], min(low, lowest[depth])
            left = np.uint64(moves[state])
