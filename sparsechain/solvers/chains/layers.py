"""A chain in layers of equal size, whose moves between positions all restart it in layer 0.

State `m * width + p` is position p in layer m. A **link** joins a position to itself in a higher
layer or in layer 0. The **moves** lead from one layer, a, to other positions of layer 0. Wherever a
position has a move or a link out of a layer, links must lead to that layer from layer 0.

Sweeps would only circle among the links, so a sweep eliminates them. With y = W x_0 for the
moves' weights W, substitution from the highest layer down gives x_m = c_m + d_m x_0 + e_m y at each
position, and at last x_0 = β + α y. That is a sweep of the moves alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.team import over_ranges, over_slices, parts_for
from sparsechain.solvers.chains import layer_kernels
from sparsechain.solvers.chains.base import Corrector, subtract_flows
from sparsechain.solvers.chains.cube import CubeChain
from sparsechain.solvers.chains.flips import FlipChain
from sparsechain.solvers.chains.layer_kernels import NO_GAIN, Links
from sparsechain.solvers.chains.sparse import SparseChain, places_among
from sparsechain.solvers.linear.iteration import Iteration, invert
from sparsechain.solvers.residuals import ROUNDING, Residual


class Link(NamedTuple):
    source: int
    end: int
    weights: Floats  # by position

    @staticmethod
    def reached(links: Sequence["Link"], layers: int, starts: Mask) -> Mask:
        """By layer, the states that links lead to from these positions of layer 0."""
        found = np.zeros((layers, len(starts)), np.bool_)
        found[0] = starts
        for link in links:
            found[link.end] |= found[link.source] & (link.weights > 0)
        return found

    @staticmethod
    def spread_back(links: Sequence["Link"], found: Mask) -> None:
        """Add, in place, the states from which links lead to those found."""
        for link in [*reversed(links)] * 2:
            found[link.source] |= found[link.end] & (link.weights > 0)


class Reduction(NamedTuple):
    """What elimination gives for one inverse, by position, when there is no source."""

    inverse: Array
    factors: Array  # α
    gains: Array  # of x_0 through the moves, before its pivot divides it
    ratios: Array  # by layer: x_m / x_0
    reveals: bool  # whether y can be read from x_0 wherever it is needed


@dataclass(frozen=True)
class LayeredChain:
    """The links are in order of their sources."""

    moves: CubeChain | FlipChain
    mover: int  # the layer that the moves leave
    links: Sequence[Link]
    layers: int
    _latest: list[Reduction] = field(default_factory=list, repr=False)
    copies = None
    flow = None

    @property
    def size(self) -> int:
        return self.layers * self.moves.size

    @property
    def unit(self) -> float:
        return self.moves.unit

    @property
    def degree(self) -> float:
        return (self.moves.degree + len(self.links)) / self.layers + 2

    @property
    def cost(self) -> float:
        return self.moves.cost + self.size

    @property
    def roundings(self) -> int:
        return self.moves.roundings + self.layers + 1

    @property
    def wanders(self) -> bool:
        return self.moves.wanders

    def corrector(self, active: Mask) -> Corrector | None:
        """The moves' own, if the region holds whole positions, so that only moves leave it."""
        inside = self._by_layer(active)
        if (inside & ~inside[0]).any() or any(
            (inside[source] & ~inside[end] & (weights > 0)).any()
            for source, end, weights in self.links
        ):
            return None
        return _ByMoves(self, active)

    def _by_layer(self, vector: Array) -> Array:
        return vector.reshape(self.layers, -1)

    def _with_links(self, moved: Floats, amounts: Sequence[Floats]) -> Floats:
        """By state, what the moves give in their layer, plus each link's amount in its source."""
        sums = self._by_layer(scratch.filled(self.size, 0))
        sums[self.mover] = moved
        for link, amount in zip(self.links, amounts, strict=True):
            sums[link.source] += amount
        return sums.ravel()

    @cached_property
    def outflow(self) -> Floats:
        return self._with_links(self.moves.outflow, [link.weights for link in self.links])

    @cached_property
    def rough_outflow(self) -> Floats:
        if (rough := self.moves.rough_outflow) is self.moves.outflow:
            return self.outflow
        return self._with_links(rough, [link.weights for link in self.links])

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        own = self._by_layer(vector)
        if not transposed:
            amounts = [link.weights * own[link.end] for link in self.links]
            return self._with_links(self.moves.product(own[0]), amounts)
        sums = self._by_layer(scratch.filled(self.size, 0))
        sums[0] = self.moves.product(own[self.mover], transposed=True)
        for link in self.links:
            sums[link.end] += link.weights * own[link.source]
        return sums.ravel()

    @cached_property
    def _packed(self) -> Links:
        sources, ends = (np.array([link[i] for link in self.links], np.int64) for i in (0, 1))
        weights = np.array([link.weights for link in self.links]).reshape(-1, self.moves.size)
        return Links(sources, ends, weights, self.mover)

    def _run(self, function: Callable[..., None], *arguments: Array) -> None:
        width = self.moves.size
        over_ranges(function, parts_for(width), width, self._packed, *arguments)

    def _reduction(self, inverse: Array) -> Reduction:
        """Most sweeps have the inverse of the one before, and to compare them is quick."""
        if self._latest:
            (latest,) = self._latest
            if latest.inverse.dtype == inverse.dtype and not over_slices(
                layer_kernels.count_unequal, latest.inverse, inverse
            ):
                return latest
        self._latest.clear()
        ratios = self._by_layer(scratch.filled(self.size, 1, inverse.dtype))
        found = self.eliminate(inverse, ratios[:0])
        self.substitute(inverse, ratios[:0], found, ratios, reveals=True)
        hidden = ((found[2] <= NO_GAIN) & (self._by_layer(inverse)[self.mover] != 0)).any()
        self._latest.append(
            Reduction(
                scratch.filled(self.size, inverse, inverse.dtype),
                found[0],
                found[2],
                ratios,
                not hidden,
            )
        )
        return self._latest[0]

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        own, reduction = self._by_layer(vector), self._reduction(inverse)
        if source is None and reduction.reveals:
            self.moves.sweep(own[0], None, reduction.factors)
            for layer in range(1, self.layers):
                over_slices(np.multiply, own[0], reduction.ratios[layer], own[layer])
            return
        given = own[:0] if source is None else self._by_layer(source)
        found = self.eliminate(inverse, given)
        self.moves.sweep(own[0], found[1], found[0])
        self.substitute(inverse, given, found, own, reduction.reveals)

    def eliminate(self, inverse: Array, source: Array) -> Array:
        """By position: α, β / α, and the gains of a `Reduction`. The source is by layer."""
        found = scratch.empty((3, self.moves.size), inverse.dtype)
        self._run(layer_kernels.eliminate, self._by_layer(inverse), source, found)
        return found

    def substitute(
        self, inverse: Array, source: Array, found: Array, vector: Array, reveals: bool
    ) -> None:
        """Fill in the layers above 0 from layer 0."""
        moved = np.empty(0) if reveals else self.moves.product(vector[0].astype(np.float64))
        self._run(layer_kernels.substitute, self._by_layer(inverse), source, found, moved, vector)

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        factors = self._reduction(inverse).factors
        return self.pass_on(
            arriving, inverse, lambda own: self.moves.sweep_transposed(own, factors)
        )

    def pass_on(self, arriving: Array, inverse: Array, moving: Callable[[Array], Array]) -> Array:
        """`sweep_transposed`, where `moving` turns the mass in layer 0 into stays in layer a."""
        gains = self._reduction(inverse).gains
        mass, inverse = self._by_layer(arriving), self._by_layer(inverse)
        stay = self._by_layer(scratch.filled(self.size, 0, arriving.dtype))
        if mass[1:].any():
            layer_kernels.advance(self._packed, inverse, mass, stay, True)
            mass[0] += self.moves.product(stay[self.mover].astype(np.float64), transposed=True)
        np.divide(moving(mass[0]), gains, out=stay[0], where=gains > 0)
        layer_kernels.advance(self._packed, inverse, mass, stay, False)
        mass[1:] = 0
        return stay.ravel()

    def subtract(self, vector: Floats, residual: Residual) -> None:
        """A move's x_0(k) - x_a(p) is x_0(k) - x_0(p), which the moves sum, plus a link's step."""
        own, high, noise = map(self._by_layer, (vector, residual.high, residual.noise))
        self.moves.subtract(own[0], Residual(high[self.mover], noise[self.mover]))
        rounding = (self.moves.roundings + 4) * ROUNDING
        for source, end, weights in (*self.links, Link(self.mover, 0, self.moves.outflow)):
            over_slices(
                layer_kernels.subtract_link,
                rounding,
                weights,
                own[source],
                own[end],
                high[source],
                noise[source],
            )

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        subtract_flows(self, vector, residual)

    def components(self) -> Array:
        """A state joins its position's component if it can return there, by links or by a cycle."""
        inner = self.moves.components()
        joined = np.zeros((self.layers, len(inner)), np.bool_)
        joined[self.mover] = np.bincount(inner)[inner] > 1
        joined[0] = True
        Link.spread_back(self.links, joined)
        labels = np.tile(inner, self.layers)
        apart = ~joined.ravel()
        labels[apart] = inner.max() + 1 + np.arange(np.count_nonzero(apart))
        return labels

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        marks, own = self._by_layer(labels), None if vector is None else self._by_layer(vector)
        amounts = [
            weights * (marks[source] != marks[end]) * (1.0 if own is None else own[end])
            for source, end, weights in self.links
        ]
        return self._with_links(
            self.moves.escape(marks[0], None if own is None else own[0]), amounts
        )

    def reaching(self, ends: Mask) -> Mask:
        found = self._by_layer(ends.copy())
        Link.spread_back(self.links, found)
        found[0] = self.moves.reaching(found[0])
        found[self.mover] |= self.moves.product(found[0].astype(np.float64)) > 0
        Link.spread_back(self.links, found)
        return found.ravel()

    def block(self, states: Integers) -> SparseChain:
        layers, positions = np.divmod(states, self.moves.size)
        (moving,) = (layers == self.mover).nonzero()
        inner = self.moves.block(positions[moving])
        rows, outer, weights = [moving[inner.sources]], [inner.outer_ends], [inner.weights]
        for link in self.links:
            (linked,) = ((layers == link.source) & (link.weights[positions] > 0)).nonzero()
            rows.append(linked)
            outer.append(link.end * self.moves.size + positions[linked])
            weights.append(link.weights[positions[linked]])
        order = np.argsort(sources := np.concatenate(rows), kind="stable")
        starts = np.searchsorted(sources[order], np.arange(len(states) + 1))
        ends = np.concatenate(outer)[order].astype(np.int32)  # type: ignore[arg-type]
        inside = places_among(states, self.size)[ends]
        listed = np.concatenate(weights)[order]
        return SparseChain(starts, inside, listed, self.unit, self.wanders, ends)


