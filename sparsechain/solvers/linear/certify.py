"""Iterative refinement of A x = b, until the error of every entry is proved small.

A is an M-matrix, so its inverse has no negative entry. With r the residual and its noise:
- if |r| <= e b, then every entry of x is within a relative e of the truth;
- in general |error| <= z for any z with A z >= |r|, and one loose solve finds such a z.

The residual is updated by each correction in turn. It belongs to the exact sum of the
corrections, so it can fall far below the rounding of x, as a stiff chain needs.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.runtime.team import over_slices, worst
from sparsechain.solvers.chains.base import Chain, Corrector
from sparsechain.solvers.residuals import ROUNDING, Bounded, Entrywise, Residual

MAX_PASSES = 60
MAX_WEAK_PASSES = 5
SMALLEST_BACKWARD_ERROR = 1e-48
# The rounding of the sum of the corrections, and of the bounds themselves.
SUMMATION_ERROR = 4 * MAX_PASSES * ROUNDING


class _Estimate:
    """An estimate of x and its residual. This class is the whole proof."""

    def __init__(self, chain: Chain, active: Mask, shift: Floats | None, source: Floats) -> None:
        self._chain, self._active, self._shift, self._source = chain, active, shift, source
        self.values: Floats | None = None
        self.residual = Residual.exactly(source)

    def add(self, step: Floats) -> "_Slack":
        if self.values is None:
            self.values = step
        elif over_slices(_add, self.values, step):
            # A large step cancels, and leaves noise that no later step could remove.
            self.residual, step = Residual.exactly(self._source), self.values
        if self._shift is not None:
            self.residual.high[:] += self._shift * step
        self._chain.subtract(step, self.residual)
        sizes = self._chain.outflow, self._source, self.values
        left = self.residual.high, self.residual.noise
        return _Slack(*over_slices(_judge, self._active, *sizes, *left, merge=worst))

    def first_bound(self, slack: "_Slack") -> float:
        return _relative(slack.excess)

    def second_bound(self, slack: "_Slack", solve: Callable[[Floats], Bounded | None]) -> float:
        """Relative to the estimate. `solve` finds z for the residual, rounded up to be smooth."""
        assert self.values is not None
        above = np.multiply(self._chain.outflow, self.values, out=scratch.empty(len(self.values)))
        above *= max(slack.backward, SMALLEST_BACKWARD_ERROR)
        above += self.residual.noise
        if not slack.backward < 1 or (cover := solve(above)) is None:
            return np.inf
        # Outside the region this is 0 / 0.
        largest = np.fmax.reduce(np.divide(cover.values, self.values, out=above))
        return float(largest) * (1 + cover.error)


class _Slack(NamedTuple):
    """The largest ratios over the states."""

    excess: float  # of the residual and its noise to the source
    noise: float  # of the noise alone to the source
    backward: float  # of the residual to D x; 1 where that is not positive


class Refinement:
    """Chooses how much to ask of a corrector, which bound to try, and when to give up."""

    def __init__(
        self, chain: Chain, active: Mask, corrector: Corrector, shift: Floats | None = None
    ) -> None:
        self._chain, self._active, self._corrector, self._shift = chain, active, corrector, shift
        # How much a backward error is magnified: about the number of moves before absorption.
        self._moves = 30.0

    def solve(self, source: Floats, tolerance: float, loose: bool = False) -> Bounded | None:
        """Solve for a positive source, or give up. A loose solve uses only the first bound."""
        equations = self._chain, self._active, self._shift, source
        estimate, reduction, before, weak = _Estimate(*equations), tolerance, 1.0, 0
        for count in range(MAX_PASSES):
            values = estimate.values
            step, error = self._corrector.correct(estimate.residual.high, values, reduction / 3)
            if values is None and error <= tolerance:
                return Bounded(step, error)
            # A pass is weak if it gains far less than was asked, or than any good pass can.
            hoped = before * max(1 / 30, 3 * reduction)
            slack, values = estimate.add(step), step if values is None else values
            del step
            if (error := estimate.first_bound(slack)) <= tolerance:
                return Bounded(values, error)
            if loose and slack.noise > tolerance and slack.backward < ROUNDING:
                break
            if loose or slack.noise < 0.7 * tolerance:
                reduction = (tolerance - (0 if loose else slack.noise)) / slack.excess
            else:
                if slack.backward * self._moves <= tolerance:
                    cover = partial(self.solve, tolerance=0.5, loose=True)
                    error = estimate.second_bound(slack, cover)
                    if _relative(error) <= tolerance:
                        return Bounded(values, _relative(error))
                    # Past this point the rounding of the residual is the limit, not its size.
                    if not error < np.inf or slack.backward < SMALLEST_BACKWARD_ERROR:
                        break
                    self._moves = max(30 * self._moves, 2 * error / slack.backward)
                reduction = tolerance / (slack.backward * self._moves)
            if count and not slack.backward < hoped and not self._corrector.sharpen():
                weak += 1
                if weak > MAX_WEAK_PASSES:
                    break
            if not slack.backward < 1 and not np.isfinite(values.sum() + slack.backward):
                estimate = _Estimate(*equations)
            before, reduction = min(1.0, slack.backward), min(0.1, max(0.0, reduction))
        return None

    def solve_transposed(self, source: Floats, tolerance: float) -> Bounded | None:
        """Solve y A = source, where y is the time that this mass spends in each state.

        The residual is mass that is not accounted for, so its share of the source bounds the error
        of the distribution of the mass that leaves. A step is taken only if that share is below 1.
        So no sum of steps sends out more than twice the source, which bounds the sums' rounding.
        """
        values, residual, before = np.zeros(len(source)), Residual.exactly(source), 1.0
        for count in range(MAX_PASSES):
            step, error = self._corrector.correct_transposed(residual.high * self._active)
            if count == 0 and error <= tolerance:
                return Entrywise(step, error)
            trial = copy.deepcopy(residual)
            if self._shift is not None:
                trial.high[:] += self._shift * step
            self._chain.subtract_transposed(step, trial)
            noise = trial.noise.sum() / source.sum()
            error = 1.001 * float(np.abs(trial.high).sum(where=self._active) / source.sum() + noise)
            weak = not error < before / 30
            if error < before:
                values, residual, before = values + step, trial, error
                if error <= tolerance:
                    return Bounded(np.maximum(values, 0), error + SUMMATION_ERROR)
                if noise > tolerance:
                    break
            if weak and not self._corrector.sharpen() and not error <= before:
                break
        return None


def _relative(excess: float) -> float:
    """An error relative to the truth or to the estimate, as a bound relative to either."""
    return 1.000001 * excess / (1 - excess) + SUMMATION_ERROR if 0 <= excess < 1 else np.inf


@kernel
def _add(values: Floats, step: Floats) -> int:
    """Add the step, and count the entries for which it was not small."""
    large = 0
    for state in range(len(values)):
        values[state] += step[state]
        large += abs(step[state]) > 0.01 * values[state]
    return large


@kernel
def _judge(
    active: Mask, outflow: Floats, source: Floats, values: Floats, high: Floats, noise: Floats
) -> tuple[float, float, float]:
    """The largest ratios of slack to source, noise to source, and residual to D x."""
    excess = noisiest = backward = np.int64(0)
    for state in range(len(values)):
        chosen, size, inverse = -np.int64(active[state]), abs(high[state]), 1 / source[state]
        flow = max(outflow[state] * values[state], size)
        excess = max(excess, chosen & ordered(size + noise[state], inverse))
        noisiest = max(noisiest, chosen & ordered(noise[state], inverse))
        backward = max(backward, chosen & ordered(size / flow, 1.0))
    return unordered(excess), unordered(noisiest), unordered(backward)
