"""Products with the matrix of bits that says which state has which feature. They only add.

A feature's **level** is the lowest bit of a tile's number on which it depends. Its bitset stays
the same for runs of 2^level tiles, so it is visited once for each run, and not for each tile.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included
from sparsechain.runtime.lanes import WIDTH, keep, load, spread, store, total


class Levels(NamedTuple):
    features: Integers  # by level
    starts: Integers  # of each level among those
    changes: Integers  # the highest level that changes before each tile, and after the last

    @classmethod
    def of(cls, reads: Integers, tiles: Integers, longest: int) -> "Levels":
        """`reads` holds the bits of a tile's number on which each feature depends.

        No run has more than `longest` tiles.
        """
        top = min(int(tiles[-1]), longest - 1).bit_length()
        marks = reads | 1 << top
        levels = np.bitwise_count((marks & -marks) - 1)
        starts = np.append(0, np.bincount(levels, minlength=top + 1).cumsum())
        changes = np.minimum(np.frexp(tiles[1:] ^ tiles[:-1])[1] - 1, top)
        return cls(np.argsort(levels, kind="stable"), starts, np.hstack([top, changes, top]))


@allocating_kernel
def sum_by_position(
    begin: int,
    end: int,
    bitsets: Words,
    bitset_of: Array,
    features: Integers,
    starts: Integers,
    changes: Integers,
    among: Words,
    invert: np.uint64,
    amounts: Array,
    sums: Array,
) -> None:
    """Row l of the stack holds the sums over the features of level l and above."""
    words = among.shape[1]
    size, rows = 64 * words, np.empty(len(features), np.uint32)
    stack, chosen = np.zeros((len(starts), size), sums.dtype), np.empty_like(amounts)
    for tile in range(begin, end):
        for level in range(changes[tile if tile > begin else 0], -1, -1):
            count, common = 0, sums.dtype.type(0)
            for place in range(starts[level], starts[level + 1]):
                rows[count] = own = bitset_of[tile, features[place]]
                chosen[count] = amount = amounts[features[place]]
                count += own != 0
                common += amount if invert and not own else sums.dtype.type(0)
            for word in range(words):
                start, base = level * size + 64 * word, spread(common, sums)
                first = base + load(stack, start + size)
                second = base + load(stack, start + size + WIDTH)
                third = base + load(stack, start + size + 2 * WIDTH)
                fourth = base + load(stack, start + size + 3 * WIDTH)
                for place in range(count):
                    bits, each = bitsets[rows[place], word] ^ invert, spread(chosen[place], sums)
                    first = first + keep(each, bits)
                    second = second + keep(each, bits >> np.uint64(WIDTH))
                    third = third + keep(each, bits >> np.uint64(2 * WIDTH))
                    fourth = fourth + keep(each, bits >> np.uint64(3 * WIDTH))
                store(stack, start, first)
                store(stack, start + WIDTH, second)
                store(stack, start + 2 * WIDTH, third)
                store(stack, start + 3 * WIDTH, fourth)
        _copy_among(among, tile, stack, 0, sums, tile * size)


@allocating_kernel
def sum_by_feature(
    begin: int,
    end: int,
    bitsets: Words,
    bitset_of: Array,
    features: Integers,
    starts: Integers,
    changes: Integers,
    among: Words,
    invert: np.uint64,
    vector: Floats,
    sums: Floats,
) -> None:
    """Row l of the stack holds the sum of a run's tiles. The run's last tile gets its `sums`."""
    size = 64 * among.shape[1]
    stack = np.zeros((len(starts), size))
    for tile in range(begin, end):
        _copy_among(among, tile, vector, tile * size, stack, 0)
        for level in range(changes[tile + 1 if tile + 1 < end else 0] + 1):
            whole = _sum_where(bitsets, 0, invert, stack, level * size)
            for place in range(starts[level], starts[level + 1]):
                own = bitset_of[tile, features[place]]
                found = _sum_where(bitsets, own, invert, stack, level * size) if own else whole
                sums[features[place], tile] = found
            for start in range(level * size, (level + 1) * size, WIDTH):
                store(stack, start + size, load(stack, start + size) + load(stack, start))
                store(stack, start, spread(0, stack))


@included
def _copy_among(among: Words, tile: int, source: Array, first: int, copy: Array, to: int) -> None:
    """Copy a tile from one place to another, with zeros for the states that are not among these."""
    for start in range(0, 64 * among.shape[1], WIDTH):
        bits = among[tile, start >> 6] >> np.uint64(start & 63)
        store(copy, to + start, keep(load(source, first + start), bits))


@included
def _sum_where(bitsets: Words, row: int, invert: np.uint64, values: Floats, start: int) -> float:
    first = second = third = fourth = spread(0, values)
    for word in range(bitsets.shape[1]):
        bits, place = bitsets[row, word] ^ invert, start + 64 * word
        first = first + keep(load(values, place), bits)
        second = second + keep(load(values, place + WIDTH), bits >> np.uint64(WIDTH))
        third = third + keep(load(values, place + 2 * WIDTH), bits >> np.uint64(2 * WIDTH))
        fourth = fourth + keep(load(values, place + 3 * WIDTH), bits >> np.uint64(3 * WIDTH))
    return float(total((first + second) + (third + fourth)))
