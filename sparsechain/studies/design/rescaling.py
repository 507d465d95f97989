"""The mean success after a delay, for learners whose delay only rescales their moves.

Let W hold the edge weights of the learner with every parameter free, and h its chance of success
from each state. For the TLA and most others, a delay multiplies the weight of every edge with the
flip f by one factor c_f, which is 0 if f changes a delayed parameter. Call the resulting chain P.
After a delay of m sentences, a start μ has the success

    μ P^m h.

P has no edge that W lacks. So a state that is sure to succeed stays sure, a hopeless one stays
hopeless, and only the **doubtful** states, which can end either way, need be stepped. They are
usually few. They and h are found once for each class of equal chains, and serve every delay.

P^m h is the sum over powers of B in `solvers.powers.stepping`. Sixteen delays share one pass over
the edges, each in a lane of its own, at the pace of the quickest.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sparsechain.learners.rule import Rule
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.question import Question
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import allocating_kernel
from sparsechain.runtime.lanes import WIDTH, fma, load, spread, store
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.powers.evolution import WINDOW_PRODUCTS, evolve
from sparsechain.solvers.powers.stages import reachable
from sparsechain.solvers.powers.stepping import Stepping
from sparsechain.solvers.residuals import ROUNDING
from sparsechain.studies.design.coverage import distinct_starts, require_input
from sparsechain.studies.design.maturing import Trials
from sparsechain.studies.many_targets import for_each
from sparsechain.sweeps.equal_chains import EqualChains

# Beyond this, `evolve` takes the delays one by one in less time than the lanes take them together.
MOST_PRODUCTS = WIDTH * WINDOW_PRODUCTS
KEPT_SHARE = 1 / 4  # of the free memory, for the doubtful states between rounds of a search


def factors_of(rule: Rule, delayed: Rule) -> Floats | None:
    """The factor for each of `_flips(rule)`, or None if the delay does more than rescale."""
    if len(rule.memories) > 1 or rule.draws:
        return None
    before, after = _chances(rule), _chances(delayed)
    factors = []
    for flip in _flips(rule).tolist():
        own, scaled = before[flip], after.pop(flip, {})
        factor = Fraction(sum(scaled.values()), sum(own.values()))
        if scaled and scaled != {condition: factor * chance for condition, chance in own.items()}:
            return None
        factors.append(float(factor))
    return None if after else np.array(factors)


def _flips(rule: Rule) -> Integers:
    return np.array(sorted({branch.flip for branch in rule.branches} - {0}), np.int64)


def _chances(rule: Rule) -> dict[int, dict[object, Fraction]]:
    """For each flip, its chance under each condition."""
    chances: dict[int, dict[object, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
    for branch in rule.branches:
        if branch.flip:
            chances[branch.flip][branch[:-1]] += branch.chance
    return chances


@dataclass(frozen=True)
class Doubtful:
    """The doubtful states that a class's starts can reach, then a sure state and a hopeless one."""

    starts: Integers  # with `ends`, `weights` and `unit`, as in a `SparseChain`
    ends: Array
    weights: Floats
    unit: float
    flips: Array  # for each edge, the place of its flip among the factors
    success: Floats  # h
    mass: Floats  # μ, summed over the class's targets
    error: float = 0.0  # of h

    @classmethod
    def of(cls, leader: Analysis, chains: EqualChains) -> "Doubtful":
        model, classes = leader.model, leader.solution.classes
        starts, places = distinct_starts(leader, chains)
        mass = np.zeros(model.chain.size)
        for start, count in zip(starts, np.bincount(places), strict=True):
            mass += count * start
        doubtful = classes.problem & ~classes.hopeless
        (states,) = doubtful.nonzero()
        if not mass[states].any():
            return cls.settled(mass[~classes.problem].sum(), mass[classes.hopeless].sum())
        states = states[reachable(model.chain.block(states), mass[states] > 0)]
        block, count = model.chain.block(states), len(states)
        assert block.outer_ends is not None
        flips = model.codes[states][block.sources] ^ model.codes[block.outer_ends]
        ends = np.where(block.ends < count, block.ends, count + classes.hopeless[block.outer_ends])
        return cls(
            np.pad(block.starts, (0, 2), "edge"),
            ends.astype(np.int32),
            block.weights.copy(),
            block.unit,
            _flips(model.rule).searchsorted(flips).astype(np.int32),
            np.append(leader.solution.success.chance[states], [1, 0]),
            np.append(mass[states], [mass[~classes.problem].sum(), mass[classes.hopeless].sum()]),
            leader.solution.error_bound,
        )

    @classmethod
    def settled(cls, sure: float, hopeless: float) -> "Doubtful":
        """With this mass at the last two states, and no others."""
        none, values = np.empty(0, np.int32), np.array([[1, 0], [sure, hopeless]], float)
        return cls(np.zeros(3, np.int64), none, np.empty(0), 1.0, none, *values)

    @property
    def nbytes(self) -> int:
        return 24 * len(self.mass) + 16 * len(self.ends)

    def sums(self, factors: Floats, sentences: int) -> Floats:
        """For each row of factors: μ P^m h, its error, and 1 if that is proved."""
        mass, rows = self.mass.sum(), np.zeros((len(factors), 3))
        rows[:] = self.mass @ self.success, 0, 1
        for first in range(0, len(factors) if len(self.ends) else 0, WIDTH):
            rows[first : first + WIDTH] = self._delayed(factors[first : first + WIDTH], sentences)
        rows[:, 1] = (rows[:, 1] + self.error) * self.mass[:-2].sum()
        rows[:, 1] += (len(self.mass) + 64) * ROUNDING * mass
        return rows

    def _delayed(self, factors: Floats, sentences: int) -> Floats:
        """For at most sixteen delays: μ P^m h, the error of P^m h, and whether that is proved."""
        count, kinds = len(self.mass), factors.shape[1]
        places = np.repeat(np.arange(count) * kinds, np.diff(self.starts)) + self.flips
        outflows = np.bincount(places, self.weights, count * kinds).reshape(count, -1) @ factors.T
        quickest = self._chain(factors[outflows.max(axis=0).argmax()])
        stepping = Stepping(Region(quickest), transposed=False)
        if (products := stepping.products(sentences)) > MOST_PRODUCTS:
            found = (evolve(self._chain(own), self.success, sentences) for own in factors)
            return np.array([(self.mass @ each.values, *each[1:]) for each in found])
        lanes = np.zeros((kinds, WIDTH))
        lanes[:, : len(factors)] = factors.T / (stepping.pace * self.unit)
        edges = self.starts, self.ends, self.weights, self.flips
        sums = self.mass @ _mix(*edges, lanes, stepping.mixture(sentences), self.success)
        # Another delay may have more edges than the quickest, and so more roundings.
        error = stepping.bound(sentences) + 4 * kinds * products * ROUNDING
        return np.array([(each, error, True) for each in sums[: len(factors)]])

    def _chain(self, factors: Floats) -> SparseChain:
        weights = self.weights * factors[self.flips]
        kept = weights > 0
        starts = np.append(0, kept.cumsum())[self.starts]
        return SparseChain(starts, self.ends[kept], weights[kept], self.unit)


