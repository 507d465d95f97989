"""Z = s (s I + A)^-1 on vectors of either sign, to an estimated error."""

import numpy as np

from sparsechain import scratch
from sparsechain.arrays import Floats
from sparsechain.chains.base import Residual
from sparsechain.errors import ComputeError
from sparsechain.solvers.driver import Region, Solver
from sparsechain.solvers.iteration import Iteration

MAX_PASSES = 12
MAX_WEAK_PASSES = 3


def norm(vector: Floats, transposed: bool) -> float:
    """The norm that no power of a chain increases."""
    return float(np.abs(vector).sum() if transposed else max(vector.max(), -vector.min()))


class Resolvent:
    """s is `rate` a step. With a rate below -2, this is about the resolvent of -P instead."""

    def __init__(self, region: Region, rate: float, transposed: bool) -> None:
        self._region, self._transposed = region, transposed
        self._rate = rate * region.chain.unit
        # How far -s is from the eigenvalues of A, which lie within 1 of 1.
        self._margin = (rate if rate > 0 else -2 - rate) * region.chain.unit
        self._shift = scratch.filled(region.chain.size, -self._rate)
        self._iteration = Iteration(region.chain, region.active, self._shift, region.lingering)
        self._solver: Solver | None = None

    def apply(self, vector: Floats, tolerance: float) -> Floats:
        """The tolerance is relative to the vector's norm."""
        source, size = self._rate * vector, norm(vector, self._transposed)
        if self._solver is None:
            with np.errstate(all="ignore"):
                found = self._refine(source, size, tolerance)
            if found is not None:
                return found
            if self._rate < 0:
                raise ComputeError(
                    "the learner alternates between two sets of grammars for too long to follow: "
                    "ask for fewer sentences"
                )
            self._solver = Solver(self._region, self._shift)
        # The solver, which is slower and surer, takes positive sources.
        solve = self._solver.solve_transposed if self._transposed else self._solver.solve
        floor = 0.0 if self._transposed else self._rate * size / 100
        above, below = (solve(np.maximum(s, 0) + floor, tolerance) for s in (source, -source))
        return above.values - below.values

    def _refine(self, source: Floats, size: float, tolerance: float) -> Floats | None:
        """The error is at most the residual over the margin, and the answer the source over it."""
        chain, iteration, transposed = self._region.chain, self._iteration, self._transposed
        residual, values = Residual.exactly(source), np.zeros(len(source))
        scale, left, weak = np.full(len(source), size), size, 0
        for count in range(MAX_PASSES):
            if transposed:
                step, _ = iteration.correct_transposed(residual.high)
            else:
                reduction = min(0.01, tolerance * size / min(left, size) / 4) / 1000**weak
                step, _ = iteration.correct(residual.high, scale, reduction)
            values += step
            residual.high[:] -= self._rate * step
            (chain.subtract_transposed if transposed else chain.subtract)(step, residual)
            residual.high[:] *= self._region.active
            earlier, left = left, norm(residual.high, transposed) / self._margin
            if left <= tolerance * size:
                return values
            if not norm(values, transposed) < 100 * size * abs(self._rate) / self._margin:
                residual, left = Residual.exactly(source), size
                values.fill(0)
            if count and not left < earlier / 4:
                weak += 1
                if not iteration.sharpen() and weak > MAX_WEAK_PASSES:
                    break
        return None
