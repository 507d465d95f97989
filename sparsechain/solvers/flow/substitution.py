"""A x = b by block substitution, with a proof for each block.

A is an M-matrix, so its inverse has no negative entry. A block is accepted in either case:

1. its residual is within `own` times b, plus `each` times its inflow;
2. its residual is within A z for some z that is within `each` times x.

By induction over the blocks, every entry is then within a factor (1 + own) (1 + each)^depth of the
truth. The first test is free. The second takes one loose solve, and serves where b is tiny beside
the rounding: for chances, and for stiff blocks.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import (
    LANE_BITS,
    WIDTH,
    below,
    fma,
    keep,
    larger,
    load,
    magnitude,
    peak,
    spread,
    store,
)
from sparsechain.solvers.flow.block import Block, among, fetch_row, gather
from sparsechain.solvers.flow.order import Order
from sparsechain.solvers.flow.refinement import (
    MOST_PASSES,
    Equations,
    Sweeper,
    begin,
    improve,
    judge,
    solve_loosely,
)

AHEAD = 24  # rows that are on their way from memory
HOPELESS = 1e9  # times its allowance, that a residual may be after a pass if b is not tiny
ROUGH = 1e-3  # a backward error, below which the values are good enough to scale a cover


class Workspace(NamedTuple):
    block: Block
    sweeper: Sweeper
    equations: Equations
    cover: Equations  # for z


class Problem(NamedTuple):
    active: Array  # sixteen bits for each row of the cube
    source: Floats
    solution: Floats  # zero where no block has been solved
    own: float
    each: float


@kernel
def substitute(
    weights: Array, order: Order, first: int, last: int, problem: Problem, space: Workspace
) -> int:
    """Solve these blocks in turn. Return the first that is not proved, whose source is left."""
    block, equations = space.block, space.equations
    for number in range(first, last):
        size = gather(
            weights, order, number, problem.active, problem.solution, block, equations.source
        )
        rows = order.rows[order.bounds[number] :]
        for start in range(0, size, WIDTH):
            fetch_row(problem.source, rows[min(AHEAD + (start >> LANE_BITS), len(rows) - 1)])
            given = load(problem.source, WIDTH * rows[np.uint64(start >> LANE_BITS)])
            inflow = load(equations.source, start)
            allowed = fma(spread(problem.own, given), given, spread(problem.each, given) * inflow)
            store(equations.allowed, start, allowed)
            store(equations.source, start, keep(given + inflow, among(block, start)))
        if size and not _solve(size, problem.each, space):
            return number
        for start in range(0, size, WIDTH):
            fetch_row(problem.solution, rows[min(AHEAD + (start >> LANE_BITS), len(rows) - 1)])
            place = WIDTH * rows[np.uint64(start >> LANE_BITS)]
            store(problem.solution, place, load(equations.values, start))
    return last


@included
def _solve(size: int, each: float, space: Workspace) -> bool:
    block, sweeper, equations, cover = space
    begin(block, size, 0.0, sweeper, equations)
    reduction, backward, factor = 0.0, each / 64, 0.0
    for _ in range(MOST_PASSES):
        improve(block, size, 0.0, sweeper, equations, reduction)
        is_met, excess, noisiest = judge(block, size, equations)
        if not is_met and not (noisiest < 0.7 and excess < HOPELESS):
            if not _cover_source(size, backward, space):
                reduction = ROUGH**2
                continue
            if not solve_loosely(block, size, 0.0, sweeper, cover, 0.5, 4):
                return False
            # The cover is at least half of the z whose A z is its source.
            factor = each / 2.1 / _largest_ratio(size, cover.values, equations.values)
            backward *= min(1.0, factor / 4)
            for start in range(0, size, WIDTH):
                store(
                    equations.allowed, start, spread(factor, block.leak) * load(cover.source, start)
                )
            is_met, excess, noisiest = judge(block, size, equations)
        if is_met:
            return (
                not factor
                or 2.01 * factor * _largest_ratio(size, cover.values, equations.values) <= each
            )
        reduction = min(0.1, 0.3 / excess)
    return False


@included
def _cover_source(size: int, backward: float, space: Workspace) -> bool:
    """A smooth vector above the noise, to be A z. False if the values are still too rough."""
    block, _, equations, cover = space
    rough = np.uint64(0)
    for start in range(0, size, WIDTH):
        flux = load(block.outflow, start) * load(equations.values, start)
        left = magnitude(load(equations.residual, start))
        rough |= among(block, start) & ~below(left, spread(ROUGH, flux) * flux)
        smooth = fma(spread(4, flux), load(equations.noise, start), spread(backward, flux) * flux)
        store(cover.source, start, smooth)
    return not rough


@included
def _largest_ratio(size: int, above: Floats, under: Floats) -> float:
    """Where both are zero, the state is not active."""
    largest = spread(0, above)
    for start in range(0, size, WIDTH):
        largest = larger(largest, magnitude(load(above, start) / load(under, start)))
    return np.float64(peak(largest))
