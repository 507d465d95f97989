"""Where a chain can end, decided on its graph alone."""

from dataclasses import dataclass

import numpy as np

from sparsechain.arrays import Array, Floats, Integers, Mask
from sparsechain.chains.base import Chain
from sparsechain.jit import kernel


@dataclass(frozen=True)
class Classes:
    labels: Array  # each state's strongly connected component
    sizes: Integers  # of the components
    leaks: Floats  # of the components: the least weight of a state's edges out of it
    transient: Mask
    trapped: Mask  # in a closed class outside the goal
    problem: Mask  # can reach a trap
    hopeless: Mask  # cannot reach the goal

    @property
    def traps(self) -> int:
        return len(np.unique(self.labels[self.trapped]))


def classify(chain: Chain, legal: Mask, goal: Mask) -> Classes:
    """No edge may leave the goal. States that are not legal have no edges, and no class."""
    labels = chain.components()
    # A sum of positive weights is zero only if it is empty, so this reads the graph exactly.
    leaks = chain.escape(labels)
    sizes, transient = np.zeros(labels.max() + 1, np.int64), np.empty(chain.size, np.bool_)
    least = np.full(len(sizes), np.inf)
    _survey(labels, leaks, sizes, least, np.zeros(len(sizes), np.bool_), transient)
    problem = hopeless = trapped = legal & ~transient & ~goal
    if trapped.any():
        problem, hopeless = chain.reaching(trapped), legal & ~chain.reaching(goal)
    return Classes(labels, sizes, least, transient, trapped, problem, hopeless)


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
