"""The general chain: a `scipy.sparse.csr_array` of edge weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import product_error, two_sum
from sparsechain.solvers.graphs.rows import Condensation, condense, reach
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW, Residual

# A kernel takes an empty array for what is absent.
_ONES, _NO_LABELS = np.empty(0), np.empty(0, np.int32)
MOST_ENTRIES = 2**31 - 1  # states and edges together, as SciPy and the kernels count in 32 bits


@dataclass(frozen=True)
class SparseChain:
    """Row s holds the positive weights of the edges out of s.

    Columns past the last row stand for states outside the chain, where every vector is zero. A
    block keeps each such **leak** as an entry of its own, so its weights are the stored ones.
    """

    starts: Integers
    ends: Array
    weights: Floats
    unit: float
    wanders: bool = False
    outer_ends: Array | None = None  # of a block: the ends as the whole chain numbers them
    copies = flow = None

    def __post_init__(self) -> None:
        if len(self.ends) + self.size > MOST_ENTRIES:
            raise InputError(
                f"the chain has {len(self.ends):,} transitions among {self.size:,} states, and the "
                f"limit is {MOST_ENTRIES:,} of both together: use a smaller model"
            )

    @classmethod
    def of(cls, matrix: csr_array, unit: float) -> "SparseChain":
        """The matrix must have no diagonal and no stored zero."""
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float64),
            unit,
        )

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def degree(self) -> float:
        return len(self.ends) / self.size

    @property
    def cost(self) -> float:
        return len(self.ends) + self.size

    @cached_property
    def roundings(self) -> int:
        return _most_edges(self.starts, self.ends, np.zeros(self.size + 1, np.int32)) + 1

    @cached_property
    def sources(self) -> Array:
        """The state from which each edge starts."""
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    @cached_property
    def outflow(self) -> Floats:
        return self._gathered(_NO_LABELS, _ONES)

    @cached_property
    def matrix(self) -> csr_array:
        """W, without the leaks."""
        inside = self.ends < self.size
        starts = np.append(0, np.cumsum(inside))[self.starts].astype(np.int32)
        return csr_array((self.weights[inside], self.ends[inside], starts), (self.size,) * 2)

    def _gathered(self, labels: Array, vector: Floats) -> Floats:
        moved = np.empty(self.size)
        _gather(self.starts, self.ends, self.weights, labels, vector, moved)
        return moved

    def corrector(self, active: Mask) -> None:
        return None

    @property
    def rough_outflow(self) -> Floats:
        return self.outflow

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        moved: Floats = self.matrix.T @ vector if transposed else self._gathered(_NO_LABELS, vector)
        return moved

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        matrix = self.matrix
        given = vector[:0] if source is None else source
        _sweep(matrix.indptr, matrix.indices, matrix.data, vector, given, inverse)

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        matrix, stay = self.matrix, np.empty_like(arriving)
        _sweep_transposed(matrix.indptr, matrix.indices, matrix.data, arriving, inverse, stay)
        return stay

    def subtract(self, vector: Floats, residual: Residual) -> None:
        parts = residual.high, residual.low, residual.noise
        _subtract(self.starts, self.ends, self.weights, vector, *parts)

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        parts = residual.high, residual.low, residual.noise
        _subtract_transposed(self.starts, self.ends, self.weights, vector, *parts)

    @cached_property
    def condensation(self) -> Condensation:
        return condense(self.starts, self.ends)

    def components(self) -> Array:
        return self.condensation.labels

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        return self._gathered(labels, _ONES if vector is None else vector)

    def reaching(self, ends: Mask) -> Mask:
        return reach(self.starts, self.ends, self.condensation, ends)

    def block(self, states: Integers) -> "SparseChain":
        starts = np.zeros(len(states) + 1, np.int64)
        _count_edges(self.starts, states, starts)
        outer, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1])
        _pick_rows(self.starts, self.ends, self.weights, states, outer, weights)
        ends = places_among(states, self.size + 1)[outer]
        return SparseChain(starts, ends, weights, self.unit, self.wanders, outer)

    def stretch(self, first: int, last: int) -> "SparseChain":
        """The `block` of consecutive states, in time that does not grow with the others."""
        starts, edges = self.starts[first : last + 1], slice(self.starts[first], self.starts[last])
        outer = self.ends[edges]
        ends = np.where((first <= outer) & (outer < last), outer - first, np.int32(last - first))
        return replace(
            self,
            starts=starts - starts[0],
            ends=ends,
            weights=self.weights[edges],
            outer_ends=outer,
        )

    def separated(self, labels: Array) -> "SparseChain":
        """The chain in which every edge between two components is a leak."""
        inside = labels[self.sources] == np.append(labels, -1)[self.ends]
        ends = np.where(inside, self.ends, np.int32(self.size))
        return replace(self, ends=ends)


def places_among(states: Integers, size: int) -> Array:
    """Each state's place among the chosen ones, or their number if it is not one."""
    places = np.full(size, len(states), np.int32)
    places[states] = np.arange(len(states), dtype=np.int32)
    return places


