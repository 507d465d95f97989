"""The least eigenvalue of A on one large component, by Newton's method. Quick, but it may fail.

A few sweeps in each direction give rough left and right eigenvectors. Each Newton step then solves
(A - rate) dx - d(rate) x = -r loosely. The proof is that the eigenvalue lies between the least and
the largest of (A x) / x for any positive x (Collatz and Wielandt).
"""

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Mask
from sparsechain.runtime.jit import kernel, loose_kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.runtime.team import caller_for, largest, over_slices, worst
from sparsechain.solvers.linear.iteration import invert
from sparsechain.solvers.linear.krylov import Bicgstab, Patience
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.residuals import ROUNDING, Residual
from sparsechain.solvers.spectral.enclosure import RELATIVE_WIDTH, Enclosure

WARM_UP = 7  # sweeps in each direction
MAX_STEPS = 12
MAX_STARTS = 4
PATIENCE = Patience(200, 200, 1.0)  # with one step
MAX_STALLS = 2  # steps that need more
SMALLEST_ENTRY = 1e-30


class Newton:
    def __init__(self, region: Region) -> None:
        self._chain, self._active, self._count = region.chain, region.active, region.count
        size = region.chain.size
        self._slowest, self._stalls = region.slowest, 0
        self._krylov = Bicgstab(size, np.float32)
        self._inverse, self._left, self._right, self._drift = (
            scratch.empty(size, np.float32) for _ in range(4)
        )
        self._vector = scratch.empty(size)
        self._move_to(0.0)

    def enclose(
        self, times: Floats, ceiling: float, width: float = RELATIVE_WIDTH
    ) -> Enclosure | None:
        """The search starts from the states with the least outflow, and the longest `times`.

        Those are zero outside the region.
        """
        over_slices(_seed, self._inverse, self._slowest, times, 1 / largest(times), self._left)
        for _ in range(MAX_STARTS):
            self._warm_up()
            overshoots = 0
            for _ in range(MAX_STEPS):
                found = self._check()
                if found.settles(ceiling, width):
                    return found
                if not np.isfinite(found.high - found.low) or self._stalls == MAX_STALLS:
                    return None
                step = self._step(width / 4 * self._rate / (found.high - found.low))
                overshoots = overshoots + 1 if over_slices(_advance, self._vector, step) else 0
                if overshoots == 3:
                    # The eigenvector changes sign, so a slower mode lies where it is negative.
                    self._left[:] = np.maximum(-step, 0) * (-step > 100 * self._vector)
                    break
            else:
                break
        return None

    def _move_to(self, rate: float) -> None:
        self._rate = rate
        invert(self._chain.outflow, rate, self._active, self._inverse)

    def _move_by(self, change: float, caution: float) -> None:
        """The eigenvalue lies between 0 and the least outflow: approach neither too fast."""
        room = self._slowest - self._rate
        self._move_to(self._rate + min(max(change, -self._rate / 2), room * (1 - caution)))

    def _warm_up(self) -> None:
        chain, left, right = self._chain, self._left, self._right
        for count in range(WARM_UP):
            before = _dot(left, right) if count > 1 else 0.0
            stay = chain.sweep_transposed(left, self._inverse)
            if count == 0:
                # Starting small elsewhere lets the least entries grow to their size from below.
                np.multiply(stay, 1 / stay.max(), out=right)
            elif count > 1:
                # This is the two-sided Rayleigh quotient.
                self._move_by(float((before - _dot(left, right)) / _dot(stay, right)), 0.2)
            chain.sweep(right, None, self._inverse)
            over_slices(_rescale, 1 / largest(left), 1 / largest(right), self._active, left, right)
        over_slices(np.copyto, self._vector, right)

    def _check(self) -> Enclosure:
        residual = Residual.zero(self._chain.size)
        self._chain.subtract(self._vector, residual)
        scaled = self._right, self._krylov.weight
        below, above = over_slices(
            _ratios,
            self._active,
            self._vector,
            residual.high,
            residual.noise,
            self._rate,
            *scaled,
            merge=worst,
        )
        slack = 8 * ROUNDING * (self._rate + below + above)
        return Enclosure(self._rate - below - slack, self._rate, self._rate + above + slack)

    def _step(self, enough: float) -> Array:
        chain, krylov, left, drift = self._chain, self._krylov, self._left, self._drift
        # `drift` is how a sweep answers a change of rate, and `left` reads that change off a step.
        for swept, source in ((drift, self._right), (krylov.residual, krylov.weight)):
            scratch.clear(swept)
            chain.sweep(swept, source, self._inverse)
        overlap, call = _dot(left, drift), caller_for(chain.size)
        error = np.sqrt(
            over_slices(_weigh, self._right, krylov.residual, krylov.weight) / self._count
        )

        def sweep(vector: Array) -> None:
            change = np.float32(call(_sum_products, left, vector) / overlap)
            chain.sweep(vector, None, self._inverse)
            call(_take, vector, change, drift)

        step, converged = krylov.solve(sweep, min(0.1, max(3 * error, enough, 1e-5)), PATIENCE)
        self._stalls += not converged
        self._move_by(-float(_dot(left, step) / overlap), 1e-3)
        return step


