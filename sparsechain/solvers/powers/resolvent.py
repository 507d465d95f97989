"""The resolvent Z = s (s I + A)^-1, with A = I - P, on vectors of either sign.

Z v is found by iterative refinement. If r is the residual, then the error is at most |r| / d, where
d is the distance from -s to the disc |1 - λ| <= 1, which holds the spectrum of A. The residual's
own rounding is not counted, so that error is an estimate.
"""

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.jit import kernel, loose_kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.runtime.team import over_slices, worst
from sparsechain.solvers.linear.driver import Solver
from sparsechain.solvers.linear.iteration import Iteration
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.residuals import Residual

MAX_PASSES = 12
MAX_WEAK_PASSES = 3


def norm(vector: Floats, transposed: bool) -> float:
    """The norm that no power of a chain increases."""
    if transposed:
        return float(over_slices(_total_size, vector))
    return float(over_slices(_largest_size, vector, merge=worst))


@loose_kernel
def _total_size(vector: Floats) -> float:
    summed = 0.0
    for state in range(len(vector)):
        summed += abs(vector[state])
    return summed


@kernel
def _largest_size(vector: Floats) -> float:
    most = np.int64(0)
    for state in range(len(vector)):
        most = max(most, ordered(vector[state], 1.0))
    return float(unordered(most))


class Resolvent:
    """s is `rate` a step. With a rate below -2, this is about the resolvent of -P instead."""

    def __init__(self, region: Region, rate: float, transposed: bool) -> None:
        self._region, self._transposed = region, transposed
        self._rate = rate * region.chain.unit
        # How far -s is from the eigenvalues of A, which lie within 1 of 1.
        self._margin = (rate if rate > 0 else -2 - rate) * region.chain.unit
        self._shift = scratch.filled(region.chain.size, -self._rate)
        self._iteration = Iteration(region.chain, region.active, self._shift, region.slow_states)
        self._solver: Solver | None = None

    def apply(self, vector: Floats, tolerance: float) -> Floats:
        """The tolerance is relative to the vector's norm."""
        size = norm(vector, self._transposed)
        if self._solver is None:
            with np.errstate(all="ignore"):
                found = self._refine(vector, size, tolerance)
            if found is not None:
                return found
            if self._rate < 0:
                raise ComputeError(
                    "the learner alternates between two sets of grammars for too long to follow: "
                    "ask for fewer sentences"
                )
            self._solver = Solver(self._region, self._shift)
        # The solver, which is slower and surer, takes positive sources.
        source = self._rate * vector
        solve = self._solver.solve_transposed if self._transposed else self._solver.solve
        floor = 0.0 if self._transposed else self._rate * size / 100
        above, below = (solve(np.maximum(s, 0) + floor, tolerance) for s in (source, -source))
        return above.values - below.values

    def _refine(self, vector: Floats, size: float, tolerance: float) -> Floats | None:
        """The error is at most the residual over the margin, and the answer the source over it."""
        chain, iteration, transposed = self._region.chain, self._iteration, self._transposed
        residual, values = self._start(vector)
        scale, left, weak = scratch.filled(len(vector), size), size, 0
        for count in range(MAX_PASSES):
            if transposed:
                step, _ = iteration.correct_transposed(residual.high)
            else:
                reduction = min(0.01, tolerance * size / min(left, size) / 4) / 1000**weak
                step, _ = iteration.correct(residual.high, scale, reduction)
            over_slices(_advance, self._rate, step, values, residual.high)
            (chain.subtract_transposed if transposed else chain.subtract)(step, residual)
            over_slices(_confine, self._region.active, residual.high)
            earlier, left = left, norm(residual.high, transposed) / self._margin
            if left <= tolerance * size:
                return values
            if not norm(values, transposed) < 100 * size * abs(self._rate) / self._margin:
                (residual, values), left = self._start(vector), size
            if count and not left < earlier / 4:
                weak += 1
                if not iteration.sharpen() and weak > MAX_WEAK_PASSES:
                    break
        return None

    def _start(self, vector: Floats) -> tuple[Residual, Floats]:
        high, noise, values = (scratch.empty(len(vector)) for _ in range(3))
        over_slices(_begin, self._rate, vector, high, noise, values)
        return Residual(high, noise), values


@kernel
def _begin(rate: float, vector: Floats, high: Floats, noise: Floats, values: Floats) -> None:
    for state in range(len(vector)):
        high[state], noise[state], values[state] = rate * vector[state], 0.0, 0.0


@kernel
def _advance(rate: float, step: Floats, values: Floats, high: Floats) -> None:
    for state in range(len(step)):
        values[state] += step[state]
        high[state] -= rate * step[state]


@kernel
def _confine(active: Mask, vector: Floats) -> None:
    for state in range(len(vector)):
        vector[state] *= active[state]