@kernel
def _most_edges(starts: Integers, ends: Array, arrivals: Array) -> int:
    """The most that leave or enter any state."""
    most = 0
    for edge in range(len(ends)):
        arrivals[np.uint32(ends[edge])] += 1
    for state in range(len(starts) - 1):
        most = max(most, arrivals[state], starts[state + 1] - starts[state])
    return most


@kernel
def _count_edges(starts: Integers, states: Integers, firsts: Integers) -> None:
    for row in range(len(states)):
        firsts[row + 1] = firsts[row] + starts[states[row] + 1] - starts[states[row]]


@kernel
def _pick_rows(
    starts: Integers, ends: Array, weights: Floats, states: Integers, outer: Array, picked: Floats
) -> None:
    count = np.uint64(0)
    for state in states:
        for edge in range(np.uint64(starts[state]), np.uint64(starts[state + 1])):
            outer[count], picked[count], count = ends[edge], weights[edge], count + np.uint64(1)


@kernel
def _gather(
    starts: Integers, ends: Array, weights: Floats, labels: Array, vector: Floats, moved: Floats
) -> None:
    """With labels, only the edges between different ones count. An empty vector is all 1s."""
    for state in range(len(moved)):
        gathered = 0.0
        for edge in range(np.uint64(starts[state]), np.uint64(starts[state + 1])):
            end = np.uint32(ends[edge])
            if end >= len(moved):
                gathered += 0.0 if len(vector) else weights[edge]
            elif not len(labels) or labels[end] != labels[state]:
                gathered += weights[edge] * (vector[end] if len(vector) else 1.0)
        moved[state] = gathered


@kernel
def _sweep(
    starts: Array, ends: Array, weights: Floats, vector: Array, source: Array, inverse: Array
) -> None:
    for state in range(len(vector)):
        gathered = source[state] if len(source) else 0.0
        for edge in range(np.uint32(starts[state]), np.uint32(starts[state + 1])):
            gathered += weights[edge] * vector[np.uint32(ends[edge])]
        vector[state] = gathered * inverse[state]


@kernel
def _sweep_transposed(
    starts: Array, ends: Array, weights: Floats, arriving: Array, inverse: Array, stay: Array
) -> None:
    for state in range(len(arriving) - 1, -1, -1):
        stay[state] = arriving[state] * inverse[state]
        arriving[state] = 0
        for edge in range(np.uint32(starts[state]), np.uint32(starts[state + 1])):
            arriving[np.uint32(ends[edge])] += weights[edge] * stay[state]


@kernel
def _subtract(
    starts: Integers,
    ends: Array,
    weights: Floats,
    vector: Floats,
    high: Floats,
    low: Floats,
    noise: Floats,
) -> None:
    """Sum w (x_k - x_s) without error into `large`, but for terms that go into `small`.

    Only the sum of the small terms rounds, so the noise is of the order of the rounding squared.
    """
    for state in range(len(vector)):
        large, small, bulk = high[state], low[state], abs(low[state])
        for edge in range(starts[state], starts[state + 1]):
            theirs = vector[ends[edge]] if ends[edge] < len(vector) else 0.0
            step, step_error = two_sum(theirs, -vector[state])
            large, sum_error = two_sum(large, weights[edge] * step)
            term_error, rest = product_error(weights[edge], step), weights[edge] * step_error
            small += sum_error + term_error + rest
            bulk += abs(sum_error) + abs(term_error) + abs(rest)
        high[state], low[state] = two_sum(large, small)
        roundings = starts[state + 1] - starts[state] + 5
        noise[state] += roundings * (ROUNDING * bulk + UNDERFLOW)


@kernel
def _subtract_transposed(
    starts: Integers,
    ends: Array,
    weights: Floats,
    vector: Floats,
    high: Floats,
    low: Floats,
    noise: Floats,
) -> None:
    for state in range(len(vector)):
        for edge in range(starts[state], starts[state + 1]):
            flow, flow_error = (
                weights[edge] * vector[state],
                product_error(weights[edge], vector[state]),
            )
            for place, sign in ((state, -1.0), (np.int64(ends[edge]), 1.0)):
                if place < len(vector):
                    large, sum_error = two_sum(high[place], sign * flow)
                    bulk = abs(low[place]) + abs(sum_error) + abs(flow_error)
                    high[place], low[place] = two_sum(
                        large, low[place] + sum_error + sign * flow_error
                    )
                    noise[place] += 3 * ROUNDING * bulk + UNDERFLOW


@kernel
def carry(origins: Array, ends: Array, weights: Floats, taken: Array, added: Array) -> None:
    """Along each edge, add its weight times what is at its origin to what is at its end."""
    for edge in range(len(weights)):
        added[np.uint32(ends[edge])] += weights[edge] * taken[np.uint32(origins[edge])]
