"""The transient states on which A x = b is solved, and what decides how."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.runtime.machine import fits
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.graphs.rows import grouped
from sparsechain.solvers.linear.band import Band
from sparsechain.solvers.linear.pockets import SlowStates
from sparsechain.solvers.routes import Route, is_open

SMALL = 128  # states, for which elimination is always the quickest
NARROW_SWEEPS = 100  # that an elimination may cost, to be tried first
MOST_ELIMINATION_COST = 5e10
WELL_CONNECTED = 8  # edges a state


class Region:
    """Transient states of a chain, with the structure that solves on them can share.

    `labels`, if known, number the components of its states so that no edge leads to a higher one.
    """

    def __init__(
        self,
        chain: Chain,
        active: Mask | None = None,
        slow_states: SlowStates | None = None,
        labels: Array | None = None,
    ) -> None:
        self.chain, self.slow_states, self._labels = chain, slow_states or SlowStates(), labels
        self.active = np.ones(chain.size, np.bool_) if active is None else active
        self.count = int(np.count_nonzero(self.active))
        self.edges = self.count * min(self.count, chain.degree)

    @cached_property
    def states(self) -> Integers:
        return np.flatnonzero(self.active)

    @cached_property
    def slowest(self) -> float:
        """The least outflow."""
        return float(over_slices(_least_among, self.active, self.chain.outflow, merge=min))

    @cached_property
    def block(self) -> SparseChain:
        if isinstance(self.chain, SparseChain) and self.count == self.chain.size:
            return self.chain
        return self.chain.block(self.states)

    @cached_property
    def band(self) -> Band:
        """Its order lists states of the whole chain."""
        if isinstance(self.chain, SparseChain) and self._labels is None:
            return Band.of(self.chain, self.chain.condensation.among(self.active))
        band = Band.of(self.block, None if self._labels is None else grouped(self._labels))
        return replace(band, order=self.states[band.order])

    @property
    def is_small(self) -> bool:
        return self.count <= SMALL and is_open(Route.NARROW_ELIMINATION)

    @property
    def is_compressed(self) -> bool:
        """Whether the chain is in compressed rows, as its blocks are."""
        return isinstance(self.chain, SparseChain)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether to work component by component. One giant is left to sweeps."""
        if not (self.is_compressed or self.is_thin) or not self.has_block:
            return False
        chain = self.chain if isinstance(self.chain, SparseChain) else self.block
        if chain.degree < WELL_CONNECTED:
            return True
        return 2 * int(np.diff(chain.condensation.bounds).max()) < self.count

    @property
    def is_narrow(self) -> bool:
        """Whether elimination is quickest. On lines and rings, iteration would barely move."""
        if not is_open(Route.NARROW_ELIMINATION):
            return False
        return self.is_small or (
            self.is_sparse and self.band.cost < NARROW_SWEEPS * self.band.chain.cost
        )

    @property
    def is_thin(self) -> bool:
        """Whether sweeping the block alone repays the cost of cutting it out."""
        return 4 * self.edges < self.chain.cost

    @property
    def has_block(self) -> bool:
        """Whether the block is sparse or small enough to form, and fits in memory."""
        return self.edges < max(2**24, 64 * self.chain.cost) and fits(100 * self.edges)

    @property
    def can_eliminate(self) -> bool:
        if not is_open(Route.ELIMINATION):
            return False
        return self.band.cost < MOST_ELIMINATION_COST and fits(16 * self.band.entries)


@kernel
def _least_among(active: Mask, values: Floats) -> float:
    least = infinity = ordered(np.inf, 1.0)
    for state in range(len(values)):
        key = ordered(values[state], 1.0)
        least = min(least, key if active[state] else infinity)
    return float(unordered(least))
