"""Strongly connected components and reachability, on compressed rows.

An end past the last row stands for a state outside the graph.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Integers, Mask
from sparsechain.runtime.jit import included, kernel
from sparsechain.solvers.graphs.tarjan import NO_END, UNSEEN, tarjan


class Condensation(NamedTuple):
    """The components, numbered so that no edge leads to a higher one."""

    labels: Array  # of each state
    order: Integers  # the states, component by component
    bounds: Integers  # where each component starts in that order, and the end

    def among(self, chosen: Mask) -> "Condensation":
        """With only these states in the order, and no bounds for the components that have none."""
        kept, starts = np.empty_like(self.order), np.zeros_like(self.bounds)
        parts = _among(self.order, self.bounds, chosen, kept, starts)
        return Condensation(self.labels, kept[: starts[parts]], starts[: parts + 1])


def condense(starts: Integers, ends: Array) -> Condensation:
    size = len(starts) - 1
    labels = np.empty(size + 1, np.int32)
    count = label_rows(starts, ends, labels, np.empty((size, 4), np.int32))
    return grouped(labels[:size], count)


def grouped(labels: Array, count: int | None = None) -> Condensation:
    """From labels that are already in such an order. Each component keeps its states' order."""
    labels = labels.astype(np.int32, copy=False)
    count = int(labels.max(initial=-1)) + 1 if count is None else count
    order, bounds = np.empty(len(labels), np.int64), np.zeros(count + 2, np.int64)
    _group(labels, order, bounds)
    return Condensation(labels, order, bounds[:-1])


def reach(starts: Integers, ends: Array, components: Condensation, targets: Mask) -> Mask:
    """The states that have a path to any target, which counts itself."""
    found = np.zeros(len(starts), np.bool_)
    _reach(starts, ends, components.order, components.bounds, targets, found)
    return found[:-1]


@kernel
def _among(
    order: Integers, bounds: Integers, chosen: Mask, kept: Integers, starts: Integers
) -> int:
    count = parts = 0
    for component in range(len(bounds) - 1):
        for place in range(bounds[component], bounds[component + 1]):
            kept[count] = order[place]
            count += chosen[order[place]]
        parts += count > starts[parts]
        starts[parts] = count
    return parts


@kernel
def _group(labels: Array, order: Integers, bounds: Integers) -> None:
    for state in range(len(labels)):
        bounds[labels[state] + 2] += 1
    for label in range(2, len(bounds)):
        bounds[label] += bounds[label - 1]
    for state in range(len(labels)):
        following = labels[state] + 1
        order[bounds[following]] = state
        bounds[following] += 1


@kernel
def label_rows(starts: Integers, ends: Array, labels: Array, stacks: Array) -> int:
    """Label and count the components. The labels have one entry more than the states."""
    size = len(starts) - 1
    for state in range(size):
        labels[state] = UNSEEN
    labels[size] = 0
    return tarjan((starts, ends), _first_in_row, _next_in_row, labels, stacks, 0, 0, 0)


@included
def _first_in_row(graph: tuple[Integers, Array], state: int, is_root: bool) -> int:
    return int(graph[0][state])


@included
def _next_in_row(graph: tuple[Integers, Array], state: int, edge: int) -> tuple[int, int]:
    starts, ends = graph
    return (ends[np.uint64(edge)] if edge < starts[state + 1] else NO_END), edge + 1


@kernel
def _reach(
    starts: Integers, ends: Array, order: Integers, bounds: Integers, targets: Mask, found: Mask
) -> None:
    for component in range(len(bounds) - 1):
        reaches = False
        for place in range(bounds[component], bounds[component + 1]):
            state = order[place]
            reaches |= targets[state]
            for edge in range(np.uint64(starts[state]), np.uint64(starts[state + 1])):
                reaches |= found[np.uint32(ends[edge])]
            if reaches:
                break
        for place in range(bounds[component], bounds[component + 1]):
            found[order[place]] = reaches
