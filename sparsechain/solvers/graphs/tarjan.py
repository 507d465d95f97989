"""Strongly connected components by depth-first search (Tarjan 1972), however edges are stored.

A graph comes with two `@included` functions, which share an **edge**: any 32-bit integer that says
how far a state's edges have been followed.

- `first_edge(graph, state, is_root)` gives the edge to start from.
- `follow(graph, state, edge)` gives the end of that edge, or `NO_END` after the last, and the next.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsechain.runtime.arrays import Array
from sparsechain.runtime.jit import included

UNSEEN = NO_END = -1
# The columns of the stacks. The first three hold the search's path.
STATE, LOWEST, EDGE, WAITING = range(4)


@included
def tarjan(
    graph: Any,
    first_edge: Callable[[Any, int, bool], int],
    follow: Callable[[Any, int, int], tuple[int, int]],
    labels: Array,
    stacks: Array,
    count: int,
    fixed_bits: int,
    setting: int,
) -> int:
    """Label the unseen states from `count` up, downstream first, and return the next label.

    The roots are the states that have this setting of the fixed bits, and `stacks` has a row for
    each. While a state waits for its component, its label is -2 minus its row there.
    """
    waiters, root = 0, -1
    for _ in range(len(stacks)):
        root = (root | fixed_bits) + 1 & ~fixed_bits | setting
        if labels[root] != UNSEEN:
            continue
        depth, state, entering, low, edge = 0, root, True, 0, 0
        while True:
            if entering:
                low, edge, entering = waiters, first_edge(graph, state, depth == 0), False
                labels[np.uint64(state)], stacks[np.uint64(waiters), WAITING] = -2 - waiters, state
                waiters += 1
            while True:
                other, edge = follow(graph, state, edge)
                if other == NO_END:
                    break
                label = labels[np.uint64(other)]
                if label == UNSEEN:
                    row = np.uint64(depth)
                    stacks[row, STATE], stacks[row, LOWEST], stacks[row, EDGE] = state, low, edge
                    depth, state, entering = depth + 1, other, True
                    break
                low = min(low, -2 - label if label < 0 else low)
            if entering:
                continue
            if low == -2 - labels[np.uint64(state)]:
                for place in range(low, waiters):
                    labels[np.uint32(stacks[np.uint64(place), WAITING])] = count
                count, waiters = count + 1, low
            if not depth:
                break
            depth -= 1
            row = np.uint64(depth)
            state, low, edge = stacks[row, STATE], min(low, stacks[row, LOWEST]), stacks[row, EDGE]
    return count
