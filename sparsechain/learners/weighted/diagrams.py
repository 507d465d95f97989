"""Sets of grammars as decision diagrams, which sum over a set without visiting its grammars.

A node tests one parameter and has a child for each value. Node 0 is the empty set and node 1 the
set of all settings. Equal nodes are merged, and one with equal children is left out (Bryant 1986,
"Graph-based algorithms for Boolean function manipulation").

A node's **mass** is the chance that a setting drawn with the weights w is in its set:

    mass(node) = sum over v of w[v] * mass(child v).

A value's **lift** is P(value | set) / w[value] - 1. Both take one pass over the nodes.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.learners.weighted.slots import Slots
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.machine import require_memory

# A mass is a double times UNIT to a whole power, as a product of small weights would underflow.
UNIT = 2.0**-256
UNIT_POWERS = np.array([1, UNIT, UNIT**2, UNIT**3, 0])
NEVER = 2**30  # the power of the empty set
# The number of a lone set. A plain 0 would have its callees compiled twice.
ONLY = cast(int, np.int64(0))
BYTES_PER_CODE, BYTES_PER_EDGE = 16, 32  # while one set is reduced, and while all are joined
BYTES_PER_MERGED_EDGE = 256  # as Python objects


class Diagrams(NamedTuple):
    """Set k has the rows `bounds[k]:bounds[k + 1]` of `nodes`, which are its nodes from 2 on.

    A row holds a parameter's first slot, its number of values, and where in `children` the node's
    children begin. Children come before their parents. `roots[k]` is the node of the whole set.
    """

    bounds: Array
    roots: Array
    nodes: Array
    children: Array

    @classmethod
    def of(cls, space: Space, sets: Iterable[Words]) -> "Diagrams":
        """From bitsets of codes."""
        require_memory(BYTES_PER_CODE << space.bits, f"summing over {len(space)} parameters")
        roots, nodes, children, edges = [], [], [], 0
        for words in sets:
            root, tested, own_children = _reduce(space, words)
            roots.append(root)
            nodes.append(np.array(tested, np.uint8))
            children.append(np.array(own_children, np.uint32))
            edges += len(own_children)
            require_memory(BYTES_PER_EDGE * edges, f"summing over {len(roots):,} sets of grammars")
        parameters = np.concatenate(nodes)
        slots, radices = Slots.of(space).starts[parameters], np.array(space.radices)[parameters]
        return cls._joined([*map(len, nodes)], roots, slots, radices, np.concatenate(children))

    def merged(self) -> "Diagrams":
        """The same sets with their equal nodes shared. The rows of set 0 then hold all the nodes,
        so one pass over it finds every mass."""
        require_memory(BYTES_PER_MERGED_EDGE * len(self.children), "summing over the sentences")
        nodes, children = self.nodes.tolist(), self.children.tolist()
        numbers, roots = dict[tuple[int, ...], int](), []
        for (start, stop), root in zip(pairwise(self.bounds), self.roots, strict=True):
            renamed = [0, 1]
            for slot, radix, edge in nodes[start:stop]:
                node = slot, *map(renamed.__getitem__, children[edge : edge + radix])
                renamed.append(numbers.setdefault(node, len(numbers) + 2))
            roots.append(renamed[root])
        slots, radices = [node[0] for node in numbers], [len(node) - 1 for node in numbers]
        edges = [child for node in numbers for child in node[1:]]
        return self._joined([len(numbers)], roots, slots, radices, edges)

    @classmethod
    def _joined(
        cls, sizes: list[int], roots: list[int], slots: Any, radices: Any, children: Any
    ) -> "Diagrams":
        rows = np.c_[slots, radices, np.cumsum(radices) - radices]
        parts = np.cumsum([0, *sizes]), roots, rows, children
        # A kernel need not test whether an unsigned index is negative.
        return cls(*(np.ascontiguousarray(part, np.uint32) for part in parts))

    def shares(self, part: int, whole: int, weights: Floats) -> Floats:
        """For each row of weights, the chance that a draw from one set is in a subset of it."""
        shares = np.empty(len(weights))
        _fill_shares(self, part, whole, weights, Passes.of(self), shares)
        return shares


class Passes(NamedTuple):
    """Work arrays, by node. A row of `ratios` has a node's children's masses over its own."""

    masses: Floats
    powers: Integers
    flows: Floats
    ratios: Floats

    @classmethod
    def of(cls, diagrams: Diagrams) -> "Passes":
        size, radix = 2 + np.diff(diagrams.bounds).max(), diagrams.nodes[:, 1].max(initial=0)
        masses, powers = np.ones(size), np.zeros(size, np.int64)
        masses[0], powers[0] = 0, NEVER
        return cls(masses, powers, np.zeros(size), np.zeros((size, radix)))


def _reduce(space: Space, words: Words) -> tuple[int, list[int], list[int]]:
    """One set's root, the parameter that each of its nodes tests, and all their children."""
    tested, children = list[int](), list[int]()
    sizes, radices = [1 << shift for shift in space.shifts], space.radices

    @cache
    def node_of(parameter: int, block: bytes) -> int:
        """`block` has a bit for each setting of the parameters from this one on."""
        if parameter == len(sizes):
            return block[0]
        size = sizes[parameter]
        own = [node_of(parameter + 1, _part(block, size, v)) for v in range(radices[parameter])]
        if own.count(own[0]) == len(own):
            return own[0]
        tested.append(parameter)
        children.extend(own)
        return len(tested) + 1

    root = node_of(0, words.tobytes())
    node_of.cache_clear()
    return root, tested, children


