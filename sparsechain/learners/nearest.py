"""For each sentence and grammar, the parsers that differ from it in the fewest parameters.

A sentence has a table over the settings of the parameters that it reads. The table is filled in
order of distance d from the parsers. A nearest parser of g is one of a neighbour at distance d - 1,
and is counted once: through the neighbour that changes the lowest parameter in which they differ.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.grammars.subcubes import subsets
from sparsechain.learners.parses import Parses
from sparsechain.runtime.arrays import Array, Integers, Mask, Words
from sparsechain.runtime.jit import allocating_kernel, kernel
from sparsechain.runtime.lanes import trailing_zeros
from sparsechain.runtime.machine import require_memory
from sparsechain.solvers.chains.bit_matrix import TILE_BITS

BYTES_PER_ENTRY = 48
FAR = 64


class Nearest(NamedTuple):
    """A state's entry for sentence j is `offsets[j]` plus its `reads[j]` bits, moved together.

    The entry's flips lead to its nearest parsers. With no parser there is one flip, 0.
    """

    reads: Integers
    offsets: Integers
    spans: Integers  # of each entry: its first flip, and how many it has
    flips: Array

    @classmethod
    def of(cls, parses: Parses) -> "Nearest":
        parses, fields = parses.masked, np.array(parses.system.space.fields[::-1])
        reads = (parses.reads[:, None] & fields != 0) @ fields
        offsets = np.append(0, np.cumsum(1 << np.bitwise_count(reads).astype(np.int64)))
        require_memory(BYTES_PER_ENTRY * offsets[-1], "finding each sentence's nearest parsers")
        spans = np.empty((offsets[-1], 2), np.int64)
        matrix = parses.bitsets, parses.bitset_of, parses.place_of
        return cls(reads, offsets, spans, _fill(*matrix, fields, reads, offsets, spans))


@kernel
def gathered(number: int, bits: int) -> int:
    """These bits of the number, moved together at the low end."""
    packed = rank = 0
    while bits:
        packed |= (number >> trailing_zeros(bits) & 1) << rank
        bits, rank = bits & bits - 1, rank + 1
    return packed


@allocating_kernel
def list_nearest(nearest: Nearest, states: Integers, chosen: Mask) -> tuple[Array, ...]:
    """Each chosen pair's row, sentence and number of flips, once for each flip; and the flips."""
    reads, offsets, spans, flips = nearest
    entries, total = np.empty(chosen.shape, np.int64), 0
    for row, state in enumerate(states):
        for sentence in range(chosen.shape[1]):
            if chosen[row, sentence]:
                entry = offsets[sentence] + gathered(state, reads[sentence])
                entries[row, sentence] = entry
                total += spans[entry, 1]
    listed, place = np.empty((4, total), np.int32), 0
    for row in range(len(states)):
        for sentence in range(chosen.shape[1]):
            if chosen[row, sentence]:
                entry = entries[row, sentence]
                first, count = spans[entry, 0], spans[entry, 1]
                for index in range(first, first + count):
                    listed[0, place], listed[1, place] = row, sentence
                    listed[2, place], listed[3, place] = count, flips[index]
                    place += 1
    return listed[0], listed[1], listed[2], listed[3]


@allocating_kernel
def _changes(fields: Integers, read: int) -> Integers:
    """Each change of a parameter that is read: its flip, an entry's, and the bits up to it."""
    changes, count = np.empty((64 * len(fields), 3), np.int64), 0
    for field in fields:
        for flip in subsets(field & read):
            changes[count, 0], changes[count, 1] = flip, gathered(flip, read)
            changes[count, 2] = field | field - 1
            count += flip != 0
    return changes[:count]


@allocating_kernel
def _fill(
    bitsets: Words,
    bitset_of: Array,
    place_of: Integers,
    fields: Integers,
    reads: Integers,
    offsets: Integers,
    spans: Integers,
) -> Array:
    """Fill in the spans, and return the flips. The fields come lowest first."""
    flips, used, words = np.zeros(1 + 2 * len(spans), np.int32), 1, bitsets.shape[1]
    for sentence, read in enumerate(reads):
        own = spans[offsets[sentence] : offsets[sentence + 1]]
        own[:, 0], own[:, 1] = 0, 1
        changes = _changes(fields, read)
        distances = np.empty(len(own), np.int8)
        for entry, state in enumerate(subsets(read)):
            place = place_of[state >> TILE_BITS]
            word = bitsets[bitset_of[place, sentence] if place >= 0 else 0, state >> 6 & words - 1]
            distances[entry] = 0 if word >> np.uint64(state & 63) & np.uint64(1) else FAR
        order = _by_distance(distances, changes[:, 1].copy())
        filled = _list_flips(order, distances, changes, own, flips, used)
        while filled < 0:
            flips = np.concatenate((flips, flips))
            filled = _list_flips(order, distances, changes, own, flips, used)
        used = filled
    return flips[:used]


@allocating_kernel
def _by_distance(distances: Array, steps: Integers) -> Integers:
    """Spread the distances from the entries at 0, and give those above 0, nearest first."""
    for step in steps:
        for entry in range(len(distances)):
            through = distances[np.uint64(entry ^ step)] + 1
            distances[entry] = min(distances[entry], through)
    places = np.zeros(FAR + 2, np.int64)
    for distance in distances:
        places[distance + 1] += 1
    places, order = places.cumsum(), np.empty(len(distances), np.int64)
    for entry, distance in enumerate(distances):
        order[places[distance]] = entry
        places[distance] += 1
    return order[places[0] : places[FAR - 1]]


@allocating_kernel
def _list_flips(
    order: Integers, distances: Array, changes: Integers, spans: Integers, flips: Array, used: int
) -> int:
    """Add the flips of these entries after those used. Return their end, or -1 with no room."""
    closer = np.empty(len(changes) + 1, np.uint64)
    for entry in order:
        first, count, distance = used, 0, distances[np.uint64(entry)]
        for change in range(len(changes)):
            closer[np.uint64(count)] = change
            count += distances[np.uint64(entry ^ changes[change, 1])] < distance
        for place in range(count):
            taken = closer[place]
            flip, lower = changes[taken, 0], changes[taken, 2]
            other = np.uint64(entry ^ changes[taken, 1])
            if used + spans[other, 1] > len(flips):
                return -1
            for index in range(spans[other, 0], spans[other, 0] + spans[other, 1]):
                onward = flips[np.uint64(index)]
                flips[np.uint64(used)] = onward | flip
                used += onward & lower == 0
        spans[entry, 0], spans[entry, 1] = first, used - first
    return used
