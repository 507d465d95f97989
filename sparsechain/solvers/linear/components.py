"""Corrections component by component, downstream first, each by the method that suits it.

Runs of components with narrow bands are eliminated. A wide one gets SuperLU (Demmel and others
1999) if it is long and thin like a lattice, and sweeps if it is well connected. LU subtracts, and
can be wrong by many orders of magnitude on a stiff chain, so like the others it only proposes.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu

from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.machine import fits
from sparsechain.solvers.chains.base import Corrector
from sparsechain.solvers.chains.sparse import SparseChain, carry
from sparsechain.solvers.linear.band import Band
from sparsechain.solvers.linear.elimination import Elimination
from sparsechain.solvers.linear.iteration import Iteration
from sparsechain.solvers.routes import Route, is_open, note

# Costs are in the units of `Chain.cost`.
NARROW = 1000  # for each state of a component that is eliminated
SWEEPS_PER_LEVEL = 25  # of a breadth-first search, for all the solves of an analysis
MOST_LU_COST = 3e11


class Componentwise:
    def __init__(self, band: Band, shift: Floats | None = None) -> None:
        self._order, bounds = band.order, band.bounds
        shift = None if shift is None else shift[band.order]
        (wide,) = np.nonzero(band.costs > NARROW * (bounds[1:] - bounds[:-1]))
        cuts = np.unique([0, *wide, *wide + 1, len(band.costs)])
        self._parts = []
        for first, last in pairwise(cuts.tolist()):
            low, high = int(bounds[first]), int(bounds[last])
            chain = band.chain.stretch(low, high)
            own_shift = None if shift is None else shift[low:high]
            corrector: Corrector
            if band.costs[first] > NARROW * (bounds[first + 1] - low):
                width = int((band.last[low:high] - np.arange(low, high)).max())
                corrector = _Wide(chain, own_shift, width)
            else:
                own = Band.along(chain, np.arange(high - low), bounds[first : last + 1] - low)
                corrector = Elimination(own, own_shift)
            assert chain.outer_ends is not None
            back = chain.outer_ends < low
            edges = chain.sources[back], chain.outer_ends[back], chain.weights[back]
            self._parts.append((slice(low, high), corrector, edges))

    def correct(
        self, source: Floats, scale: Floats | None, reduction: float
    ) -> tuple[Floats, float]:
        values, scale = source[self._order], None if scale is None else scale[self._order]
        for part, corrector, (sources, ends, weights) in self._parts:
            carry(ends, sources, weights, values, values[part])
            sizes = None if scale is None else scale[part]
            values[part] = corrector.correct(values[part], sizes, reduction)[0]
        return self._by_state(values), np.inf

    def correct_transposed(self, source: Floats) -> tuple[Floats, float]:
        values = source[self._order]
        for part, corrector, (sources, ends, weights) in reversed(self._parts):
            if values[part].any():
                values[part] = corrector.correct_transposed(values[part])[0]
                carry(sources, ends, weights, values[part], values)
        return self._by_state(values), np.inf

    def sharpen(self) -> bool:
        return sum(corrector.sharpen() for _, corrector, _ in self._parts) > 0

    def _by_state(self, values: Floats) -> Floats:
        solution = np.empty(len(values))
        solution[self._order] = values
        return solution


class _Wide:
    """A component that a set of about `width` states cuts in two."""

    def __init__(self, chain: SparseChain, shift: Floats | None, width: int) -> None:
        self._chain, self._shift = chain, shift
        # The factors are dense on a few such sets, and sweeps cross the component level by level.
        lu_cost = min(1.5 * width**3, chain.size * width**2 / 4) + 1000 * chain.size
        self._can_factor = is_open(Route.SPARSE_LU) and lu_cost < MOST_LU_COST
        self._can_factor &= fits(12 * (40 * width**2 + 60 * chain.size))
        self._sweeps: Iteration | None = None
        if lu_cost > SWEEPS_PER_LEVEL * chain.size / width * chain.cost or not self._factor():
            self._sweeps = Iteration(chain, np.ones(chain.size, np.bool_), shift)

    def _factor(self) -> bool:
        if not self._can_factor:
            return False
        self._can_factor, chain = False, self._chain
        diagonal = chain.outflow if self._shift is None else chain.outflow - self._shift
        # The transpose's columns are our rows. It is diagonally dominant, so it needs no pivoting.
        columns = (diags_array(diagonal) - chain.matrix).tocsr().T
        try:
            self._lu = splu(
                columns,
                "MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                relax=4,
                panel_size=4,
                options={"SymmetricMode": True},
            )
        except (RuntimeError, MemoryError):
            note(Route.SPARSE_LU, succeeded=False)
            return False
        note(Route.SPARSE_LU)
        self._sweeps = None
        return True

    def correct(
        self, source: Floats, scale: Floats | None, reduction: float
    ) -> tuple[Floats, float]:
        if self._sweeps:
            return self._sweeps.correct(source, scale, reduction)
        return self._lu.solve(source, "T"), np.inf

    def correct_transposed(self, source: Floats) -> tuple[Floats, float]:
        if self._sweeps:
            return self._sweeps.correct_transposed(source)
        return self._lu.solve(source), np.inf

    def sharpen(self) -> bool:
        if self._sweeps is None:
            return False
        # Double precision is often enough, and the factors were already judged to cost more.
        return (not self._sweeps.is_single and self._factor()) or self._sweeps.sharpen()
