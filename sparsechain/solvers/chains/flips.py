"""A chain on a whole binary cube whose edges flip any fixed sets of bits, with no index arrays.

Sixteen consecutive states form a vector, as in `cube_kernels`. Their neighbours across one flip
are one other vector, with its lanes permuted by the flip's four low bits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsechain.runtime import bitset, scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import (
    WIDTH,
    convert,
    fma,
    keep,
    load,
    magnitude,
    prefetch_once,
    spread,
    store,
    swap,
    unequal,
)
from sparsechain.runtime.team import over_ranges, parts_for
from sparsechain.solvers.chains.base import subtract_flows
from sparsechain.solvers.chains.edges import WholeCube
from sparsechain.solvers.graphs import flips as flip_graph
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW, Residual

_NO_LABELS = np.empty(0, np.int32)
AHEAD = 4096  # weights that are on their way from memory


@dataclass(frozen=True)
class FlipChain(WholeCube):
    copies = None
    flow = None

    @property
    def cost(self) -> float:
        return self.size * self.degree / 12

    @cached_property
    def outflow(self) -> Floats:
        return self.escape(_NO_LABELS)

    @property
    def rough_outflow(self) -> Floats:
        return self.outflow

    def corrector(self, active: Mask) -> None:
        return None

    @property
    def _arrays(self) -> tuple[Array, Integers]:
        return self.edges.weights, self.edges.flips

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        if not transposed:
            return self.escape(_NO_LABELS, vector)
        moved = scratch.filled(self.size, 0)
        _send(*self._arrays, vector[:0], vector, moved)
        return moved

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        _relax(*self._arrays, vector, vector[:0] if source is None else source, inverse)

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        stay = scratch.empty(self.size, arriving.dtype)
        _send(*self._arrays, inverse, stay, arriving)
        return stay

    def subtract(self, vector: Floats, residual: Residual) -> None:
        parts = vector, residual.high, residual.noise
        over_ranges(_subtract, parts_for(self.size), self.size, *self._arrays, *parts)

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        subtract_flows(self, vector, residual)

    def components(self) -> Array:
        return flip_graph.components(self.edges.present, self.edges.flips)

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        moved, given = scratch.empty(self.size), np.empty(0) if vector is None else vector
        over_ranges(_product, parts_for(self.size), self.size, *self._arrays, labels, given, moved)
        return moved

    def reaching(self, ends: Mask) -> Mask:
        found = flip_graph.closure(self.edges.present, self.edges.flips, bitset.pack(ends), False)
        return bitset.unpack(found, self.size)


@included
def _permuted(lanes: Any, flip: int) -> Any:
    if flip & WIDTH - 1:
        lanes = swap(lanes, 1) if flip & 1 else lanes
        lanes = swap(lanes, 2) if flip & 2 else lanes
        lanes = swap(lanes, 4) if flip & 4 else lanes
        lanes = swap(lanes, 8) if flip & 8 else lanes
    return lanes


@included
def _across(vector: Array, start: int, flip: int) -> Any:
    return _permuted(load(vector, start ^ flip & -WIDTH), flip)


@included
def _weight(weights: Array, start: int, index: int, like: Array) -> Any:
    """The weights of one flip. Those of a later vector are asked for at the same time."""
    place = start * weights.shape[1] + WIDTH * index
    prefetch_once(weights, place + AHEAD)
    return convert(load(weights, place), like)


@kernel
def _relax(weights: Array, flips: Integers, vector: Array, source: Array, inverse: Array) -> None:
    """Gauss-Seidel from state 0 outward. Two sums hide the latency of the additions."""
    zero = spread(0, vector)
    for start in range(0, len(vector), WIDTH):
        scale = load(inverse, start)
        first, second = load(source, start) if len(source) else zero, zero
        for index in range(len(flips) if unequal(scale, zero) else 0):
            theirs = _across(vector, start, flips[index])
            first, second = second, fma(_weight(weights, start, index, vector), theirs, first)
        store(vector, start, scale * (first + second))


@kernel
def _send(weights: Array, flips: Integers, inverse: Array, stay: Array, arriving: Array) -> None:
    """Add `stay` times W to `arriving`. With an inverse, `stay` is made of what has arrived."""
    for start in range(len(stay) - WIDTH, -1, -WIDTH):
        if len(inverse):
            store(stay, start, load(inverse, start) * load(arriving, start))
            store(arriving, start, spread(0, stay))
        held = load(stay, start)
        for index in range(len(flips) if unequal(held, spread(0, stay)) else 0):
            other = start ^ flips[index] & -WIDTH
            sent = _permuted(_weight(weights, start, index, stay) * held, flips[index])
            store(arriving, other, load(arriving, other) + sent)


@kernel
def _product(
    begin: int,
    end: int,
    weights: Array,
    flips: Integers,
    labels: Array,
    vector: Floats,
    moved: Floats,
) -> None:
    """With labels, only the edges between different ones count. An empty vector is all 1s."""
    for start in range(begin, end, WIDTH):
        gathered = spread(0, moved)
        for index, flip in enumerate(flips):
            theirs = _across(vector, start, flip) if len(vector) else spread(1, moved)
            if len(labels):
                theirs = keep(theirs, unequal(load(labels, start), _across(labels, start, flip)))
            gathered = fma(_weight(weights, start, index, moved), theirs, gathered)
        store(moved, start, gathered)


@kernel
def _subtract(
    begin: int,
    end: int,
    weights: Array,
    flips: Integers,
    vector: Floats,
    high: Floats,
    noise: Floats,
) -> None:
    """Sum w (x_k - x_s). A term is rounded as a difference, a product, and in each addition."""
    rounding = spread((len(flips) + 4) * ROUNDING, vector)
    for start in range(begin, end, WIDTH):
        own, summed = load(vector, start), load(high, start)
        bulk = magnitude(summed)
        for index, flip in enumerate(flips):
            step, weight = (
                _across(vector, start, flip) - own,
                _weight(weights, start, index, vector),
            )
            summed, bulk = fma(weight, step, summed), fma(weight, magnitude(step), bulk)
        store(high, start, summed)
        store(noise, start, fma(rounding, bulk, load(noise, start) + spread(UNDERFLOW, vector)))
