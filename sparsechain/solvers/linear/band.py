"""A sparse chain in block-triangular order, with each component's edges near the diagonal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csgraph

from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import kernel
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.graphs.rows import Condensation, grouped

# For each state, in the units of `Chain.cost`: less than it takes to find a better order.
CHEAP = 300


@dataclass(frozen=True)
class Band:
    """Row i of the factors, state `order[i]`, covers the columns `first[i]` to `last[i]`."""

    chain: SparseChain  # renumbered in that order
    order: Integers
    bounds: Integers  # where each component starts, downstream ones first
    first: Integers
    last: Integers
    costs: Floats  # about how long each component's elimination takes

    @classmethod
    def of(cls, chain: SparseChain, components: Condensation | None = None) -> "Band":
        """The band may be of some of the components, or of parts of them.

        Those whose own order gives a wide band are put in the reverse order of Cuthill and McKee.
        """
        labels, order, bounds = components or chain.condensation
        band = cls.along(chain.block(order), order, bounds)
        sizes = bounds[1:] - bounds[:-1]
        wide = band.costs > CHEAP * sizes
        if wide.any():
            # No order helps a component that a few steps cross.
            wide &= (np.diff(band.chain.starts[bounds]) / sizes) ** 2 < 4 * sizes
        if not wide.any():
            return band
        places = np.flatnonzero(wide.repeat(sizes))
        states = order[places]
        graph = band.chain.block(places).separated(labels[states]).matrix
        states = states[csgraph.reverse_cuthill_mckee(graph)]
        order = order.copy()
        order[places] = states[grouped(labels[states]).order]
        return cls.along(chain.block(order), order, bounds)

    @classmethod
    def along(cls, chain: SparseChain, order: Integers, bounds: Integers) -> "Band":
        """Of a chain that is in order already."""
        (first, last), costs = np.empty((2, bounds[-1]), np.int64), np.zeros(len(bounds) - 1)
        _envelope(chain.starts, chain.ends, bounds, first, last, costs)
        return cls(chain, order, bounds, first, last, costs)

    @cached_property
    def entries(self) -> int:
        return int((self.last - self.first).sum()) + len(self.order)

    @cached_property
    def cost(self) -> float:
        """About how long elimination takes, in the units of `Chain.cost`."""
        return float(self.costs.sum()) + self.chain.cost


@kernel
def _envelope(
    starts: Integers, ends: Array, bounds: Integers, first: Integers, last: Integers, costs: Floats
) -> None:
    for component in range(len(costs)):
        low, high, right = bounds[component], bounds[component + 1], 0
        for row in range(low, high):
            left, right = row, max(right, row)
            for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                if low <= ends[edge] < high:
                    left, right = min(left, ends[edge]), max(right, ends[edge])
            first[row], last[row] = left, right
            costs[component] += (row - left) * (right - row + 4.0) / 4 + (right - row)
