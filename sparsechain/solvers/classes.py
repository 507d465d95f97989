"""Where a chain can end, decided on its graph alone.

A **closed class** is a strongly connected component that no edge leaves, and the other states are
**transient**. A **trap** is a closed class outside the goal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.team import largest
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.chains.copies import Copies
from sparsechain.solvers.routes import Route, is_open

# Up to this share of the states, a search for closed classes works on a block of them.
MOST_STUCK = 1 / 4


@dataclass(frozen=True)
class Components:
    labels: Array  # each state's strongly connected component
    sizes: Integers
    leaks: Floats  # the least weight of a state's edges out of each component
    transient: Mask  # the states of the components that have such an edge

    @classmethod
    def of(cls, chain: Chain) -> "Components":
        labels = chain.components()
        sizes = np.zeros(int(largest(labels)) + 1, np.int64)
        leaks, is_open = scratch.filled(len(sizes), np.inf), np.zeros(len(sizes), np.bool_)
        transient = np.empty(chain.size, np.bool_)
        # A sum of positive weights is zero only if it is empty, so this reads the graph exactly.
        _survey(labels, chain.escape(labels), sizes, leaks, is_open, transient)
        return cls(labels, sizes, leaks, transient)


@dataclass(frozen=True)
class Classes:
    transient: Mask
    trapped: Mask  # in a trap
    problem: Mask  # can reach a trap
    hopeless: Mask  # cannot reach the goal
    traps: int
    find_components: Callable[[], Components]

    @cached_property
    def components(self) -> Components:
        """They take longer to find than all the rest, and most figures do not need them."""
        return self.find_components()

    @property
    def labels(self) -> Array:
        return self.components.labels

    @property
    def sizes(self) -> Integers:
        return self.components.sizes

    def repeated(self, chain: Chain, copies: Copies[Chain], alike: Mask, legal: Mask) -> "Classes":
        """Those of the whole chain, if these are its first copy's. The `alike` share its goal."""

        def spread(values: Mask, without_goal: Mask) -> Mask:
            whole = copies.spread_among(alike, values, False)
            return (
                whole if alike.all() else whole | copies.spread_among(~alike, without_goal, False)
            )

        closed = legal & ~self.transient
        # No edge leaves the goal, so each of its states is a class.
        classes = self.traps + int(np.count_nonzero(closed & ~self.trapped))
        return Classes(
            copies.spread(self.transient),
            spread(self.trapped, closed),
            spread(self.problem, legal),
            spread(self.hopeless, legal),
            int(np.where(alike, self.traps, classes).sum()),
            lambda: Components.of(chain),
        )


def classify(chain: Chain, legal: Mask, goal: Mask) -> Classes:
    """No edge may leave the goal. States that are not legal have no edges, and no class."""
    if is_open(Route.FLOW) and chain.flow and (found := _from_the_ends(chain, legal, goal)):
        return found
    components = Components.of(chain)
    problem = hopeless = trapped = legal & ~components.transient & ~goal
    if trapped.any():
        problem, hopeless = chain.reaching(trapped), legal & ~chain.reaching(goal)
    traps = len(np.unique(components.labels[trapped]))
    return Classes(components.transient, trapped, problem, hopeless, traps, lambda: components)


def _from_the_ends(chain: Chain, legal: Mask, goal: Mask) -> Classes | None:
    """Most closed classes are single states. The others lie among the states that reach none."""
    transient = chain.outflow > 0
    if (goal & transient).any():
        return None
    trapped = legal & ~transient & ~goal
    hopeless, problem = legal & ~chain.reaching(goal), chain.reaching(trapped)
    traps, (stuck,) = int(np.count_nonzero(trapped)), np.nonzero(hopeless & ~problem)
    if len(stuck) > max(MOST_STUCK * chain.size, 2**12):
        return None
    if len(stuck):
        components = Components.of(chain.block(stuck))
        cycling = stuck[~components.transient]
        transient[cycling], trapped[cycling] = False, True
        traps += len(np.unique(components.labels[~components.transient]))
        problem = chain.reaching(problem | trapped)
    return Classes(transient, trapped, problem, hopeless, traps, lambda: Components.of(chain))


@kernel
def _survey(
    labels: Array, leaks: Floats, sizes: Integers, least: Floats, is_open: Mask, transient: Mask
) -> None:
    for state in range(len(labels)):
        label = np.uint32(labels[state])
        sizes[label] += 1
        if leaks[state] < least[label]:
            least[label] = leaks[state]
        if leaks[state] > 0:
            is_open[label] = True
    for state in range(len(labels)):
        transient[state] = is_open[np.uint32(labels[state])]
