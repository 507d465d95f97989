"""Language change: each generation learns from the one before.

Let x_t be the share of each grammar in generation t, μ the children's start, and P(x) the learner's
chain when it hears the languages mixed as in x. After m sentences,

    x_(t+1) = μ P(x_t)^m.

This is the model of Niyogi and Berwick (1997), "A dynamical systems model for language change",
Complex Systems 11(3). The map can magnify a generation's error. So a second trajectory is followed,
which is pushed away from the first by each generation's error, and their distance estimates how far
off the first may be.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypedDict, Unpack

import numpy as np
from tqdm import tqdm

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.learners.definition import LearnerLike
from sparsechain.modelling.inputs import Input
from sparsechain.modelling.model import Model, parses_of
from sparsechain.modelling.question import Question, WeightsLike, ask
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.workspace import using_cores
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.powers.evolution import TOLERANCE, WINDOW_PRODUCTS, Evolved, Powers
from sparsechain.solvers.residuals import ROUNDING
from sparsechain.solvers.solution import Solution
from sparsechain.solvers.stationary import DISTRIBUTION_ERROR
from sparsechain.studies.populations import SHOWN_ERROR, PopulationLike, Trajectory, population_of
from sparsechain.studies.schedules import sentence_limit
from sparsechain.studies.speech import Speech

MOST_GENERATIONS = 100_000
# For a second attempt: the tolerance, and the most plain products that a generation may take.
CAREFUL = 1e-9, 40 * WINDOW_PRODUCTS


class GenerationOptions(TypedDict, total=False):
    """The keywords of `ask` that need no target."""

    learner: LearnerLike
    weights: WeightsLike | None
    weights_column: str | None
    noise: float | None


class _Children(NamedTuple):
    shares: Floats
    error: float  # given their parents
    proved: bool
    entrywise: bool  # whether the error is relative to each share


@dataclass(frozen=True)
class LanguageChange:
    """`parents` are the first speakers, and `start` is where every child begins, by grammar."""

    question: Question
    parents: Floats
    start: Floats
    sentences: int | None  # that a child hears, or no end
    generations: int
    progress: bool

    @classmethod
    def of(
        cls,
        question: Question,
        parents: PopulationLike,
        sentences: str | float,
        generations: int,
        start: PopulationLike,
        progress: bool = True,
    ) -> "LanguageChange":
        plain = Question(question.system, learner=question.learner, traced=question.traced)
        if question.options | {"noise": None} != plain.options:
            raise InputError("generations have no target: give only a learner, weights and noise")
        if not 0 <= generations <= MOST_GENERATIONS:
            raise InputError(f"there are {generations} generations: give 0 to {MOST_GENERATIONS:,}")
        speakers, starts = (population_of(question.system, each) for each in (parents, start))
        return cls(question, speakers, starts, sentence_limit(sentences), generations, progress)

    @cached_property
    def _speech(self) -> Speech:
        return Speech(self.question.system, self.question.weights, self.question.noise)

    def _unborn(self) -> tuple[Floats, Floats, Iterable[int]]:
        """The tables of shares and errors, and the generations that are still to be filled in."""
        count, grammars = self.generations, self.question.system.grammar_count
        machine.require_memory(8 * (count + 1) * grammars, f"{count:,} generations")
        shares, births = np.empty((count + 1, grammars)), range(1, count + 1)
        shares[0] = self.parents
        hidden = None if self.progress else True  # None hides it where there is no terminal
        shown = tqdm(births, unit=" generations", delay=2, leave=False, disable=hidden)
        return shares, np.zeros(count + 1), shown

    def history(self, learn: Callable[[Input], Evolved]) -> Trajectory:
        """A simulated one. `learn` samples the children who hear an input, by grammar."""
        shares, errors, births = self._unborn()
        for born in births:
            shares[born], errors[born], _ = learn(self._speech.of(shares[born - 1]))
        return Trajectory(self.question, self.sentences, shares, errors, False, simulated=True)

    def trajectory(self) -> Trajectory:
        """A change may grow from a share that is below the usual error, which takes more care."""
        found, entrywise = self._follow(careful=False)
        if found.error > SHOWN_ERROR and not entrywise and self.sentences is not None:
            found, _ = self._follow(careful=True)
        return found

    def _follow(self, careful: bool) -> tuple[Trajectory, bool]:
        """Also says whether every generation kept its tiny shares right."""
        shares, errors, births = self._unborn()
        # The first push has no direction to follow.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(self.parents))
        pushed, proved, entrywise = self.parents, self.generations <= 1, True
        for born in births:
            children = self._learn(shares[born - 1], careful)
            others = children.shares if born == 1 else self._learn(pushed, careful).shares
            apart = others - children.shares
            shares[born] = children.shares
            errors[born] = min(2.0, children.error + 2 * np.abs(apart).sum())
            pushed = others * (1 + children.error * np.where(apart, np.sign(apart), signs))
            if not children.entrywise:
                # With no end to the sentences, the solver is sure of which shares are 0.
                doubtful = (others > 0) | (self.sentences is not None)
                pushed += children.error * doubtful / np.count_nonzero(doubtful)
            proved, entrywise = proved and children.proved, entrywise and children.entrywise
        found = Trajectory(self.question, self.sentences, shares, errors, proved, simulated=False)
        return found, entrywise

    def _learn(self, parents: Floats, careful: bool) -> _Children:
        system = self.question.system
        origin = int(system.grammars[self.parents.argmax()])
        parses = parses_of(system, self._speech.of(parents), origin)
        model = Model.of(parses, self.question.traced)
        start = model.by_state(self.start)
        if self.sentences is None:
            solution = Solution(model.chain, model.legal, np.zeros_like(model.legal))
            ends, error, proved = solution.long_run(start), 2 * DISTRIBUTION_ERROR, True
            entrywise = Region(model.chain, model.legal).is_small
        else:
            tolerance, products = CAREFUL if careful else (TOLERANCE, WINDOW_PRODUCTS)
            powers = Powers(model.chain, start, True, None, tolerance, products, careful)
            ends = powers.at(self.sentences)
            error, proved, entrywise = powers.error, powers.proved, powers.is_entrywise
        shares = np.maximum(model.by_grammar(model.summed(ends)), 0)
        # Without rescaling, one generation's rounding is compounded. It may double the error.
        return _Children(shares / shares.sum(), 2 * error + 64 * ROUNDING, proved, entrywise)


@checked_keywords
def generations(
    system: SystemLike,
    parents: PopulationLike,
    sentences: str | float,
    *,
    generations: int = 30,
    start: PopulationLike = "uniform",
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[GenerationOptions],
) -> Trajectory:
    """Follow a population whose children hear their parents' mixture of languages.

    Parameters
    ----------
    system : str, path, DataFrame or System
    parents : str, int or mapping
        Generation 0: one grammar, "uniform", a pattern such as "**0", or a mixture
        such as {"010": 0.9, "011": 0.1}.
    sentences : int or math.inf
        The number that each child hears.
    generations : int
        The number that follow generation 0.
    start : str, int or mapping
        Where each child begins, written as the parents are.
    jobs : int, optional
        The most cores to use.
    progress : bool
        Show progress on standard error.
    **options
        `learner`, `weights` and `weights_column`: see `ask`. `noise` is the share of each parent's
        sentences that are drawn evenly from outside its own language.

    Returns
    -------
    Trajectory
        The share of each grammar in each generation.

    Examples
    --------
    >>> sc.generations("gw3", "SVO-V2", 128, generations=2).share("SVO-V2").round(4)
    array([1.    , 0.6333, 0.0333])
    """
    question = ask(load(system, jobs=jobs), **options)
    change = LanguageChange.of(question, parents, sentences, generations, start, progress)
    with using_cores(machine.cores(jobs)):
        return change.trajectory()
