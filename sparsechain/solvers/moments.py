"""Chances and times of absorption, from every start (Kemeny and Snell 1960, chapter 3).

With h the chance of an outcome and T the absorption time, E[T; outcome] = m solves
A m = unit * h, and E[T^2; outcome] = s solves A s = unit * (2 m - h). As m >= h, the source
2 m - h has at most twice the relative error of m plus that of h. Each is solved when it is read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.team import largest, over_slices
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.residuals import ROUNDING, Bounded, Residual

ERROR_BOUND = 1e-9
# What the solves may use of that. A second moment gathers its own solve's error, twice that of the
# first moment, and four times that of the chance.
BUDGET = 0.99 * ERROR_BOUND
PROMISE = 1.002 * BUDGET  # what no bound of a `Times` is above
LONGEST_TIME = 1e140
# Chances are carried times a power of two, over a floor that keeps every source positive.
FLOOR = 2.0**-930
SMALLEST_CHANCE = float(np.finfo(np.float64).tiny)
MOST_PLAIN_ROUNDINGS = 2**16
_CERTAIN = np.empty(0)

Solve = Callable[[Floats, float], Bounded]  # a source and a tolerance, as in `Solver.solve`


@dataclass(frozen=True)
class Times:
    """The first two moments of a time."""

    find_mean: Callable[[], Floats]
    find_square: Callable[[], Bounded]

    @cached_property
    def mean(self) -> Floats:
        return self.find_mean()

    @cached_property
    def _second(self) -> Bounded:
        return self.find_square()

    @property
    def square(self) -> Floats:
        return self._second.values

    @property
    def error(self) -> float:
        """A bound on the relative error of both, and of the chance that they are conditioned on."""
        return self._second.error

    @property
    def deviation(self) -> Floats:
        deviation = scratch.empty(len(self.mean))
        over_slices(_deviate, self.mean, self.square, deviation)
        return deviation

    def mapped(self, change: Callable[[Floats], Floats]) -> "Times":
        """The same times on other states."""
        return Times(lambda: change(self.mean), lambda: Bounded(change(self.square), self.error))


@dataclass(frozen=True)
class Outcome:
    """Each start's chance of an outcome, and the time that it takes when it happens.

    The times are NaN where the chance is zero, or has underflowed to it.
    """

    chance: Floats
    find_times: Callable[[], Times]

    @cached_property
    def times(self) -> Times:
        return self.find_times()


def absorption_times(chain: Chain, solve: Solve) -> Times:
    """`solve` works on every transient state."""
    first = cache(lambda: solve(scratch.filled(chain.size, chain.unit), BUDGET / 3))

    def find_square() -> Bounded:
        _require_short(first().values)
        source = scratch.empty(chain.size)
        over_slices(_second_source, chain.unit, first().values, _CERTAIN, source)
        return _second_moment(solve, source, first().error, 0.0)

    return Times(lambda: first().values, find_square)


def _require_short(mean: Floats) -> float:
    """The longest mean time, whose square must be within double precision."""
    if not (longest := float(largest(mean))) <= LONGEST_TIME:
        raise ComputeError(
            f"a mean time is above {LONGEST_TIME:.0e} steps, too long for double precision: "
            "make the rarest steps likelier, or drop them"
        )
    return longest


def _second_moment(
    solve: Solve, source: Floats, first_error: float, chance_error: float
) -> Bounded:
    first_error += chance_error + 2 * ROUNDING
    second = solve(source, BUDGET - 2 * (first_error + chance_error))
    error = second.error + 2 * (first_error + chance_error) + 72 * ROUNDING
    return Bounded(second.values, 1.001 * error)


def chance_of(chain: Chain, solve: Solve, certain: Mask, scale: float = 1.0) -> Bounded:
    """`scale` times the chance of reaching states outside the region, raised by the floor."""
    values = np.multiply(certain, scale, out=scratch.empty(chain.size))
    # A product only adds, so a state with no edge to those gets exactly the floor.
    if isinstance(chain, SparseChain) and chain.roundings > MOST_PLAIN_ROUNDINGS:
        # Where the values are zero, -A values is the product, and is summed in pairs of doubles.
        chain.subtract(values, residual := Residual.zero(chain.size))
        source, roundings = np.maximum(residual.high, 0), 2 + 2 * chain.roundings**2 * ROUNDING
    else:
        source, roundings = chain.product(values), chain.roundings
    source += FLOOR
    found = solve(source, BUDGET / 8)
    values += found.values
    return Bounded(values, found.error + (roundings + 3) * ROUNDING)


def sure_outcome(certain: Mask, absorption: Times) -> Outcome:
    """An outcome whose chance is 1 from these states, and 0 from the others."""
    chance = scratch.filled(len(certain), certain)
    return Outcome(chance, lambda: absorption.mapped(lambda time: _given(time, chance, chance)))


class _Scale(NamedTuple):
    factor: float  # a power of two
    trusted: float  # the least scaled chance beside which the floor is below the rounding

    def undone(self, scaled: Floats, certain: Mask) -> Floats:
        chance = scratch.empty(len(scaled))
        if over_slices(_unscale, self.factor, self.trusted, certain, scaled, chance):
            raise ComputeError(
                "the chances and times span more than double precision can hold: "
                "make the rarest steps likelier, or drop them"
            )
        return chance


def _scale_for(chain: Chain, mean: Floats) -> _Scale:
    # No second moment is above this.
    longest = max(1.0, 2 * _require_short(mean) ** 2)
    factor = 2.0 ** np.floor(np.log2(1e285 / longest / max(chain.unit, 1.0)))
    # The floor adds FLOOR / unit for each step before absorption, and as much to the moments.
    return _Scale(factor, FLOOR / chain.unit * longest / ROUNDING)


def outcome(
    chain: Chain, certain: Mask, absorption: Times, doubtful: Solve, hopeful: Solve, stay: Floats
) -> Outcome:
    """`certain` marks the states from which nothing else can happen.

    `doubtful` works on the others from which the outcome can, and `hopeful` on all transient ones
    from which it can. `stay` is at least the mean time that is spent among the first.
    """
    unit, first_scale = chain.unit, _scale_for(chain, stay)
    found, chance_error = chance_of(chain, doubtful, certain, first_scale.factor)
    chance = first_scale.undone(found, certain)

    def find_times() -> Times:
        scaled = found
        if stay is not absorption.mean:
            scale = _scale_for(chain, absorption.mean)
            scaled = found * (scale.factor / first_scale.factor) + FLOOR / unit
            scale.undone(scaled, certain)
        source = scratch.empty(chain.size)
        over_slices(np.multiply, scaled, unit, source)
        first, error = hopeful(source, (BUDGET - 4 * chance_error) / 3)

        def find_square() -> Bounded:
            over_slices(_second_source, unit, first, scaled, source := scratch.empty(chain.size))
            second = _second_moment(hopeful, source, error, chance_error)
            return Bounded(_given(second.values, scaled, chance), second.error)

        return Times(lambda: _given(first, scaled, chance), find_square)

    return Outcome(chance, find_times)


def _given(moment: Floats, scaled: Floats, chance: Floats) -> Floats:
    """A moment over the scaled chance, and NaN where the chance is zero."""
    conditioned = scratch.empty(len(moment))
    over_slices(_condition, moment, scaled, chance, conditioned)
    return conditioned


@kernel
def _second_source(unit: float, mean: Floats, chance: Floats, source: Floats) -> None:
    """No chances stand for 1s."""
    for state in range(len(source)):
        source[state] = 2 * unit * mean[state] - unit * (chance[state] if len(chance) else 1.0)


@kernel
def _unscale(scale: float, trusted: float, certain: Mask, scaled: Floats, chance: Floats) -> int:
    """Count the chances that are too small to be trusted."""
    doubtful = 0
    for state in range(len(chance)):
        unscaled = scaled[state] / scale
        lost = unscaled < SMALLEST_CHANCE
        doubtful += not (lost | (scaled[state] >= trusted))
        chance[state] = 1.0 if certain[state] else 0.0 if lost else min(unscaled, 1.0)
    return doubtful


@kernel
def _condition(moment: Floats, scaled: Floats, chance: Floats, conditioned: Floats) -> None:
    for state in range(len(chance)):
        conditioned[state] = moment[state] / (scaled[state] if chance[state] else np.nan)


@kernel
def _deviate(mean: Floats, square: Floats, deviation: Floats) -> None:
    for state in range(len(mean)):
        deviation[state] = np.sqrt(variance(mean[state], square[state]))


@included
def variance(mean: float, square: float) -> float:
    """One within rounding of zero is that of a time that never varies."""
    difference = square - mean * mean
    return 0.0 if difference < 16 * ROUNDING * square else difference
