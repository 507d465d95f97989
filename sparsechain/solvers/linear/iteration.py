"""Corrections by Gauss-Seidel sweeps under BiCGSTAB, in single precision while that is enough."""

import copy

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Mask
from sparsechain.runtime.jit import loose_kernel
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.linear.krylov import Bicgstab, Patience
from sparsechain.solvers.linear.pockets import Pockets, SlowStates
from sparsechain.solvers.routes import Route, is_open, note, note_sweep

# For each precision: the least reduction to ask of one pass, and the most sweeps to spend on it.
SINGLE, DOUBLE = (1.5e-6, 150), (1e-13, 600)
SHORT_FLOOR = 2e-4  # the same least reduction, where sweeps round the weights to 12 bits
PROBING_SWEEPS = 32
MAX_SEARCHES = 5
# Pockets are sought if so many sweeps fall short of this reduction. On a large chain a search costs
# no more than a slow pass, so it comes sooner.
PATIENT, EAGER = (50, 1e-2), (20, 1e-3)
LARGE_COST = 5e4
_UNKNOWN = np.empty(0)


class Iteration:
    def __init__(
        self,
        chain: Chain,
        active: Mask,
        shift: Floats | None = None,
        slow_states: SlowStates | None = None,
    ) -> None:
        self._chain, self._active, self._shift = chain, active, shift
        self._slow_states = slow_states or SlowStates()
        if shift is not None:
            # Near an eigenvalue mass lingers everywhere, which would mislead other solves.
            self._slow_states = copy.copy(self._slow_states)
        self._pockets = Pockets.find(chain, self._slow_states, active, shift)
        self.patience = EAGER if chain.cost > LARGE_COST and not self._pockets else PATIENT
        # Pockets are a matter of few edges, which a chain that jumps does not have.
        self._searches = MAX_SEARCHES if is_open(Route.POCKETS) and not chain.wanders else 0
        if chain.wanders:
            self._prepare(np.float64, *DOUBLE)
        else:
            self._prepare(np.float32, *SINGLE)

    def _prepare(self, dtype: type[np.floating], floor: float, limit: int) -> None:
        self._floor, self._limit = floor, limit
        self._krylov = Bicgstab(self._chain.size, dtype)
        self._inverse = scratch.empty(self._chain.size, dtype)
        outflow = self._chain.rough_outflow if dtype is np.float32 else self._chain.outflow
        if outflow is not self._chain.outflow:
            self._floor = SHORT_FLOOR
        diagonal = outflow if self._shift is None else outflow - self._shift
        invert(diagonal, 0.0, self._active, self._inverse)

    @property
    def is_single(self) -> bool:
        return bool(self._inverse.dtype == np.float32)

    def sharpen(self) -> bool:
        """Change to double precision and, after that, to larger pockets."""
        if self.is_single:
            # The old work arrays go first, so that the new ones can take their place.
            del self._krylov
            self._prepare(np.float64, *DOUBLE)
            return True
        return self._find_pockets()

    def _find_pockets(self) -> bool:
        if not self._searches:
            return False
        self._searches -= 1
        arriving = scratch.filled(self._chain.size, self._active, self._inverse.dtype)
        for _ in range(PROBING_SWEEPS):
            stay = self._sweep_transposed(arriving)
        del arriving
        self._slow_states.add(self._chain, stay, MAX_SEARCHES - self._searches)
        found = Pockets.find(self._chain, self._slow_states, self._active, self._shift)
        self._pockets = found or self._pockets
        note(Route.POCKETS, found is not None)
        return found is not None

    def correct(
        self, source: Floats, scale: Floats | None, reduction: float
    ) -> tuple[Floats, float]:
        krylov, inverse = self._krylov, self._inverse
        # Single precision has a narrow range, so the source is scaled into it.
        single = self.is_single
        typical = over_slices(_total_step, source, inverse) / len(source)
        unit = typical if single else 1.0
        over_slices(_narrow, source, inverse, 1 / unit, krylov.weight, krylov.residual)
        self._sweep(krylov.residual, krylov.weight)
        floors = 1e-2 * typical / unit, 1e-30 if single else 1e-300
        scale = _UNKNOWN if scale is None else scale
        over_slices(_weigh, scale, 1 / unit, krylov.residual, *floors, krylov.weight)
        solution, step = self._iterate(reduction), scratch.empty(len(source))
        over_slices(_widen, solution, unit, step)
        return step, np.inf

    def correct_transposed(self, source: Floats) -> tuple[Floats, float]:
        mass = np.abs(source).sum()
        self._krylov.residual[:], self._krylov.weight[:] = source / mass, 1
        # The solution is the mass that arrives over all sweeps, so it belongs to these pockets.
        arriving, converged = self._krylov.solve(
            self._sweep_transposed, self._floor, Patience(self._limit, self._limit, 1.0)
        )
        stay = mass * self._sweep_transposed(arriving).astype(np.float64)
        if not converged:
            self._find_pockets()
        return stay, np.inf

    def _iterate(self, reduction: float) -> Array:
        first = self._searches == MAX_SEARCHES
        patience = Patience(self._limit, *(self.patience if first else (self._limit, 1.0)))
        reduction = max(reduction, self._floor)
        solution, converged = self._krylov.solve(self._sweep, reduction, patience)
        if first and not converged:
            self._find_pockets()
        return solution

    def _sweep(self, vector: Array, source: Array | None = None) -> None:
        self._chain.sweep(vector, source, self._inverse)
        note_sweep(len(vector))
        if self._pockets:
            self._pockets.settle(vector, source)

    def _sweep_transposed(self, arriving: Array) -> Array:
        drained = self._pockets.drain(arriving) if self._pockets else 0.0
        stay = self._chain.sweep_transposed(arriving, self._inverse)
        note_sweep(len(arriving))
        if self._pockets:
            stay[self._pockets.states] += drained
        arriving *= self._active
        return stay


def invert(outflow: Floats, rate: float, active: Mask, inverse: Array) -> None:
    """1 / (outflow - rate) on the active states and 0 elsewhere, which confines a sweep to them."""
    over_slices(_invert, outflow, rate, active, inverse)


@loose_kernel
def _invert(outflow: Floats, rate: float, active: Mask, inverse: Array) -> None:
    for state in range(len(inverse)):
        value = 1 / (outflow[state] - rate)
        inverse[state] = value if active[state] else 0.0


@loose_kernel
def _total_step(source: Floats, inverse: Array) -> float:
    summed = 1e-290
    for state in range(len(source)):
        summed += abs(source[state] * inverse[state])
    return summed


@loose_kernel
def _narrow(source: Floats, inverse: Array, factor: float, narrowed: Array, cleared: Array) -> None:
    for state in range(len(source)):
        value = source[state] * factor
        narrowed[state], cleared[state] = value if inverse[state] else 0.0, 0.0


@loose_kernel
def _widen(narrow: Array, factor: float, wide: Floats) -> None:
    for state in range(len(wide)):
        wide[state] = narrow[state] * factor


@loose_kernel
def _weigh(
    scale: Floats, factor: float, first_step: Array, unknown: float, least: float, weight: Array
) -> None:
    """One over each entry's likely size."""
    for state in range(len(weight)):
        known = abs(scale[state]) * factor if len(scale) else 0.0
        size = (known if known else unknown) + abs(first_step[state])
        weight[state] = 1 / max(size, least)
