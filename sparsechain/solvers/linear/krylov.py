"""BiCGSTAB (van der Vorst 1992) for the fixed point of a linear sweep, x = G x + c.

The operator is I - G. Inner products divide each entry by its expected size, so small entries get
as many correct digits as large ones. Nothing here is trusted: callers check the answer by its
residual.
"""

import math
from collections.abc import Callable
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import (
    WIDTH,
    convert,
    fma,
    larger,
    load,
    magnitude,
    peak,
    spread,
    store,
    total,
)
from sparsechain.runtime.team import over_ranges, parts_for

SCRAMBLER = 2654435761  # near 2^32 over the golden ratio, as in Fibonacci hashing
_RANDOM = np.random.default_rng(0).random(1024 + WIDTH, np.float32)


class Vectors(NamedTuple):
    """Their length is a multiple of sixteen. The caller fills the first two."""

    residual: Array  # r, which starts as c
    weight: Array  # one over each entry's expected size
    direction: Array  # p
    swept: Array  # G p
    work: Array  # G r
    solution: Array  # x

    @classmethod
    def of(cls, size: int, dtype: DTypeLike) -> "Vectors":
        vectors = cls(*(scratch.empty(size + -size % WIDTH, dtype) for _ in cls._fields))
        for vector in vectors:
            vector[size:] = 0
        return vectors


class Patience(NamedTuple):
    """The most sweeps, and fewer that must already give the reduction `headway`."""

    limit: int
    checkpoint: int
    headway: float


def bicgstab(sweep: Callable[..., Any], run: Callable[..., Any]) -> Callable[..., tuple[int, bool]]:
    """The iteration, as a function that the interpreter can run and a kernel can include.

    `sweep(operator, vector)` applies G in place. `run` wraps each pass over the vectors.
    """
    gauge, begin, slope_of, advance, measure, finish, conclude = map(
        run, (_gauge, _begin, _slope, _advance, _measure, _finish, _conclude)
    )

    def iterate(
        operator: Any, size: int, vectors: Vectors, reduction: float, patience: Patience
    ) -> tuple[int, bool]:
        """Return the number of sweeps, and false if they ran out."""
        # This factor of the weights keeps the inner products in range.
        left, rho = begin(0, size, vectors, 1 / max(gauge(0, size, vectors), 1e-20))
        enough, expected = left * reduction**2, left * patience.headway**2
        count, alpha, converged = 0, 0.0, True
        while True:
            if count >= (patience.limit if left < expected else patience.checkpoint):
                converged = False
                break
            expected = math.inf if left < expected else expected
            # alpha = (r, shadow) / (p - G p, shadow)
            sweep(operator, vectors.swept)
            count, slope = count + 1, slope_of(0, size, vectors)
            if not (slope and math.isfinite(slope)):
                break
            # r -= alpha (p - G p)
            alpha = rho / slope
            if not advance(0, size, vectors, alpha) > enough:
                break
            # omega = (t, r) / (t, t), where t = r - G r
            sweep(operator, vectors.work)
            count, (along, length, drop) = count + 1, measure(0, size, vectors)
            if not (along and length and math.isfinite(length)):
                break
            # The next rho is -omega * drop, as r is orthogonal to the shadow. That gives beta.
            left, rho = finish(0, size, vectors, alpha, along / length, -drop / slope)
            alpha = 0.0
            if not (left > enough and rho):
                break
        conclude(0, size, vectors, alpha)
        return count, converged

    return iterate


class Bicgstab:
    """For a whole chain. Fill `residual` with c and `weight` with 1 / size, then `solve`."""

    def __init__(self, size: int, dtype: DTypeLike) -> None:
        self._vectors = Vectors.of(size, dtype)
        self.residual, self.weight = (vector[:size] for vector in self._vectors[:2])

    def solve(
        self, sweep: Callable[[Array], object], reduction: float, patience: Patience
    ) -> tuple[Array, bool]:
        """Shrink the residual by `reduction`. The flag is false if the sweeps ran out."""
        vectors, size = self._vectors, len(self.residual)
        iterate = _on_threads if parts_for(size) > 1 else _on_one_thread
        _, converged = iterate(
            lambda vector: sweep(vector[:size]), len(vectors.work), vectors, reduction, patience
        )
        return vectors.solution[:size], converged


def _shared(kernel: Callable[..., Any]) -> Callable[..., Any]:
    def run(_: int, size: int, *arguments: Any) -> Any:
        parts = over_ranges(kernel, parts_for(size), size, *arguments, multiple=WIDTH)
        return None if parts[0] is None else np.sum(parts, axis=0).tolist()

    return run


