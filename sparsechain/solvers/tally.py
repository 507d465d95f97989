"""The means and extremes of chances and times, over the states that a learner may start from."""

import math
from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.jit import kernel, loose_kernel
from sparsechain.runtime.lanes import ordered, unordered
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.moments import Outcome, Times, variance


class Tally(NamedTuple):
    success_mean: float
    success_min: float
    absorption_mean: float
    absorption_max: float
    absorption_sd_max: float
    learning_mean: float  # over the learners that succeed; NaN if none does
    learning_max: float


def tally(starts: Mask, absorption: Times, success: Outcome) -> Tally:
    columns = success.chance, success.times.mean, absorption.mean, starts
    count, successes, learning, absorbing = over_slices(_sums, *columns)
    least, slowest, longest, widest = over_slices(_extremes, absorption.square, *columns, merge=max)
    return Tally(
        successes / count,
        -least,
        absorbing / count,
        longest,
        math.sqrt(widest),
        learning / successes if successes else np.nan,
        slowest if successes else np.nan,
    )


@loose_kernel
def _sums(
    chance: Floats, learning: Floats, absorption: Floats, starts: Mask
) -> tuple[int, float, float, float]:
    count, successes, learned, absorbed = 0, 0.0, 0.0, 0.0
    for state in range(len(starts)):
        chosen, share, time = starts[state], chance[state], absorption[state]
        spent = share * learning[state]
        count += chosen
        successes += share if chosen else 0.0
        learned += spent if chosen & (share > 0) else 0.0
        absorbed += time if chosen else 0.0
    return count, successes, learned, absorbed


@kernel
def _extremes(
    square: Floats, chance: Floats, learning: Floats, absorption: Floats, starts: Mask
) -> tuple[float, float, float, float]:
    """Minus the least chance, and the largest learning time, absorption time and variance."""
    least = certain = ordered(1.0, 1.0)
    slowest = longest = widest = np.int64(0)
    for state in range(len(starts)):
        chosen, share = -np.int64(starts[state]), ordered(chance[state], 1.0)
        least = min(least, share if chosen else certain)
        slowest = max(slowest, chosen & -np.int64(share > 0) & ordered(learning[state], 1.0))
        longest = max(longest, chosen & ordered(absorption[state], 1.0))
        widest = max(widest, chosen & ordered(variance(absorption[state], square[state]), 1.0))
    return -unordered(least), unordered(slowest), unordered(longest), unordered(widest)
