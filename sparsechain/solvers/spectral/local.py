"""The least eigenvalue of a large component whose slowest mode lives on few states.

Any principal submatrix bounds the eigenvalue from above, so a small one around the mode is
solved exactly. A positive x with (A - rate) x > 0 then shows that nothing else is slower, and one
loose solve finds it. If that solve turns negative, it points at the slower mode.
"""

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.linear.band import Band
from sparsechain.solvers.linear.elimination import Elimination
from sparsechain.solvers.linear.iteration import Iteration, invert
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.residuals import ROUNDING, Residual
from sparsechain.solvers.spectral.enclosure import RELATIVE_WIDTH, Enclosure
from sparsechain.solvers.spectral.newton import Newton
from sparsechain.solvers.spectral.perron import inverse_iteration

CANDIDATES = 2048
SWEEPS = 16
# A state matters if this share of the mode's flow passes through it.
NEGLIGIBLE = 1e-10
MAX_ROUNDS = 4
MAX_PASSES = 6


def enclose_local(region: Region, times: Floats, ceiling: float) -> Enclosure:
    """The `times` are zero outside the region. Where it fails, the lower bound is 0."""
    chain, high, tried = region.chain, np.inf, np.inf
    candidates = min(CANDIDATES, region.count // 16)
    seed, rate = _slowest_pocket(chain, _largest(times, candidates))
    right: Array | None = None
    for _ in range(MAX_ROUNDS):
        if rate < 1.2 * ceiling:
            states = _home(region, seed, rate, right)
            if states is None:
                break
            block = Region(chain.block(states))
            found = not block.is_narrow and Newton(block).enclose(
                times[states], np.inf, RELATIVE_WIDTH / 8
            )
            high = min(high, (found or inverse_iteration(block, np.inf)).high)
        # The same rate would fail in the same way.
        if (rate := min(high, ceiling)) > tried * (1 - RELATIVE_WIDTH / 8):
            break
        tried = rate
        low, vector = _floor(region, rate * (1 - 0.8 * RELATIVE_WIDTH))
        if (found := Enclosure(low, high, high)).settles(ceiling):
            return found
        if not vector.min() < 0:
            break
        right = scratch.filled(chain.size, np.maximum(vector / vector.min(), 0), np.float32)
        seed, _ = _slowest_pocket(chain, _largest(right, candidates))
        del vector
    return Enclosure(0.0, high, high)


def _largest(values: Array, count: int) -> Integers:
    """The states with the largest positive values."""
    # Sorting a sample finds a threshold far sooner than partitioning everything.
    stride = max(1, len(values) // count // 16) | 1
    sample = np.sort(values[::stride])
    found = np.flatnonzero(values > sample[max(0, len(sample) - 1 - count // stride)] * (1 - 1e-6))
    if len(found) > (most := 2 * CANDIDATES):
        # Ties can take in every state, far too many to eliminate.
        found = np.sort(found[np.argpartition(values[found], -most)[-most:]])
    return found


def _slowest_pocket(chain: Chain, states: Integers) -> tuple[int, float]:
    """The slowest state of the slowest component among these states, and its rough rate."""
    block = chain.block(states)
    elimination = Elimination(Band.of(block.separated(block.components())))
    times = elimination.substitute(np.ones(len(states)))
    return int(states[times.argmax()]), 1 / float(times.max())


def _home(region: Region, seed: int, rate: float, right: Array | None) -> Integers | None:
    """The states through which the mode at the seed circulates, unless they are too many."""
    chain = region.chain
    inverse, left, swept = (scratch.empty(chain.size, np.float32) for _ in range(3))
    invert(chain.outflow, min(rate, 0.9 * region.slowest), region.active, inverse)
    left[:], swept[:] = 0, 0 if right is None else right
    for _ in range(SWEEPS):
        left[seed], swept[seed] = max(left[seed], 1), max(swept[seed], 1)
        stay = chain.sweep_transposed(left, inverse)
        chain.sweep(swept, None, inverse)
    shares = stay * swept
    states = np.flatnonzero(shares * chain.outflow > NEGLIGIBLE * rate * shares.sum())
    if len(states) > max(2000, region.count // 8):
        return None
    states = np.union1d(states, [seed])
    labels = chain.block(states).components()
    home: Integers = states[labels == labels[shares[states].argmax()]]
    return home


def _floor(region: Region, rate: float) -> tuple[float, Floats]:
    """Solve (A - rate) x = 1 until it proves the rate a lower bound, or is surely not positive."""
    chain, active = region.chain, region.active
    iteration = Iteration(chain, active, scratch.filled(chain.size, rate), region.slow_states)
    # So near the eigenvalue the residual stalls at first, and single precision cannot move it.
    iteration.sharpen()
    iteration.patience = 200, 1e-2
    vector, defect = scratch.filled(chain.size, 0), scratch.filled(chain.size, active)
    floor, left = 0.0, np.inf
    for count in range(MAX_PASSES):
        trial = iteration.correct(defect, vector, 1e-4)[0]
        trial += vector
        scratch.clear(defect)
        residual = Residual(defect, scratch.filled(chain.size, 0))
        chain.subtract(trial, residual)
        largest, least = _shifted_defect(active, rate, trial, residual.noise, defect)
        del residual
        # Once the pockets are in use, a pass that does not gain is only adding up rounding.
        if count > 1 and not largest < left:
            break
        vector, floor, left = trial, least, largest
        if left < 0.9:
            break
    return floor * (1 - 8 * ROUNDING), vector


@kernel
def _shifted_defect(
    active: Mask, rate: float, vector: Floats, noise: Floats, defect: Floats
) -> tuple[float, float]:
    """Turn -A x into 1 - (A - rate) x. Return its largest size, and a lower bound on (A x) / x.

    The bound is 0 unless x is positive.
    """
    largest, least = 0.0, np.inf
    for state in range(len(vector)):
        if active[state]:
            ratio = (-defect[state] - noise[state]) / vector[state]
            least = min(least, ratio if vector[state] > 0 and ratio > 0 else 0.0)
        defect[state] = 1 + defect[state] + rate * vector[state] if active[state] else 0.0
        largest = max(largest, abs(defect[state]))
    return largest, least
