"""Subtraction-free Gaussian elimination (Grassmann, Taksar and Heyman 1985).

Removing a state hands its edges to its predecessors, and each pivot is the sum of what is left
of a row, never a difference. Every entry of the solution is then accurate, however stiff the
chain. Components are eliminated separately, each within its band.

The bound. By the matrix-tree theorem a solution is a ratio of polynomials with positive
coefficients, of degree one in each row. Rounding one row by a relative d therefore moves every
entry by at most a relative 2 d, and each update of a row rounds it by at most 5 units. A component
adds its own error to the largest of those that it leads to. Where millions of updates make that
too much, the same steps are taken on pairs of doubles.

An underflow instead changes one edge by a tiny amount e. That moves x by at most e max(x) times a
column of the inverse of A, and so by a relative e max(x) / min(b).
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import two_sum
from sparsechain.solvers.linear.band import Band
from sparsechain.solvers.linear.pairs import PAIR_ROUNDING, Pair, add_product, divide, read, write
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW

SMALLEST = float(np.finfo(np.float64).tiny)


class _Layout(NamedTuple):
    starts: Integers
    ends: Array
    weights: Floats
    bounds: Integers
    first: Integers
    last: Integers
    offsets: Integers  # of column 0 of each row, in the factors


class Elimination:
    """The factors of A, or of A minus a diagonal shift that leaves it an M-matrix."""

    def __init__(self, band: Band, shift: Floats | None = None, precise: bool = False) -> None:
        self._order, chain, self._precise = band.order, band.chain, precise
        widths = band.last - band.first + 1
        edges, offsets = (chain.starts, chain.ends, chain.weights), widths.cumsum() - band.last - 1
        self._layout = _Layout(*edges, band.bounds, band.first, band.last, offsets)
        self._factors = self._paired(np.zeros(band.entries))
        leaks = self._paired(np.zeros(chain.size) if shift is None else -shift[band.order])
        roundings = np.zeros(chain.size + 1)
        updates, least = _factor(self._layout, *self._factors, *leaks, roundings)
        self._rounding = 1.01 * (PAIR_ROUNDING if precise else ROUNDING)
        self._error = roundings.max() * self._rounding + ROUNDING
        # What all underflows together can have taken from the edges. A chance is scaled by a pivot.
        may_underflow = least**2 <= SMALLEST / ROUNDING**2
        products = 4 * (updates + chain.size) * (int(widths.max()) + 1) if may_underflow else 0
        self._lost = products and products * UNDERFLOW * max(1.0, float(chain.outflow.max()))

    def _paired(self, high: Floats) -> tuple[Floats, Floats | None]:
        return high, np.zeros(len(high)) if self._precise else None

    def substitute(self, source: Floats, transposed: bool = False) -> Floats:
        solution, values = np.empty(len(self._order)), self._paired(source[self._order])
        solve = _substitute_transposed if transposed else _substitute
        solve(self._layout, *self._factors, *values)
        solution[self._order] = values[0]
        return solution

    def correct(
        self, source: Floats, scale: Floats | None, reduction: float
    ) -> tuple[Floats, float]:
        solution = self.substitute(source)
        # Beside such a source, whatever underflows in the substitution is below the rounding.
        in_range = source.min() > SMALLEST / ROUNDING and solution.max() < np.inf
        if not in_range:
            return solution, np.inf
        return solution, self._error + self._lost * solution.max() / source.min()

    def correct_transposed(self, source: Floats) -> tuple[Floats, float]:
        solution = self.substitute(source, transposed=True)
        # A state also sums what arrives from other components.
        error = self._error + len(self._layout.ends) * self._rounding
        return solution, error + self._lost * np.abs(solution).max() / np.abs(source).sum()

    def sharpen(self) -> bool:
        return False


@kernel
def _factor(
    layout: _Layout,
    factors: Floats,
    factors_low: Floats | None,
    leaks: Floats,
    leaks_low: Floats | None,
    roundings: Floats,
) -> tuple[int, float]:
    """Leave weights left of the diagonal, the pivot on it, and chances right of it.

    Count the roundings that can reach each state. Return the number of row updates and the least
    factor of any product.
    """
    starts, ends, weights, bounds, first, last, offsets = layout
    updates, least = 0, 1.0
    for component in range(len(bounds) - 1):
        low, high, inherited, own_roundings = bounds[component], bounds[component + 1], 0.0, 0
        for row in range(low, high):
            own, leak, before = offsets[row], read(leaks, leaks_low, row), updates
            diagonal, bulk = leak[0], 0.0
            for edge in range(starts[row], starts[row + 1]):
                least, diagonal = min(least, weights[edge]), diagonal + weights[edge]
                if low <= ends[edge] < high:
                    factors[own + ends[edge]] += weights[edge]
                else:
                    leak = add_product(leak, (weights[edge], 0.0), (1.0, 0.0), leaks_low)
                    inherited = max(inherited, roundings[ends[edge]])
            for column in range(first[row], row):
                weight = read(factors, factors_low, own + column)
                if weight[0]:
                    updates, least = updates + 1, min(least, weight[0])
                    leak = add_product(leak, weight, read(leaks, leaks_low, column), leaks_low)
                    bulk += weight[0] * max(0.0, -leaks[column])
                    mine, theirs = own + column + 1, offsets[column] + column + 1
                    for place in range(last[column] - column):
                        chance = read(factors, factors_low, theirs + place)
                        entry = read(factors, factors_low, mine + place)
                        entry = add_product(entry, weight, chance, factors_low)
                        write(factors, factors_low, mine + place, entry)
            # The pivot is summed in pairs, so that it is rounded once.
            pivot = leak
            for column in range(own + row + 1, own + last[row] + 1):
                entry = read(factors, factors_low, column)
                summed, error = two_sum(pivot[0], entry[0])
                pivot = two_sum(summed, error + pivot[1] + entry[1])
            if bulk > 2 * abs(diagonal):
                # Only a shift makes leaks negative. Once they cancel, the usual pivot is better.
                usual = diagonal - factors[own + row]
                leak, pivot = (leak[0] + (usual - pivot[0]), 0.0), (usual, 0.0)
            write(factors, factors_low, own + row, pivot)
            for column in range(own + row + 1, own + last[row] + 1):
                if factors[column]:
                    chance = divide(read(factors, factors_low, column), pivot, factors_low)
                    write(factors, factors_low, column, chance)
                    least = min(least, chance[0])
            write(leaks, leaks_low, row, divide(leak, pivot, leaks_low) if leak[0] else leak)
            least = min(least, abs(leaks[row]) if leak[0] else least)
            own_roundings += 10 * (updates - before) + 3 * (last[row] - first[row])
            own_roundings += 3 * (starts[row + 1] - starts[row]) + 7
        for row in range(low, high):
            roundings[row] = inherited + own_roundings
    return updates, least


@kernel
def _substitute(
    layout: _Layout,
    factors: Floats,
    factors_low: Floats | None,
    values: Floats,
    values_low: Floats | None,
) -> None:
    """Turn the source into the solution."""
    starts, ends, weights, bounds, first, last, offsets = layout
    for component in range(len(bounds) - 1):
        low, high = bounds[component], bounds[component + 1]
        for row in range(low, high):
            summed = read(values, values_low, row)
            for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                if ends[edge] < low:
                    theirs = read(values, values_low, ends[edge])
                    summed = add_product(summed, (weights[edge], 0.0), theirs, values_low)
            for column in range(first[row], row):
                weight = read(factors, factors_low, offsets[row] + column)
                summed = add_product(summed, weight, read(values, values_low, column), values_low)
            pivot = read(factors, factors_low, offsets[row] + row)
            write(values, values_low, row, divide(summed, pivot, values_low))
        for row in range(high - 2, low - 1, -1):
            summed = read(values, values_low, row)
            for column in range(last[row], row, -1):
                chance = read(factors, factors_low, offsets[row] + column)
                summed = add_product(summed, chance, read(values, values_low, column), values_low)
            write(values, values_low, row, summed)


@kernel
def _substitute_transposed(
    layout: _Layout,
    factors: Floats,
    factors_low: Floats | None,
    values: Floats,
    values_low: Floats | None,
) -> None:
    starts, ends, weights, bounds, first, last, offsets = layout
    for component in range(len(bounds) - 2, -1, -1):
        low, high = bounds[component], bounds[component + 1]
        for row in range(low, high):
            own = read(values, values_low, row)
            for column in range(row + 1, last[row] + 1):
                chance = read(factors, factors_low, offsets[row] + column)
                _pass_on(own, chance, values, values_low, column)
        for row in range(high - 1, low - 1, -1):
            pivot = read(factors, factors_low, offsets[row] + row)
            own = divide(read(values, values_low, row), pivot, values_low)
            write(values, values_low, row, own)
            for column in range(first[row], row):
                weight = read(factors, factors_low, offsets[row] + column)
                _pass_on(own, weight, values, values_low, column)
            for edge in range(starts[row], starts[row + 1]):
                if ends[edge] < low:
                    _pass_on(own, (weights[edge], 0.0), values, values_low, ends[edge])


@included
def _pass_on(own: Pair, weight: Pair, values: Floats, low: Floats | None, end: int) -> None:
    write(values, low, end, add_product(read(values, low, end), weight, own, low))
