"""The compact chain: Hamming-1 edges on a whole binary cube, with no index arrays.

Sixteen consecutive states form a vector. A neighbour on one of the four low bits is another lane
of the same vector; a neighbour on a higher bit is the same lane of another vector. The weights
are read as one stream. Loops over bits break out of a constant range, so that LLVM unrolls them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain import scratch, subcubes, team
from sparsechain.arrays import Array, Floats, Integers, Mask
from sparsechain.chains import cube_graph
from sparsechain.chains.base import ROUNDING, UNDERFLOW, Residual, subtract_flows
from sparsechain.chains.copies import Copies, settings_of
from sparsechain.chains.neighbours import Edges, narrowed
from sparsechain.chains.sparse import SparseChain
from sparsechain.jit import kernel
from sparsechain.lanes import (
    LANE_BITS,
    SHORT_BIAS,
    SHORT_RANGE,
    SHORT_SHIFT,
    WIDTH,
    announce,
    convert,
    fma,
    give_way,
    keep,
    load,
    magnitude,
    observe,
    prefetch,
    spread,
    store,
    swap,
    trailing_zeros,
    unequal,
)
from sparsechain.scratch import CACHE_LINE
from sparsechain.space import MAX_BITS
from sparsechain.team import MOST_PARTS, over_ranges, over_slices, parts_for

NEAR_BITS = 6  # which every cube has
AHEAD = 6144  # bytes of weights that are on their way from memory
ROUNDS = 3  # of steps among the lanes of one vector; more cost more than they save
_NO_SOURCE: dict[int, Array] = {4: np.empty(0, np.float32), 8: np.empty(0)}
_ONES, _NO_LABELS = np.empty(0), np.empty(0, np.int32)
STRIDE = 8192  # states between two reports of a thread's progress


@dataclass(frozen=True)
class CubeChain:
    """Illegal grammars are states without edges."""

    edges: Edges
    idle: int = 0  # bits that no edge crosses, and on which no weight depends

    @cached_property
    def size(self) -> int:
        return WIDTH * len(self.edges.weights)

    @property
    def unit(self) -> float:
        return self.edges.unit

    @property
    def degree(self) -> float:
        return len(self.edges.flips)

    @property
    def cost(self) -> float:
        return self.size * self.degree / 16

    @property
    def roundings(self) -> int:
        return len(self.edges.flips) + 1

    @property
    def wanders(self) -> bool:
        return not self.edges.greedy

    @cached_property
    def openness(self) -> float:
        if not self.wanders:
            return 0.0
        present = self.edges.present
        movers = np.bitwise_count(np.bitwise_or.reduce(present, axis=1)).sum()
        return float(np.bitwise_count(present).sum() / max(1, movers * self.degree))

    @property
    def copies(self) -> Copies | None:
        if not self.idle:
            return None
        states = settings_of(self.size - 1 & ~self.idle)
        edges = self.edges.subcube(states, np.flatnonzero(self.edges.flips & self.idle == 0))
        return Copies(CubeChain(edges), states, settings_of(self.idle))

    @cached_property
    def outflow(self) -> Floats:
        return self._gathered(self.edges.weights)

    @cached_property
    def _single_weights(self) -> Array:
        """The weights in as few bytes as a single-precision sweep can use."""
        weights = self.edges.weights
        if weights.dtype != np.float64:
            return weights
        short = scratch.empty(weights.shape, np.int16)
        misfits = over_slices(_shorten, weights.ravel(), short.ravel())
        return narrowed(weights, np.float32) if misfits else short

    @property
    def rough_outflow(self) -> Floats:
        if self._single_weights.dtype != np.int16:
            return self.outflow
        return self._gathered(self._single_weights)

    def _gathered(
        self, weights: Array, vector: Floats = _ONES, labels: Array = _NO_LABELS
    ) -> Floats:
        moved = scratch.empty(self.size)
        self._run(_product, weights, labels, vector, moved)
        return moved

    def _weights_for(self, vector: Array) -> Array:
        return self._single_weights if vector.itemsize == 4 else self.edges.weights

    def _run(self, kernel: Callable[..., None], *arguments: Array) -> None:
        over_ranges(kernel, parts_for(self.size), self.size, *arguments)

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        if not transposed:
            return self._gathered(self.edges.weights, vector)
        moved = scratch.empty(self.size)
        _product_transposed(self.edges.weights, vector, moved)
        return moved

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        weights = self._weights_for(vector)
        given = _NO_SOURCE[vector.itemsize] if source is None else source
        if self.size < 2 * team.LEAST_STATES:
            _relax(0, self.size, weights, vector, given, inverse)
        else:
            self._run(_sweep, weights, vector, given, inverse, np.zeros(MOST_PARTS * 8, np.int64))

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        stay = scratch.empty(arriving.shape, arriving.dtype)
        _sweep_transposed(self._weights_for(arriving), arriving, inverse, stay)
        return stay

    def subtract(self, vector: Floats, residual: Residual) -> None:
        self._run(_subtract, self.edges.weights, vector, residual.high, residual.noise)

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        subtract_flows(self, vector, residual)

    def components(self) -> Array:
        return cube_graph.components(self.edges.present)

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        return self._gathered(self.edges.weights, _ONES if vector is None else vector, labels)

    def reaching(self, ends: Mask) -> Mask:
        found = cube_graph.closure(self.edges.present, subcubes.pack(ends), forward=False)
        return subcubes.unpack(found, self.size)

    def block(self, states: Integers) -> SparseChain:
        return self.edges.block(states)


@kernel
def _shorten(weights: Floats, short: Array) -> int:
    """Round to short floats, and count the weights that are out of their range."""
    misfits = 0
    for edge in range(len(weights)):
        weight = weights[edge]
        bits = int(np.float32(weight).view(np.int32)) - SHORT_BIAS + (1 << SHORT_SHIFT - 1)
        short[edge] = max(bits, 0) >> SHORT_SHIFT
        misfits += (weight > 0) & (weight < SHORT_RANGE[0]) | (weight > SHORT_RANGE[1])
    return misfits


@kernel
def _fetch(weights: Array, start: int, direction: int) -> None:
    """Ask for the weights of the states that a pass in this direction will soon reach."""
    row = WIDTH * weights.shape[1]
    first = start * weights.shape[1] + direction * (AHEAD >> trailing_zeros(weights.itemsize))
    for place in range(first, first + row, CACHE_LINE >> trailing_zeros(weights.itemsize)):
        prefetch(weights, place)


@kernel
def _weight(weights: Array, start: int, bit: int, like: Array):  # type: ignore[no-untyped-def]
    """The weights across this bit from the sixteen states at `start`, as the type of `like`."""
    return convert(load(weights, start * weights.shape[1] + WIDTH * bit), like)


@kernel
def _sweep(
    begin: int,
    end: int,
    weights: Array,
    vector: Array,
    source: Array,
    inverse: Array,
    done: Integers,
) -> None:
    """Each part stays behind the parts below it, so the result is that of a single thread."""
    part = begin // (end - begin)
    for offset in range(0, end - begin, STRIDE):
        bit = 1
        while bit <= part:
            if not part & bit or observe(done, 8 * (part ^ bit)) > offset:
                bit *= 2
            else:
                give_way()
        _relax(begin + offset, min(begin + offset + STRIDE, end), weights, vector, source, inverse)
        announce(done, 8 * part, offset + STRIDE)


@kernel
def _relax(
    begin: int, end: int, weights: Array, vector: Array, source: Array, inverse: Array
) -> None:
    """Gauss-Seidel from state 0 outward. A few rounds carry a value across a vector's lanes."""
    bits = weights.shape[1]
    for start in range(begin, end, WIDTH):
        scale, zero = load(inverse, start), spread(0, vector)
        if not unequal(scale, zero):
            store(vector, start, zero)
            continue
        _fetch(weights, start, 1)
        far, close = zero, load(source, start) if len(source) else zero
        for bit in range(NEAR_BITS, MAX_BITS):
            if bit >= bits:
                break
            far = fma(_weight(weights, start, bit, vector), load(vector, start ^ 1 << bit), far)
        # The nearest vectors come last, as they were written last.
        close = fma(_weight(weights, start, 5, vector), load(vector, start ^ 32), close)
        gathered = fma(_weight(weights, start, 4, vector), load(vector, start ^ 16), far + close)
        first = scale * _weight(weights, start, 0, vector)
        second = scale * _weight(weights, start, 1, vector)
        third = scale * _weight(weights, start, 2, vector)
        fourth = scale * _weight(weights, start, 3, vector)
        outer = scale * gathered
        own = load(vector, start)
        for _ in range(ROUNDS):
            near = fma(first, swap(own, 1), fma(second, swap(own, 2), outer))
            own = near + fma(third, swap(own, 4), fourth * swap(own, 8))
        store(vector, start, own)


