"""The compact chain: Hamming-1 edges on a whole binary cube, with no index arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain.runtime import bitset, scratch
from sparsechain.runtime.arrays import Array, Floats, Mask
from sparsechain.runtime.team import MOST_PARTS, over_ranges, over_slices, parts_for
from sparsechain.solvers.chains import cube_kernels
from sparsechain.solvers.chains.base import Chain, Corrector, subtract_flows
from sparsechain.solvers.chains.copies import Copies, settings_of
from sparsechain.solvers.chains.edges import WholeCube, narrowed
from sparsechain.solvers.flow.solver import Flow
from sparsechain.solvers.graphs import cube as cube_graph
from sparsechain.solvers.linear.walk import corrector_for_walk
from sparsechain.solvers.residuals import Residual

# A kernel takes an empty array for what is absent.
_NO_SOURCE: dict[int, Array] = {4: np.empty(0, np.float32), 8: np.empty(0)}
_ONES, _NO_LABELS = np.empty(0), np.empty(0, np.int32)


@dataclass(frozen=True)
class CubeChain(WholeCube):
    """Illegal grammars are states without edges."""

    idle: int = 0  # bits that no edge crosses, and on which no weight depends

    @property
    def cost(self) -> float:
        return self.size * self.degree / 16

    def corrector(self, active: Mask) -> Corrector | None:
        return corrector_for_walk(self, active, self._openness) if self.wanders else None

    @cached_property
    def _openness(self) -> float:
        """The share of a blind walk's steps that are legal."""
        present = self.edges.present
        movers = np.bitwise_count(np.bitwise_or.reduce(present, axis=1)).sum()
        return float(np.bitwise_count(present).sum() / max(1, movers * self.degree))

    @cached_property
    def flow(self) -> Flow | None:
        return None if self.wanders else Flow.of(self.edges.weights, self.edges.present)

    @property
    def copies(self) -> "Copies[Chain] | None":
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
        misfits = over_slices(cube_kernels.shorten, weights.ravel(), short.ravel())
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
        self._run(cube_kernels.product, weights, labels, vector, moved)
        return moved

    def _weights_for(self, vector: Array) -> Array:
        return self._single_weights if vector.itemsize == 4 else self.edges.weights

    def _run(self, kernel: Callable[..., None], *arguments: Array) -> None:
        over_ranges(kernel, parts_for(self.size), self.size, *arguments)

    def _run_in_step(self, kernel: Callable[..., None], *arguments: Array) -> None:
        """For parts that wait for each other's progress."""
        done = np.zeros(MOST_PARTS * cube_kernels.SLOT, np.int64)
        try:
            self._run(kernel, *arguments, done)
        finally:
            # An interrupt may have kept a part from starting, and none must wait for it.
            done.fill(2 * self.size)

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        if not transposed:
            return self._gathered(self.edges.weights, vector)
        moved = scratch.empty(self.size)
        cube_kernels.product_transposed(self.edges.weights, vector, moved)
        return moved

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        weights = self._weights_for(vector)
        given = _NO_SOURCE[vector.itemsize] if source is None else source
        if parts_for(self.size) == 1:
            cube_kernels.relax(0, self.size, weights, vector, given, inverse)
        else:
            self._run_in_step(cube_kernels.sweep, weights, vector, given, inverse)

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        weights, stay = self._weights_for(arriving), scratch.empty(arriving.shape, arriving.dtype)
        if parts_for(self.size) == 1:
            cube_kernels.pass_on(0, self.size, self.size, weights, arriving, inverse, stay)
        else:
            self._run_in_step(cube_kernels.sweep_transposed, weights, arriving, inverse, stay)
        return stay

    def subtract(self, vector: Floats, residual: Residual) -> None:
        self._run(cube_kernels.subtract, self.edges.weights, vector, residual.high, residual.noise)

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        subtract_flows(self, vector, residual)

    def components(self) -> Array:
        return cube_graph.components(self.edges.present, self.edges.flips)

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        return self._gathered(self.edges.weights, _ONES if vector is None else vector, labels)

    def reaching(self, ends: Mask) -> Mask:
        found = cube_graph.closure(self.edges.present, bitset.pack(ends), forward=False)
        return bitset.unpack(found, self.size)