@allocating_kernel
def _mix(
    starts: Integers,
    ends: Array,
    weights: Floats,
    flips: Array,
    lanes: Floats,
    mixture: Floats,
    success: Floats,
) -> Floats:
    """Σ mixture[k] B^k success by Horner's rule. B has the weights times `lanes[flips]`."""
    values, moved = np.zeros((len(success), WIDTH)), np.empty((len(success), WIDTH))
    for power in range(len(mixture) - 1, -1, -1):
        for state in range(len(success)):
            own = load(values, WIDTH * state)
            summed = own + spread(mixture[power] * success[state], values)
            for edge in range(np.uint64(starts[state]), np.uint64(starts[state + 1])):
                chance = spread(weights[edge], values) * load(lanes, WIDTH * flips[edge])
                summed = fma(chance, load(values, WIDTH * ends[edge]) - own, summed)
            store(moved, WIDTH * state, summed)
        values, moved = moved, values
    return values


class RescaledTrials:
    """Tries delays of one length on the targets of some trials, and keeps what all delays share."""

    def __init__(self, trials: Trials, sentences: int) -> None:
        self._trials, self._sentences = trials, sentences
        self._known: dict[int, EqualChains | Doubtful] = dict(trials.classes)
        self._room = KEPT_SHARE * machine.free_memory()

    def means(self, rules: Sequence[Rule]) -> Floats | None:
        """For each delay's rule: the mean success, its error, and 1 if that is proved.

        None if any of the delays does more than rescale.
        """
        trials, question = self._trials, self._trials.question
        factors = [own for r in rules if (own := factors_of(question.traced, r)) is not None]
        if len(factors) < len(rules):
            return None
        delays = np.array(factors), self._sentences
        parts = [(leader, (known, *delays)) for leader, known in self._known.items()]
        results = for_each(_sums, question, parts, trials.jobs, trials.progress)
        sums, heard = [], 0
        for (leader, chains), found in zip(trials.classes, results, strict=True):
            if found is not None:
                sums.append(found[0])
                heard, fresh = heard + len(chains.targets), found[1]
                if fresh is not None and fresh.nbytes <= self._room:
                    self._known[leader], self._room = fresh, self._room - fresh.nbytes
        require_input(heard)
        success, error, proved = np.transpose(sums)
        # The sum over the classes is rounded too.
        error = error.sum(axis=1) / heard + len(sums) * ROUNDING
        return np.column_stack([success.sum(axis=1) / heard, error, proved.min(axis=1)])


def _sums(
    question: Question, leader: int, part: tuple[EqualChains | Doubtful, Floats, int]
) -> tuple[Floats, Doubtful | None]:
    """A class's `Doubtful.sums`, and its doubtful states if they were not known."""
    known, factors, sentences = part
    if isinstance(known, Doubtful):
        return known.sums(factors, sentences), None
    fresh = Doubtful.of(Analysis(question, leader), known)
    return fresh.sums(factors, sentences), fresh