class _ByMoves:
    """Where only moves leave the region, α is 1 over their outflow, and their own solver serves.

    No pivot is then formed by subtraction, so this holds up where a sweep's rounding would not.
    """

    def __init__(self, chain: LayeredChain, active: Mask) -> None:
        self._chain, self._inverse = chain, scratch.empty(chain.size)
        invert(chain.outflow, 0.0, active, self._inverse)
        self._moves = Iteration(chain.moves, active[: chain.moves.size])

    def correct(
        self, source: Floats, scale: Floats | None, reduction: float
    ) -> tuple[Floats, float]:
        chain, width = self._chain, self._chain.moves.size
        given, step = source.reshape(-1, width), scratch.empty((chain.layers, width))
        found, sizes = (
            chain.eliminate(self._inverse, given),
            None if scale is None else scale[:width],
        )
        step[0], _ = self._moves.correct(found[1], sizes, reduction)
        chain.substitute(self._inverse, given, found, step, reveals=False)
        return step.ravel(), np.inf

    def correct_transposed(self, source: Floats) -> tuple[Floats, float]:
        def moving(mass: Floats) -> Floats:
            return self._moves.correct_transposed(mass * (self._inverse[: len(mass)] > 0))[0]

        return self._chain.pass_on(source.copy(), self._inverse, moving), np.inf

    def sharpen(self) -> bool:
        return self._moves.sharpen()
