"""The least eigenvalue of A, which is the least of any block's.

For x > 0, the eigenvalue of a strongly connected component lies between the least and the largest
of (A x) / x (Collatz and Wielandt). One loose solve at the least rate so far shows that of most
blocks to be above it. The others are cut into their components, which get Noda's (1971) shifted
inverse iteration together, until each is enclosed or ruled out.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import (
    LANE_BITS,
    WIDTH,
    below,
    keep,
    load,
    spread,
    store,
)
from sparsechain.solvers.flow.block import TERM_ERROR, Block, among, gather
from sparsechain.solvers.flow.order import Order
from sparsechain.solvers.flow.refinement import Equations, Sweeper, solve_loosely
from sparsechain.solvers.graphs.rows import label_rows

MOST_STEPS = 30
SMALLEST_ENTRY = 1e-30
LARGEST_SHARE = 0.05  # of its source, that the residual of a step may be


class _Bounds(NamedTuple):
    """Each state's component, and for each component the range of (A x) / x and the largest x."""

    labels: Array
    lows: Floats
    highs: Floats
    peaks: Floats


@kernel
def screen(
    weights: Array,
    order: Order,
    first: int,
    active: Array,
    rate: float,
    block: Block,
    sweeper: Sweeper,
    equations: Equations,
) -> tuple[int, int]:
    """The first block that is not shown to be faster than the rate, and its size. It is left."""
    for number in range(first, len(order.bounds) - 1):
        size = gather(weights, order, number, active, block.leak[:0], block, equations.source)
        slow = np.uint64(0)
        for start in range(0, size, WIDTH):
            # Where every leak is above the rate, x = 1 shows it.
            leak, least = load(block.leak, start), spread(rate * (1 + TERM_ERROR), block.leak)
            slow |= among(block, start) & ~below(least, leak)
            store(equations.source, start, keep(load(block.outflow, start), among(block, start)))
        if slow and not solve_loosely(block, size, rate, sweeper, equations, 0.99, 3):
            return number, size
    return len(order.bounds) - 1, 0


@allocating_kernel
def enclose(
    block: Block, size: int, sweeper: Sweeper, equations: Equations, ceiling: float, width: float
) -> tuple[bool, float, float, float]:
    """Whether the block is settled, and a lower bound, an estimate and an upper bound.

    The last two are infinite if the eigenvalue is above the ceiling. The block is used up.
    """
    labels, count = _separate(block, size)
    bounds = _Bounds(labels, np.empty(count), np.empty(count), np.empty(count))
    floors, low, estimate, high = np.zeros(count), np.inf, np.inf, np.inf
    # The first x is all 1s, and A times that is the leak.
    for state in range(size):
        equations.values[state], equations.source[state] = 1, block.leak[state]
        equations.residual[state] = equations.noise[state] = 0
    shift = 0.0
    for _ in range(MOST_STEPS):
        _measure(block, size, shift, equations, bounds)
        for component in range(count):
            if bounds.peaks[component]:
                floors[component] = max(floors[component], bounds.lows[component])
                if bounds.highs[component] < min(high, ceiling):
                    high = bounds.highs[component]
                    estimate = (floors[component] + high) / 2
        enough, before, shift = min(high, ceiling) * (1 - width), shift, np.inf
        for component in range(count):
            if bounds.peaks[component] and floors[component] >= enough:
                low, bounds.peaks[component] = min(low, floors[component]), 0
            elif bounds.peaks[component]:
                shift = min(shift, floors[component] * (1 - width / 8))
        if shift == np.inf:
            return True, low, estimate, high
        _follow(block, size, equations, bounds)
        # A step about squares the distance to the eigenvalue, unless its residual is large.
        distance = 1 - before / shift if before else 1.0
        share = min(LARGEST_SHARE, max(distance, width / distance**2))
        if not solve_loosely(block, size, shift, sweeper, equations, share, 5):
            break
    return False, 0.0, 0.0, 0.0


@included
def _is_active(block: Block, state: int) -> bool:
    return bool(among(block, state) >> np.uint64(state & WIDTH - 1) & np.uint64(1))


@allocating_kernel
def _separate(block: Block, size: int) -> tuple[Array, int]:
    """Label the components, and make a leak of every edge between two of them."""
    room = WIDTH * block.stops[(size >> LANE_BITS) - 1]
    starts, ends, entries = (
        np.zeros(size + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
    )
    count = 0
    for state in range(size):
        row, lane = state >> LANE_BITS, state & WIDTH - 1
        first = block.stops[row - 1] if row else 0
        for link in range(first, block.stops[row] if _is_active(block, state) else first):
            other = (
                state ^ 1 << link - first if link < first + LANE_BITS else block.ends[link] + lane
            )
            ends[count], entries[count] = other, WIDTH * link + lane
            count += block.weights[WIDTH * link + lane] != 0
        starts[state + 1] = count
    labels = np.empty(size + 1, np.int32)
    components = label_rows(starts, ends, labels, np.empty((size, 4), np.int32))
    for state in range(size):
        for edge in range(starts[state], starts[state + 1]):
            if labels[ends[edge]] != labels[state]:
                block.leak[state] += block.weights[entries[edge]]
                block.weights[entries[edge]] = 0
    return labels[:size], components


@included
def _measure(block: Block, size: int, shift: float, equations: Equations, bounds: _Bounds) -> None:
    """(A - shift) x is the source less the residual. A component that is dropped has no peak."""
    for component in range(len(bounds.lows)):
        bounds.lows[component], bounds.highs[component], bounds.peaks[component] = np.inf, 0, 0
    for state in range(size):
        if _is_active(block, state):
            own, value = np.uint32(bounds.labels[state]), equations.values[state]
            image, noise = (
                equations.source[state] - equations.residual[state],
                equations.noise[state],
            )
            least, most = shift + (image - noise) / value, shift + (image + noise) / value
            bounds.lows[own] = min(bounds.lows[own], least * (1 - 4 * TERM_ERROR))
            bounds.highs[own] = max(bounds.highs[own], most * (1 + 4 * TERM_ERROR))
            bounds.peaks[own] = max(bounds.peaks[own], value)


@included
def _follow(block: Block, size: int, equations: Equations, bounds: _Bounds) -> None:
    """Make the scaled solution the next source, and drop the components that have no peak."""
    for state in range(size):
        peak = bounds.peaks[np.uint32(bounds.labels[state])]
        equations.source[state] = max(equations.values[state] / peak, SMALLEST_ENTRY) if peak else 0
        if not peak:
            block.active[state >> LANE_BITS] &= ~(1 << (state & WIDTH - 1))