@kernel
def _sweep_transposed(weights: Array, arriving: Array, inverse: Array, stay: Array) -> None:
    bits = weights.shape[1]
    for start in range(len(arriving) - WIDTH, -1, -WIDTH):
        _fetch(weights, start, -1)
        first = _weight(weights, start, 0, stay)
        second = _weight(weights, start, 1, stay)
        third = _weight(weights, start, 2, stay)
        fourth = _weight(weights, start, 3, stay)
        scale, mass, held = load(inverse, start), load(arriving, start), spread(0, stay)
        for _ in range(ROUNDS):
            time = scale * mass
            held = held + time
            near = swap(first * time, 1) + swap(second * time, 2)
            mass = near + (swap(third * time, 4) + swap(fourth * time, 8))
        store(arriving, start, mass)
        store(stay, start, held)
        for bit in range(LANE_BITS, MAX_BITS):
            if bit >= bits:
                break
            weight, other = _weight(weights, start, bit, stay), start ^ 1 << bit
            store(arriving, other, fma(weight, held, load(arriving, other)))


@kernel
def _neighbours(vector: Array, start: int, bit: int):  # type: ignore[no-untyped-def]
    """The entries of the states that differ in this bit from the sixteen at `start`."""
    if bit >= LANE_BITS:
        return load(vector, start ^ 1 << bit)
    own = load(vector, start)
    if bit < 2:
        return swap(own, 2) if bit else swap(own, 1)
    return swap(own, 4) if bit == 2 else swap(own, 8)


