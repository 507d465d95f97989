"""Chains that may jump to any state: a diagonal plus low rank, never formed.

W is U V without its diagonal. For a greedy chain, U[s, j] is the weight of feature j if s misses
it, and V[j, k] is 1 if k has it. Otherwise U is one column, the weight of all that s misses, and
V is one row of 1s.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsechain.runtime import bitset, scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask, Words
from sparsechain.runtime.jit import allocating_kernel, kernel
from sparsechain.runtime.lanes import ordered, trailing_zeros, two_sum
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.chains.base import Corrector, subtract_flows
from sparsechain.solvers.chains.bit_matrix import BitMatrix
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.linear.low_rank import LowRank
from sparsechain.solvers.linear.walk import CompleteWalk
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW, Residual

_NO_SOURCE = np.empty(0)


@dataclass(frozen=True)
class JumpChain:
    """Vectors run over the positions of the features. No edge enters an illegal one.

    If an illegal state moves, its row of U is multiplied by `illegal_factor`.
    """

    features: BitMatrix
    greedy: bool
    unit: float
    illegal_factor: float = 1.0
    wanders = True
    copies = None
    flow = None

    @property
    def size(self) -> int:
        return 64 * self.features.legal.size

    @cached_property
    def degree(self) -> float:
        return int(np.count_nonzero(self._legal))

    @property
    def cost(self) -> float:
        return self.size * (2 + self.greedy * len(self.features.weights) / 32)

    @property
    def roundings(self) -> int:
        return 141 + self.greedy * len(self.features.weights)

    @cached_property
    def _legal(self) -> Floats:
        return scratch.filled(self.size, bitset.unpack(self.features.legal.ravel(), self.size))

    @cached_property
    def _has_illegal_movers(self) -> bool:
        return bool((self.features.moving & ~self.features.legal).any())

    def scaled(self, vector: Floats) -> Floats:
        """The vector, with the entries of the illegal states times their factor."""
        if not self._has_illegal_movers:
            return vector
        return np.where(self._legal > 0, vector, self.illegal_factor * vector)

    @cached_property
    def _members(self) -> Floats:
        if not self._has_illegal_movers:
            return self._legal
        return np.maximum(self._legal, bitset.unpack(self.features.moving.ravel(), self.size))

    @cached_property
    def _missed(self) -> Floats:
        return self.scaled(self.features.missed(self.features.weights))

    @cached_property
    def outflow(self) -> Floats:
        return self.product(self._legal)

    @property
    def rough_outflow(self) -> Floats:
        return self.outflow

    def corrector(self, active: Mask) -> Corrector | None:
        if self.greedy:
            return LowRank(self, active)
        return None if self._has_illegal_movers else CompleteWalk(self, active)

    def gather(self, vector: Floats, transposed: bool = False) -> Floats:
        """For a greedy chain, V times the vector. Transposed, the vector times U."""
        features = self.features
        return (
            features.weights * features.missed_by(self.scaled(vector))
            if transposed
            else features.held_by(vector)
        )

    def scatter(self, amounts: Floats, transposed: bool = False) -> Floats:
        """U times an amount for each feature. Transposed, the amounts times V."""
        features = self.features
        if transposed:
            return features.held(amounts)
        return self.scaled(features.missed(features.weights * amounts))

    def product(self, vector: Floats, transposed: bool = False) -> Floats:
        if self.greedy:
            return self.scatter(self.gather(vector, transposed), transposed)
        if transposed:
            return _sum_of_others(vector, self._missed, self._legal)
        return _sum_of_others(vector, self._legal, self._missed)

    def sweep(self, vector: Array, source: Array | None, inverse: Array) -> None:
        given = _NO_SOURCE if source is None else source
        over_slices(_settle, self.product(vector), given, inverse, vector)

    def sweep_transposed(self, arriving: Array, inverse: Array) -> Array:
        stay: Array = arriving * inverse
        arriving[:] = self.product(stay, transposed=True)
        return stay

    def subtract(self, vector: Floats, residual: Residual) -> None:
        # A does not see a constant, and without its mean the vector has little left to round.
        centred = np.subtract(vector, vector.sum() / self.degree, out=scratch.empty(self.size))
        centred *= self._members
        gathered = self.product(centred)
        spread = float(np.abs(centred, out=scratch.empty(self.size)).sum())
        rounding, floor = (self.roundings + 8) * ROUNDING, self.size * UNDERFLOW
        terms = centred, gathered, self.outflow, self._missed, residual.high, residual.noise
        over_slices(_balance, spread, rounding, floor, *terms)

    def subtract_transposed(self, vector: Floats, residual: Residual) -> None:
        subtract_flows(self, vector, residual)

    @cached_property
    def _groups(self) -> Array:
        """Levels of the states that move: each has edges to all higher ones, and none back.

        An even level is one component; the states of an odd one have no edges among themselves.
        A greedy state steps to any other that has something it misses. So if one state has
        a feature and another, which has at least as many, misses it, then all states whose
        counts lie between theirs are strongly connected.
        """
        moves = self.outflow > 0
        if not self.greedy:
            return np.where(moves, 1 + self._legal, -1).astype(np.int32)
        features, rank = self.features, len(self.features.weights)
        counts = features.held(np.ones(rank, np.int32))
        lows, highs = np.full(rank, rank + 1), np.full(rank, -1)
        movers = bitset.pack(moves).reshape(features.legal.shape)
        _count_ranges(features.bitsets, features.bitset_of, movers, counts, lows, highs)
        levels = np.arange(rank + 1)
        reach = np.full(rank + 2, -1)
        np.maximum.at(reach, lows, highs)
        reach = np.maximum.accumulate(reach)[:-1]
        begins = np.append(True, reach[:-1] < levels[1:])
        groups: Array = (2 * begins.cumsum() + (reach < levels)).astype(np.int32)[counts]
        groups[~moves] = -1
        return groups

    def components(self) -> Array:
        labels = scratch.empty(self.size, np.int32)
        _label(self._groups, np.full(self._groups.max() + 1, -1), labels)
        return labels

    def escape(self, labels: Array, vector: Floats | None = None) -> Floats:
        """Only the edges to states that never move, and to the highest level, are counted."""
        vector = self._legal if vector is None else vector
        groups, top = self._groups, max(0, self._groups.max())
        moved = self.product(vector * (groups < 0))
        if (lower := (groups >= 0) & (groups < top)).any():
            moved += lower * self.product(vector * (groups == top))
        return moved

    def reaching(self, ends: Mask) -> Mask:
        found = ends
        while (new := ~found & (self.product(found.astype(np.float64)) > 0)).any():
            found = found | new
            if found[self.outflow > 0].all():
                break
        return found

    def block(self, states: Integers) -> SparseChain:
        features, outside = self.features, self._legal.copy()
        outside[states] = 0
        if self.greedy:
            parsed = features.rows(states)
            factors = np.where(self._legal[states] > 0, 1.0, self.illegal_factor)
            missing = ~parsed * features.weights * (factors * (self._missed[states] > 0))[:, None]
            inside = missing @ (parsed.T * self._legal[states])
        else:
            inside = self._missed[states, None] * (1 - np.eye(len(states))) * self._legal[states]
        weights = np.column_stack([inside, self.product(outside)[states]])
        rows, ends = weights.nonzero()
        starts = np.searchsorted(rows, np.arange(len(states) + 1))
        return SparseChain(starts, ends.astype(np.int32), weights[rows, ends], self.unit, True)


@kernel
def _label(groups: Array, of_group: Integers, labels: Array) -> None:
    """The states of an even group share a label, and each of the others has its own."""
    count = 0
    for state, group in enumerate(groups):
        if group & 1 or of_group[group] < 0:
            labels[state], count = count, count + 1
            if not group & 1:
                of_group[group] = labels[state]
        else:
            labels[state] = of_group[group]


@kernel
def _settle(gathered: Floats, source: Floats, inverse: Floats, vector: Floats) -> None:
    for state in range(len(vector)):
        vector[state] = (gathered[state] + (source[state] if len(source) else 0.0)) * inverse[state]


@kernel
def _balance(
    spread: float,
    rounding: float,
    floor: float,
    vector: Floats,
    gathered: Floats,
    outflow: Floats,
    missed: Floats,
    high: Floats,
    noise: Floats,
) -> None:
    """What a state gathers is at most all that it misses times the vector's 1-norm, `spread`."""
    for state in range(len(vector)):
        leaving = outflow[state] * vector[state]
        noise[state] += (
            rounding * (spread * missed[state] + abs(leaving) + abs(high[state])) + floor
        )
        high[state] += gathered[state] - leaving