def _dot(left: Array, right: Array) -> np.float64:
    """BLAS would start threads of its own, which spin against ours."""
    return np.float64(over_slices(_sum_products, left, right))


@loose_kernel
def _sum_products(left: Array, right: Array) -> float:
    summed = np.float32(0)
    for state in range(len(left)):
        summed += left[state] * right[state]
    return float(summed)


@loose_kernel
def _seed(inverse: Array, slowest: float, times: Floats, factor: float, seed: Array) -> None:
    for state in range(len(seed)):
        slow, late = (inverse[state] * slowest) ** 4, (times[state] * factor) ** 16
        seed[state] = slow + late if inverse[state] else 0.0


@loose_kernel
def _rescale(to_left: float, to_right: float, active: Mask, left: Array, right: Array) -> None:
    for state in range(len(left)):
        left[state] *= to_left * active[state]
        right[state] = max(right[state] * to_right, np.float32(SMALLEST_ENTRY)) * active[state]


@kernel
def _ratios(
    active: Mask,
    vector: Floats,
    high: Floats,
    noise: Floats,
    rate: float,
    narrow: Array,
    defect: Array,
) -> tuple[float, float]:
    """How far (A x) / x may be below and above the rate, given -A x. Also narrow x and r."""
    below = above = np.int64(0)
    for state in range(len(vector)):
        chosen, left = -np.int64(active[state]), high[state] + rate * vector[state]
        narrow[state], defect[state] = vector[state], left * active[state]
        inverse = 1 / vector[state]
        below = max(
            below, chosen & ordered(abs(left + noise[state]) + left + noise[state], inverse)
        )
        above = max(
            above, chosen & ordered(abs(noise[state] - left) + noise[state] - left, inverse)
        )
    return unordered(below) / 2, unordered(above) / 2


@loose_kernel
def _weigh(right: Array, first_step: Array, weight: Array) -> float:
    """Weigh each entry by its size, and return the sum of the squared relative steps."""
    summed = np.float32(0)
    for state in range(len(right)):
        inverse = np.float32(1) / (right[state] + abs(first_step[state]))
        weight[state] = inverse = inverse if right[state] else np.float32(0)
        summed += (first_step[state] * inverse) ** 2
    return float(summed)


@loose_kernel
def _take(vector: Array, amount: float, direction: Array) -> None:
    for state in range(len(vector)):
        vector[state] -= amount * direction[state]


@loose_kernel
def _advance(vector: Floats, step: Array) -> int:
    """Take the step, but keep every entry positive. Count those that would have changed sign."""
    overshoots = 0
    for state in range(len(vector)):
        moved = vector[state] + step[state]
        overshoots += moved < 0
        vector[state] = max(moved, vector[state] / 100)
    return overshoots