@included
def _shadow(state: int, like: Array):  # type: ignore[no-untyped-def]
    """The fixed vector against which residuals are orthogonal, in units of their weights.

    It looks random: a constant is nearly a left null vector where sweeps conserve mass.
    """
    return convert(load(_RANDOM, state * SCRAMBLER >> 26 & 1023), like)


@kernel
def _gauge(begin: int, end: int, vectors: Vectors) -> float:
    largest = spread(0, vectors.work)
    for state in range(begin, end, WIDTH):
        scaled = load(vectors.residual, state) * load(vectors.weight, state)
        largest = larger(largest, magnitude(scaled))
    return np.float64(peak(largest))


@kernel
def _begin(begin: int, end: int, vectors: Vectors, gain: float) -> tuple[float, float]:
    length = overlap = zero = spread(0, vectors.work)
    for state in range(begin, end, WIDTH):
        own, weight = (
            load(vectors.residual, state),
            spread(gain, zero) * load(vectors.weight, state),
        )
        store(vectors.weight, state, weight)
        store(vectors.direction, state, own)
        store(vectors.swept, state, own)
        store(vectors.solution, state, zero)
        length = fma(own * weight, own * weight, length)
        overlap = fma(own * weight, _shadow(state, zero), overlap)
    return np.float64(total(length)), np.float64(total(overlap))


@kernel
def _slope(begin: int, end: int, vectors: Vectors) -> float:
    slope = spread(0, vectors.work)
    for state in range(begin, end, WIDTH):
        image = load(vectors.direction, state) - load(vectors.swept, state)
        slope = fma(image * load(vectors.weight, state), _shadow(state, slope), slope)
    return np.float64(total(slope))


@kernel
def _advance(begin: int, end: int, vectors: Vectors, alpha: float) -> float:
    length, step = spread(0, vectors.work), spread(alpha, vectors.work)
    for state in range(begin, end, WIDTH):
        change = load(vectors.swept, state) - load(vectors.direction, state)
        own = fma(step, change, load(vectors.residual, state))
        store(vectors.residual, state, own)
        store(vectors.work, state, own)
        scaled = own * load(vectors.weight, state)
        length = fma(scaled, scaled, length)
    return np.float64(total(length))


@kernel
def _measure(begin: int, end: int, vectors: Vectors) -> tuple[float, float, float]:
    along = length = drop = spread(0, vectors.work)
    for state in range(begin, end, WIDTH):
        own, weight = load(vectors.residual, state), load(vectors.weight, state)
        image = (own - load(vectors.work, state)) * weight
        along, length = fma(image, own * weight, along), fma(image, image, length)
        drop = fma(image, _shadow(state, drop), drop)
    return np.float64(total(along)), np.float64(total(length)), np.float64(total(drop))


@kernel
def _finish(
    begin: int, end: int, vectors: Vectors, alpha: float, omega: float, beta: float
) -> tuple[float, float]:
    """x += alpha p + omega r; r -= omega t; p = r + beta (p - omega (p - G p))."""
    length = overlap = spread(0, vectors.work)
    step, damping, turn = spread(alpha, length), spread(omega, length), spread(beta, length)
    for state in range(begin, end, WIDTH):
        before, heading = load(vectors.residual, state), load(vectors.direction, state)
        moved = fma(step, heading, fma(damping, before, load(vectors.solution, state)))
        own = fma(damping, load(vectors.work, state) - before, before)
        heading = fma(turn, fma(damping, load(vectors.swept, state) - heading, heading), own)
        store(vectors.solution, state, moved)
        store(vectors.residual, state, own)
        store(vectors.direction, state, heading)
        store(vectors.swept, state, heading)
        scaled = own * load(vectors.weight, state)
        length, overlap = fma(scaled, scaled, length), fma(scaled, _shadow(state, own), overlap)
    return np.float64(total(length)), np.float64(total(overlap))


@kernel
def _conclude(begin: int, end: int, vectors: Vectors, alpha: float) -> None:
    """The residual is what one more sweep would add, so that sweep is free."""
    for state in range(begin, end, WIDTH):
        found = load(vectors.solution, state) + load(vectors.residual, state)
        moved = fma(spread(alpha, found), load(vectors.direction, state), found)
        store(vectors.solution, state, moved)


_on_one_thread = bicgstab(call, lambda kernel: kernel)
_on_threads = bicgstab(call, _shared)
