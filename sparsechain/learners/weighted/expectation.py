"""The learner that sums over the grammars, on a decision diagram for each kind of sentence.

Its aim for a value is P(value | parse) = w * (1 + lift), so a step multiplies the weight by
1 + rate * lift, and a small weight keeps its digits.

Most steps take two plain passes over the diagram's edges, which have no branch to mispredict. Only
a set whose mass may have underflowed needs the scaled passes of `diagrams`.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.learners.weighted.diagrams import Diagrams, Passes, add_lifts, mass_of
from sparsechain.learners.weighted.evidence import Evidence
from sparsechain.learners.weighted.progress import Progress, next_uniform, observe_run
from sparsechain.learners.weighted.slots import LEAST_WEIGHT, Slots
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import included, kernel

# Beside a set's mass of at least this, a node's mass that underflows is far below rounding.
LEAST_PLAIN_MASS = 1e-200


class Edges(NamedTuple):
    """Set k has the entries `bounds[k]:bounds[k + 1]` of these and of its diagram's `children`."""

    bounds: Array
    parents: Array
    slots: Array

    @classmethod
    def of(cls, diagrams: Diagrams) -> "Edges":
        slots, radices, firsts = diagrams.nodes.T.astype(np.int64)
        bounds, count = diagrams.bounds.astype(np.int64), len(diagrams.children)
        nodes = 2 + np.arange(len(slots)) - np.repeat(bounds[:-1], np.diff(bounds))
        parts = (
            np.append(firsts, count)[bounds],
            np.repeat(nodes, radices),
            np.repeat(slots - firsts, radices) + np.arange(count),
        )
        return cls(*(part.astype(np.uint32) for part in parts))


class Averager(NamedTuple):
    """What the kernel needs to know of one input."""

    slots: Slots
    parsers: Diagrams  # for each kind of sentence
    edges: Edges
    totals: Floats  # the running total of the kinds' chances, without the last
    period: int = 16  # the sentences that the first call of `advance` is given

    @classmethod
    def of(cls, evidence: Evidence) -> "Averager":
        parsers, totals = evidence.parsers, np.cumsum(evidence.chances)[:-1]
        return cls(evidence.slots, parsers, Edges.of(parsers), totals)

    def advance(
        self, start: int, stop: int, runs: Integers, until: int, progress: Progress
    ) -> None:
        """Let `runs[start:stop]` hear up to `until` sentences."""
        passes, lifts = Passes.of(self.parsers), np.zeros(self.slots.starts[-1])
        reaches = np.zeros_like(passes.masses)
        _advance(runs[start:stop], until, progress, self, passes, reaches, lifts)


@kernel
def _advance(
    runs: Integers,
    until: int,
    progress: Progress,
    averager: Averager,
    passes: Passes,
    reaches: Floats,
    lifts: Floats,
) -> None:
    slots, parsers, edges, totals, _ = averager
    rate, masses = progress.rate, passes.masses
    for run in runs:
        weights = progress.weights[run]
        while True:
            due = min(until, observe_run(progress, slots, run, 1))
            if progress.ended[run] or progress.heard[run] == until:
                break
            for _ in range(due - progress.heard[run]):
                kind = _count_below(totals, next_uniform(progress.streams, run))
                root = parsers.roots[kind]
                _weigh(edges, parsers.children, kind, weights, masses, reaches)
                if masses[root] >= LEAST_PLAIN_MASS:
                    reaches[root] = rate / masses[root]
                    _add_plain_lifts(edges, parsers.children, kind, weights, masses, reaches, lifts)
                else:
                    mass_of(parsers, kind, weights, passes)
                    passes.flows[root] = rate
                    add_lifts(parsers, kind, weights, passes, lifts)
                for slot in range(len(lifts)):
                    weights[slot] = max(LEAST_WEIGHT, min(1.0, weights[slot] * (1 + lifts[slot])))
                    lifts[slot] = 0.0
            progress.heard[run] = due


@included
def _count_below(totals: Floats, draw: float) -> int:
    """As `np.searchsorted(totals, draw, "right")`, which is slower to compile and to run."""
    count, left = 0, len(totals) + 1
    while left > 1:
        half = left >> 1
        count, left = count + half * (totals[np.uint32(count + half - 1)] <= draw), left - half
    return count


@included
def _weigh(
    edges: Edges, children: Array, kind: int, weights: Floats, masses: Floats, reaches: Floats
) -> None:
    """Find the masses of a set's nodes with no scaling, and clear their reaches."""
    mass, last = 0.0, np.uint32(0)
    for edge in range(edges.bounds[kind], edges.bounds[kind + 1]):
        node = edges.parents[edge]
        mass = mass * (node == last) + weights[edges.slots[edge]] * masses[children[edge]]
        masses[node], reaches[node], last = mass, 0.0, node


@included
def _add_plain_lifts(
    edges: Edges,
    children: Array,
    kind: int,
    weights: Floats,
    masses: Floats,
    reaches: Floats,
    lifts: Floats,
) -> None:
    """A node's reach is the chance that a setting's path passes through it, times the root's."""
    for back in range(edges.bounds[kind + 1] - edges.bounds[kind]):
        edge = np.uint32(edges.bounds[kind + 1] - back - 1)
        node, child, slot = edges.parents[edge], children[edge], edges.slots[edge]
        reach = reaches[node]
        reaches[child] += reach * weights[slot]
        lifts[slot] += reach * (masses[child] - masses[node])
