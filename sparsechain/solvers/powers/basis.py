"""The basis of Arnoldi's method: nearly orthonormal vectors V, kept in single precision.

A new vector w has the coordinates c = (V'V)^-1 V'w, and adds the direction w - V c. Solving with
the Gram matrix V'V does the work of a second Gram-Schmidt pass, so V is read only twice.
"""

import math
from collections.abc import Callable

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.jit import kernel, loose_kernel
from sparsechain.runtime.team import over_ranges, over_slices, parts_for

# Of states: a block stays in the cache between two uses, and a strip in the nearest one.
BLOCK, STRIP = 16384, 2048
GROUP = 4  # vectors that `_take` reads at once, as one stream cannot keep memory busy
SINGLE_TOLERANCE = 3e-7  # several roundings, as those of equal entries do not average out
_NONE, _NO_ROW = np.empty(0), np.empty(0, np.float32)


class Basis:
    """A vector is one row in single precision or, where that is too rough, the sum of two.

    All sums over the rows are in double precision.
    """

    def __init__(self, size: int, capacity: int) -> None:
        self._rows, self._owners = np.empty((2 * capacity, size), np.float32), np.empty(0, np.int64)
        # Plain Gram-Schmidt loses orthogonality within three dozen vectors, unless it knows these.
        self._inner_products = np.eye(capacity)
        self.count = 0

    def absorb(self, vector: Floats, tolerance: float) -> Floats:
        """Add a new direction, kept to a relative tolerance, and return the vector's coordinates.

        The vector becomes that direction.
        """
        count = self.count
        overlaps, _ = self._take(_NONE, vector, count)
        known = np.linalg.solve(self._inner_products[:count, :count], overlaps).astype(np.float64)
        overlaps, length = self._take(known[self._owners], vector, count)
        factor = 1 / length if length else 0.0
        self._inner_products[count, :count] = overlaps * factor
        self._inner_products[:count, count] = overlaps * factor
        for row in range(1 if tolerance > SINGLE_TOLERANCE else 2):
            earlier = self._rows[len(self._owners) - 1] if row else _NO_ROW
            over_slices(
                _round, 1.0 if row else factor, earlier, vector, self._rows[len(self._owners)]
            )
            self._owners = np.append(self._owners, count)
        self.count += 1
        return np.append(known, length)

    def reader(self, read: Callable[[Array], float]) -> Callable[[Floats], float]:
        """A linear function of a combination, by its coefficients. It reads each row once."""
        readings: list[float] = []

        def reading(coefficients: Floats) -> float:
            amounts = self._by_row(coefficients)
            readings.extend(map(read, self._rows[len(readings) : len(amounts)]))
            return float(amounts @ readings[: len(amounts)])

        return reading

    def combination(self, coefficients: Floats) -> Floats:
        vector = scratch.filled(self._rows.shape[1], 0)
        self._take(-self._by_row(coefficients), vector, 0)
        return vector

    def peaks(self, coefficients: Floats) -> Floats:
        """The largest entry of each of several combinations."""
        amounts = self._by_row(coefficients)
        used = self._rows[: amounts.shape[1]]
        blocks = (used[:, first : first + STRIP] for first in range(0, used.shape[1], STRIP))
        peaks: Floats = np.max([(amounts @ block).max(axis=1) for block in blocks], axis=0)
        return peaks

    def _by_row(self, coefficients: Floats) -> Floats:
        """The coefficients are those of the first vectors."""
        return coefficients[..., self._owners[self._owners < coefficients.shape[-1]]]

    def _take(self, amounts: Floats, vector: Floats, count: int) -> tuple[Floats, float]:
        """Subtract amounts of the rows. Give the overlaps with so many vectors, and the length."""
        parts, owners = parts_for(len(vector)), self._owners[self._owners < count]
        sums = np.zeros((parts, len(owners) + -len(owners) % GROUP + 1))
        amounts = np.pad(amounts, (0, -len(amounts) % GROUP))
        over_ranges(
            _take, parts, len(vector), self._rows[: len(self._owners)], amounts, vector, sums
        )
        totals = sums.sum(axis=0)
        return np.bincount(owners, totals[: len(owners)]).astype(np.float64), math.sqrt(totals[-1])


@loose_kernel
def _take(begin: int, end: int, rows: Array, amounts: Floats, vector: Floats, sums: Floats) -> None:
    """The last row stands in for those that a group lacks."""
    own, last = sums[(begin + end) * len(sums) // (2 * len(vector))], len(rows) - 1
    for first in range(begin, end, BLOCK):
        states = range(np.uint64(first), np.uint64(min(first + BLOCK, end)))
        for a in range(0, len(amounts), GROUP):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            of_a, of_b, of_c, of_d = amounts[a], amounts[a + 1], amounts[a + 2], amounts[a + 3]
            for s in states:
                pair = of_a * rows[a, s] + of_b * rows[b, s]
                vector[s] -= pair + of_c * rows[c, s] + of_d * rows[d, s]
        for a in range(0, len(own) - 1, GROUP):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            of_a = of_b = of_c = of_d = 0.0
            for s in states:
                of_a, of_b = of_a + vector[s] * rows[a, s], of_b + vector[s] * rows[b, s]
                of_c, of_d = of_c + vector[s] * rows[c, s], of_d + vector[s] * rows[d, s]
            for place, overlap in enumerate((of_a, of_b, of_c, of_d)):
                own[a + place] += overlap
        square = 0.0
        for s in states:
            square += vector[s] * vector[s]
        own[-1] += square


@kernel
def _round(factor: float, earlier: Array, vector: Floats, row: Array) -> None:
    """Scale the vector, and round to a row what an earlier row (or an empty one) leaves of it."""
    for state in range(len(vector)):
        vector[state] *= factor
        row[state] = vector[state] - earlier[state] if len(earlier) else vector[state]