@kernel
def _product(
    begin: int, end: int, weights: Array, labels: Array, vector: Floats, moved: Floats
) -> None:
    """With labels, only the edges between different ones count. An empty vector is all 1s."""
    bits = weights.shape[1]
    for start in range(begin, end, WIDTH):
        _fetch(weights, start, 1)
        gathered = spread(0, moved)
        for bit in range(MAX_BITS):
            if bit >= bits:
                break
            theirs = _neighbours(vector, start, bit) if len(vector) else spread(1, moved)
            if len(labels):
                theirs = keep(theirs, unequal(load(labels, start), _neighbours(labels, start, bit)))
            gathered = fma(_weight(weights, start, bit, moved), theirs, gathered)
        store(moved, start, gathered)


@kernel
def _product_transposed(weights: Array, vector: Floats, moved: Floats) -> None:
    bits = weights.shape[1]
    moved[:] = 0
    sent = np.empty(WIDTH)
    for start in range(0, len(vector), WIDTH):
        _fetch(weights, start, 1)
        for bit in range(bits):
            weight = _weight(weights, start, bit, vector)
            store(sent, 0, weight * load(vector, start))
            other = (start ^ 1 << bit) & -WIDTH
            landed = _neighbours(sent, 0, bit) if bit < LANE_BITS else load(sent, 0)
            store(moved, other, load(moved, other) + landed)


@kernel
def _subtract(
    begin: int, end: int, weights: Array, vector: Floats, high: Floats, noise: Floats
) -> None:
    """Sum w (x_k - x_s): where neighbours are close, the terms and their rounding are small."""
    bits = weights.shape[1]
    # A term is rounded as a difference, as a product, and once in each addition.
    rounding = spread((bits + 4) * ROUNDING, vector)
    for start in range(begin, end, WIDTH):
        own, summed = load(vector, start), load(high, start)
        bulk = magnitude(summed)
        _fetch(weights, start, 1)
        for bit in range(MAX_BITS):
            if bit >= bits:
                break
            step = _neighbours(vector, start, bit) - own
            weight = _weight(weights, start, bit, vector)
            summed = fma(weight, step, summed)
            bulk = fma(weight, magnitude(step), bulk)
        store(high, start, summed)
        store(noise, start, fma(rounding, bulk, load(noise, start) + spread(UNDERFLOW, vector)))