def _part(block: bytes, bits: int, index: int) -> bytes:
    """One of the block's stretches of so many bits, which is a power of two."""
    start = index * bits
    if bits >= 8:
        return block[start // 8 : (start + bits) // 8]
    return (block[start // 8] >> start % 8 & (1 << bits) - 1).to_bytes()


@included
def mass_of(diagrams: Diagrams, number: int, weights: Floats, passes: Passes) -> tuple[float, int]:
    """A set's mass, as a double and a power of UNIT. It leaves the ratios in `passes`."""
    bounds, roots, nodes, children = diagrams
    masses, powers, _, ratios = passes
    for row in range(bounds[number], bounds[number + 1]):
        node = np.uint32(row - bounds[number] + 2)
        slot, radix, edge = nodes[row, 0], nodes[row, 1], nodes[row, 2]
        power, mass = NEVER, 0.0
        for value in range(radix):
            power = min(power, powers[children[edge + value]])
        for value in range(radix):
            child = children[edge + value]
            ratios[node, value] = (
                masses[child] * UNIT_POWERS[min(powers[child] - power, len(UNIT_POWERS) - 1)]
            )
            mass += weights[slot + value] * ratios[node, value]
        inverse = 1 / mass
        for value in range(radix):
            ratios[node, value] *= inverse
        while mass < UNIT:
            mass, power = mass / UNIT, power + 1
        masses[node], powers[node] = mass, power
    return masses[roots[number]], powers[roots[number]]


@included
def quotient(part: tuple[float, int], whole: tuple[float, int]) -> float:
    """Of two masses, the first of which is no larger."""
    share: float = part[0] / whole[0] * UNIT ** min(part[1] - whole[1], len(UNIT_POWERS))
    return share


@included
def add_lifts(
    diagrams: Diagrams, number: int, weights: Floats, passes: Passes, lifts: Floats
) -> None:
    """After `mass_of`, add the lifts of each root's set, times the flow that the caller gave it."""
    bounds, _, nodes, children = diagrams
    _, _, flows, ratios = passes
    # A node's flow is the chance that a grammar drawn from the set passes through it.
    for back in range(bounds[number + 1] - bounds[number]):
        row = np.uint32(bounds[number + 1] - back - 1)
        node = np.uint32(row - bounds[number] + 2)
        slot, radix, edge = nodes[row, 0], nodes[row, 1], nodes[row, 2]
        flow, flows[node] = flows[node], 0.0
        for value in range(radix):
            flows[children[edge + value]] += flow * (weights[slot + value] * ratios[node, value])
            # This is the ratio less 1, but it keeps its digits when a weight is all but 1.
            lift = 0.0
            for other in range(radix):
                lift += weights[slot + other] * (ratios[node, value] - ratios[node, other])
            lifts[slot + value] += flow * lift


@included
def draw_member(
    diagrams: Diagrams, number: int, slots: Slots, weights: Floats, passes: Passes, draws: Floats
) -> int:
    """The code of a grammar drawn from a set, given a uniform number for each parameter."""
    mass_of(diagrams, number, weights, passes)
    node, code = diagrams.roots[number], 0
    for parameter in range(len(draws)):
        slot, row = slots.starts[parameter], diagrams.bounds[number] + node - 2
        tested = node > 1 and diagrams.nodes[row, 0] == slot
        # Rounding may leave the total short of the draw, but no impossible value is chosen.
        chosen, total, draw = 0, 0.0, draws[parameter]
        for value in range(slots.starts[parameter + 1] - slot):
            chance = weights[slot + value] * (passes.ratios[node, value] if tested else 1.0)
            if chance > 0 and total <= draw:
                chosen = value
            total += chance
        code |= chosen << slots.shifts[parameter]
        if tested:
            node = diagrams.children[diagrams.nodes[row, 2] + chosen]
    return code


@kernel
def _fill_shares(
    diagrams: Diagrams, part: int, whole: int, weights: Floats, passes: Passes, shares: Floats
) -> None:
    for row in range(len(weights)):
        mass = mass_of(diagrams, part, weights[row], passes)
        shares[row] = min(1.0, quotient(mass, mass_of(diagrams, whole, weights[row], passes)))
