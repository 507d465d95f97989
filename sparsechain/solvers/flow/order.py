"""The order in which a cube is solved: its block-triangular form (Duff and Reid 1978).

A **row** is sixteen states that differ only in the four lane bits. A **block** is a strongly
connected component of the graph of rows, or a few small ones that no edge joins. No edge leads to
a later block, so A x = b can be solved one block at a time.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Words
from sparsechain.runtime.jit import allocating_kernel
from sparsechain.runtime.lanes import LANE_BITS, WIDTH, popcount
from sparsechain.solvers.graphs.cube import components_of_moves

LEAST_ROWS = 8  # smaller components are solved together
_ONE_ROW = np.uint64(2**WIDTH - 1)


class Order(NamedTuple):
    """Rows without edges are left out. A flip is a bit of a row's number."""

    rows: Array
    bounds: Array  # the place in `rows` of each block's first row, and of the end
    inner: Array  # for each of `rows`, the flips that some state takes within the block
    outer: Array  # and those that lead to an earlier one
    places: Array  # of every row of the cube, in `rows`
    levels: Array  # the first block of each run of blocks that no edge joins, and the end


def order_of(present: Words, most_rows: float = np.inf) -> Order | None:
    """`present[w, b]` marks the states of word w that have an edge across bit b.

    None if a component has more than `most_rows`.
    """
    moves = _list_moves(present)
    labels = components_of_moves(moves >> LANE_BITS)
    if len(labels) > most_rows and np.bincount(labels).max() > most_rows:
        return None
    return Order(*_arrange(moves, labels))


@allocating_kernel
def _list_moves(present: Words) -> Array:
    """The bits across which any state of each row has an edge."""
    moves = np.empty(4 * len(present), np.int32)
    for word in range(len(present)):
        for part in range(4):
            taken, row = 0, _ONE_ROW << np.uint64(WIDTH * part)
            for bit in range(present.shape[1]):
                taken |= (present[word, bit] & row != 0) << bit
            moves[4 * word + part] = taken
    return moves


@allocating_kernel
def _sort_by(keys: Array, items: Array, limit: int) -> Array:
    """A stable counting sort of the items by `keys[item]`, which is below the limit."""
    starts, ordered = np.zeros(limit + 1, np.int32), np.empty_like(items)
    for item in items:
        starts[keys[item] + 1] += 1
    for key in range(limit):
        starts[key + 1] += starts[key]
    for item in items:
        ordered[starts[keys[item]]] = item
        starts[keys[item]] += 1
    return ordered


@allocating_kernel
def _arrange(moves: Array, labels: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
    size, count = len(moves), 0
    keys, rows, within = (
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
    )
    for row in np.arange(size, dtype=np.int32):
        flips = moves[row] >> LANE_BITS
        while flips:
            flip, flips = flips & -flips, flips & flips - 1
            within[row] |= flip * (labels[row ^ flip] == labels[row])
        # Rows at one distance from state 0 share no edge, so a sweep can overlap their work, and
        # it predicts its branches if those with equally many edges come together.
        keys[row], rows[count] = 32 * popcount(row) + popcount(within[row]), row
        count += moves[row] != 0
    rows = _sort_by(labels, _sort_by(keys, rows[:count], 32 * 32), size + 1)
    levels, depth = np.zeros(size + 1, np.int32), 1
    for row in rows:
        own, flips = labels[row], moves[row] >> LANE_BITS ^ within[row]
        while flips:
            levels[own] = max(levels[own], levels[labels[row ^ flips & -flips]] + 1)
            flips &= flips - 1
        depth = max(depth, levels[own] + 1)
    for row in rows:
        keys[row] = levels[labels[row]]
    rows = _sort_by(keys, rows, depth)
    bounds, blocks, places = np.zeros(count + 1, np.int32), 0, np.zeros(size, np.int32)
    firsts = np.zeros(depth + 1, np.int32)
    inner, outer = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for place, row in enumerate(rows):
        places[row], inner[place] = place, within[row]
        outer[place] = moves[row] >> LANE_BITS ^ within[row]
        following = rows[min(place + 1, count - 1)]
        is_full = labels[following] != labels[row] and place + 1 - bounds[blocks] >= LEAST_ROWS
        if following == row or keys[following] != keys[row] or is_full:
            blocks += 1
            bounds[blocks], firsts[keys[row] + 1] = place + 1, blocks
    return rows, bounds[: blocks + 1], inner, outer, places, firsts
