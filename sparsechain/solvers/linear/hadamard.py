"""The inverse of a binary cube's Laplacian, which the Walsh-Hadamard transform makes diagonal."""

import numpy as np

from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import LANE_BITS, WIDTH, fma, load, popcount, store, swap
from sparsechain.runtime.team import over_ranges, parts_for

TILE = 4096  # states, whose transform stays in the first cache
# Entry [b, i] is -1 if lane i has bit b, and else 1.
_SIGNS = 1.0 - 2 * (np.arange(WIDTH) >> np.arange(LANE_BITS)[:, None] & 1)


def potential(vector: Floats, constant: float = 0.0) -> Floats:
    """Apply, in place, the inverse of 1 minus the mean over the neighbours.

    That has no inverse on the vector's mean, which is multiplied by `constant` instead.
    """
    size = len(vector)
    bits, parts, tile = size.bit_length() - 1, parts_for(size), min(size, TILE)
    # A wave that depends on k bits has the eigenvalue 2 k / bits.
    factors = np.append(constant, bits / 2 / np.arange(1, bits + 1)) / size
    over_ranges(_across_tiles, parts, tile, tile, vector)
    over_ranges(_within_tiles, parts, size // tile, factors, vector.reshape(-1, tile))
    over_ranges(_across_tiles, parts, tile, tile, vector)
    return vector


@included
def _butterflies(values: Floats, size: int, least: int, begin: int, end: int) -> None:
    """Transform on the bits from `least` up, for the states whose lower bits are in a range."""
    step = least
    while step < size:
        # Two bits at a time halve the passes.
        wide = 4 * step <= size
        for group in range(0, size, 4 * step):
            for row in range(group, group + step, least):
                for start in range(row + begin, row + end, WIDTH):
                    first, second = load(values, start), load(values, start + step)
                    first, second = first + second, first - second
                    if wide:
                        third = load(values, start + 2 * step)
                        fourth = load(values, start + 3 * step)
                        third, fourth = third + fourth, third - fourth
                        store(values, start + 2 * step, first - third)
                        store(values, start + 3 * step, second - fourth)
                        first, second = first + third, second + fourth
                    store(values, start, first)
                    store(values, start + step, second)
        step *= 4


@kernel
def _across_tiles(begin: int, end: int, tile: int, vector: Floats) -> None:
    _butterflies(vector, len(vector), tile, begin, end)


@included
def _transform(tile: Floats) -> None:
    for start in range(0, len(tile), WIDTH):
        own = load(tile, start)
        own = fma(load(_SIGNS, 0), own, swap(own, 1))
        own = fma(load(_SIGNS, WIDTH), own, swap(own, 2))
        own = fma(load(_SIGNS, 2 * WIDTH), own, swap(own, 4))
        store(tile, start, fma(load(_SIGNS, 3 * WIDTH), own, swap(own, 8)))
    _butterflies(tile, len(tile), WIDTH, 0, WIDTH)


@allocating_kernel
def _within_tiles(begin: int, end: int, factors: Floats, tiles: Floats) -> None:
    """Finish the transform, scale each wave by the factor for its number of bits, and undo it."""
    by_lane = np.empty((len(factors) - LANE_BITS, WIDTH))
    for count in range(len(by_lane)):
        for lane in range(WIDTH):
            by_lane[count, lane] = factors[count + popcount(np.uint64(lane))]
    for index in range(begin, end):
        tile = tiles[index]
        _transform(tile)
        for start in range(0, len(tile), WIDTH):
            count = popcount(np.uint64(index * len(tile) + start))
            store(tile, start, load(tile, start) * load(by_lane, WIDTH * count))
        _transform(tile)