def _sum_of_others(vector: Floats, before: Floats, after: Floats) -> Floats:
    sums = scratch.empty(len(vector))
    _add_others(vector, before, after, sums)
    return sums


@allocating_kernel
def _add_others(vector: Floats, before: Floats, after: Floats, sums: Floats) -> None:
    """after[s] times the sum of before * vector over all other states.

    Taking a state's own term from the total is safe unless that term is most of it, so the
    largest term is kept apart. No term goes through more than 130 roundings.
    """
    size, place = np.int64(0), 0
    for state in range(len(vector)):
        sums[state] = before[state] * vector[state]
        size = max(size, ordered(before[state], vector[state]))
    while ordered(sums[place], 1.0) < size:
        place += 1
    largest, sums[place], rest, lost = sums[place], 0.0, 0.0, 0.0
    for tile in range(0, len(vector), 4096):
        lanes = np.zeros(64)
        for word in range(tile, min(tile + 4096, len(vector)), 64):
            terms = sums[word : word + 64]
            for lane in range(64):
                lanes[lane] += terms[lane]
        rest, error = two_sum(rest, lanes.sum())
        lost += error
    rest += lost
    for state in range(len(vector)):
        sums[state] = after[state] * (rest + largest - sums[state])
    sums[place] = after[place] * rest


@allocating_kernel
def _count_ranges(
    bitsets: Words, bitset_of: Array, among: Words, counts: Array, lows: Integers, highs: Integers
) -> None:
    """For each feature, the least count of a state that has it and the most of one that not."""
    tiles, words = among.shape
    for tile in range(tiles):
        for word in range(words):
            own = counts[64 * (tile * words + word) :][:64]
            least, most = own.min(), own.max()
            for feature in range(len(lows)):
                parsing = bitsets[bitset_of[tile, feature], word]
                bits = among[tile, word] & parsing if least < lows[feature] else np.uint64(0)
                if most > highs[feature]:
                    bits |= among[tile, word] & ~parsing
                while bits:
                    lane = trailing_zeros(bits)
                    if parsing >> np.uint64(lane) & np.uint64(1):
                        lows[feature] = min(lows[feature], own[lane])
                    else:
                        highs[feature] = max(highs[feature], own[lane])
                    bits &= bits - np.uint64(1)
