"""The least eigenvalue of A on strongly connected states, by shifted inverse iteration (Noda).

If A y = x for a positive x, the least eigenvalue lies between the least and the largest of
x / y (Collatz and Wielandt). No subtraction enters, so this holds up in any stiffness.
"""

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Floats, Integers, Mask
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.solvers.linear.driver import Solver
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.spectral.enclosure import RELATIVE_WIDTH, Enclosure

MAX_STEPS = 400
SLOW_STEP_COST = 2e7  # in the units of `Chain.cost`


def inverse_iteration(
    region: Region, ceiling: float, guess: Floats | None = None, starts: Integers | None = None
) -> Enclosure:
    """Enclose the least eigenvalue of the region, unless it is above the ceiling.

    With `starts`, the region is many small components that begin there and share no edge.
    """
    size = region.chain.size
    exact = Solver(region, direct=starts is not None)
    bounds = np.append(0 if starts is None else starts, size)
    sizes, vector = np.diff(bounds), scratch.filled(size, region.active)
    shifts, least, largest = np.zeros((3, len(sizes)))
    if guess is not None:
        _follow(region.active, bounds, guess, vector, least, largest)

    def step(solver: Solver, tolerance: float) -> tuple[Floats, Floats]:
        image, error = solver.solve(vector, tolerance)
        _follow(region.active, bounds, image, vector, least, largest)
        return least * (1 - error - 1e-15), largest * (1 + error + 1e-15)

    solver, width = exact, np.inf
    for count in range(MAX_STEPS):
        if solver is exact:
            lows, highs = step(exact, RELATIVE_WIDTH / 10)
        else:
            lows, highs = (shifts + rates for rates in step(solver, 0.1))
        found = Enclosure(lows.min(), (lows + highs).min() / 2, highs.min())
        if solver is exact and found.settles(ceiling):
            return found
        # A loose solve is usually far better than its bound, so its ratios are taken as they are.
        low, high = (shifts + least).min(), (shifts + largest).min()
        if solver is exact:
            low, _, high = found
        before, width = width, 1 - low / min(high, ceiling)
        if not exact.direct and (solver.direct or _repays_elimination(region, count)):
            exact = Solver(region, direct=True)
        # Only a step without a shift is a proof, and it will do while it converges quickly.
        if width < RELATIVE_WIDTH / (100 if exact.direct else 1.4) or (
            solver is exact and width < min(before, 1) / 100
        ):
            solver = exact
            continue
        # The margin keeps the shifted matrix far enough from singular for its solver. It is well
        # below the width, or a second eigenvalue within the width would fade only slowly.
        margin = 1e-9 if exact.direct else min(1e-4, max(width / 30, RELATIVE_WIDTH / 10))
        shifts = np.maximum(shifts, lows * (1 - margin))
        solver = Solver(region, shifts.repeat(sizes), exact.direct)
    raise ComputeError(
        f"the gap of {region.count:,} states could not be enclosed, as its eigenvector spans more "
        "orders of magnitude than double precision holds. Make the rarest steps likelier"
    )


def _repays_elimination(region: Region, steps: int) -> bool:
    """Iteration that needs many steps is resolving close eigenvalues, and each step is slow."""
    if steps < 4 or region.edges > 2**17:
        return False
    return region.can_eliminate and region.band.cost < steps * SLOW_STEP_COST


@kernel
def _follow(
    active: Mask, bounds: Integers, image: Floats, vector: Floats, lows: Floats, highs: Floats
) -> None:
    """Find each component's range of vector / image, and then make the vector the scaled image."""
    for component in range(len(lows)):
        states = range(np.uint64(bounds[component]), np.uint64(bounds[component + 1]))
        low = infinity = ordered(np.inf, 1.0)
        high = peak = np.int64(0)
        for state in states:
            chosen, ratio = -np.int64(active[state]), ordered(vector[state] / image[state], 1.0)
            low, high = min(low, ratio if active[state] else infinity), max(high, chosen & ratio)
            peak = max(peak, chosen & ordered(image[state], 1.0))
        lows[component], highs[component] = unordered(low), unordered(high)
        for state in states:
            scaled = max(image[state] / unordered(peak), 1e-280)
            vector[state] = scaled if active[state] else 0.0
