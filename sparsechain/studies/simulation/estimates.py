"""What simulated runs say about success and time, beside the solver's values."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

from sparsechain.definitions.catalog import load
from sparsechain.formats.figures import counted, table
from sparsechain.formats.notebook import fields_html
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.confidence import doubt_of
from sparsechain.modelling.intervals import deviation_interval, mean_interval, share_interval
from sparsechain.modelling.question import Options, Question, SystemLike
from sparsechain.modelling.starts import starting_grammars
from sparsechain.modelling.weighted.figures import Simulated
from sparsechain.modelling.weighted.question import LEVEL as LEVEL
from sparsechain.modelling.weighted.question import WeightQuestion, ask_any
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.studies.simulation.runs import Finish, Simulator, seeded
from sparsechain.studies.weights.settling import WeightSimulation, simulate_weights

CHAIN_RUNS, CHAIN_CAP, HORIZON = 10_000, 100_000, 10_000
TITLES = {
    "success_mean": "chance of success",
    "absorption_mean": "sentences to end anywhere",
    "learning_mean": "sentences to learn, when it does",
    "learning_sd": "standard deviation of that",
    "long_run_goal": "long-run share in the goal",
}
VERDICTS = {True: "inside", False: "OUTSIDE", None: ""}


@dataclass(frozen=True)
class SimulatedFigure(Simulated):
    """A simulated figure and its interval, beside the solver's value."""

    exact: float | None

    @property
    def agrees(self) -> bool | None:
        """Whether the exact value is in the interval, but for the solver's own error."""
        if self.exact is None:
            return None
        high = math.inf if self.high is None else self.high
        return self.low * (1 - 1e-9) <= self.exact <= high * (1 + 1e-9)


@dataclass(frozen=True)
class Simulation:
    """A run has succeeded, is trapped, or was capped while it could still move on."""

    target: str
    runs: int
    seed: int
    cap: int
    level: float
    succeeded: int
    trapped: int
    capped: int
    sentences: int
    estimates: dict[str, SimulatedFigure]  # under the summary's names
    # If the input is not pure, the runs stop on first reaching the goal, and as many others hear
    # this many sentences without stopping, for `long_run_goal`.
    horizon: int | None = None

    _repr_html_ = fields_html

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        for name, estimate in self.estimates.items():
            fields["estimates"][name]["agrees"] = estimate.agrees
        return fields

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        def number(value: float | None) -> str:
            return "-" if value is None else f"{value:,.6g}"

        yield (
            f"{counted(self.runs, 'run')} with seed {self.seed}: "
            f"{self.succeeded:,} succeeded, {self.trapped:,} trapped, "
            f"{self.capped:,} capped\n"
        )
        rows = [
            [
                TITLES[name],
                number(each.simulated),
                number(each.low)
                + (" or more" if each.high is None else f" to {number(each.high)}"),
                number(each.exact),
                VERDICTS[each.agrees],
            ]
            for name, each in self.estimates.items()
        ]
        yield table(rows, ("", "simulated", f"{100 * self.level:.10g}% interval", "exact", ""))
        if self.horizon is not None:
            yield (
                f"\nThe simulated long run is the share of learners in the goal after "
                f"{counted(self.horizon, 'sentence')}. Raise --horizon if they settle later."
            )
        if self.capped:
            yield (
                f"\nThe capped runs had not ended after {counted(self.cap, 'sentence')}, so the "
                "intervals allow for any outcome of theirs. Raise --cap for estimates."
            )


@checked_keywords
def simulate(
    system: SystemLike,
    target: GrammarLike,
    *,
    runs: int | None = None,
    seed: int = 0,
    cap: int | None = None,
    rate: float | None = None,
    level: float = LEVEL,
    compare: bool = True,
    horizon: int = HORIZON,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Simulation | WeightSimulation:
    """Run the learner itself on sampled sentences.

    For a finite chain this is a check on the solver. The learners `variational`, `naive`, `naive:B`
    and `expectation` keep weights, and are run until every parameter has settled.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping
        A grammar's digits, its name, its number or its parameters' values.
    runs : int, optional
        The number of independent learners: 10,000 by default, or 1,000 with weights. With weights,
        0 gives the drift alone.
    seed : int
        The same seed and options give the same runs.
    cap : int, optional
        The most sentences that one run hears: 100,000 by default, or 2,000 / rate with weights.
    rate : float, optional
        The share of the way to its aim that a weight moves in one step. By default it is 0.001,
        but 0.002 for `naive:B` and 0.1 for `expectation`.
    level : float
        The confidence level of each interval.
    compare : bool
        Whether to solve the chain or the drift too, and set its values beside the estimates.
    horizon : int
        The sentences that stand for the long run, where the learner can leave the goal.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`.

    Returns
    -------
    Simulation, or WeightSimulation for a learner with weights

    Examples
    --------
    >>> found = sc.simulate("gw3", "SVO-V2", runs=1000)
    >>> found.capped, found.estimates["success_mean"].agrees
    (0, True)
    >>> found = sc.simulate("gw3", "SVO-V2", learner="variational", runs=100)
    >>> found.simulated.in_goal.simulated, found.drift.end
    (1.0, '010')
    """
    asked = {**options, "runs": runs, "seed": seed, "cap": cap, "rate": rate, "level": level}
    return simulate_asked(system, target, asked, compare, horizon, jobs)[1]


def simulate_asked(
    system: SystemLike,
    target: GrammarLike,
    options: Mapping[str, Any],
    compare: bool,
    horizon: int,
    jobs: int | None,
) -> tuple[Question, Simulation | WeightSimulation]:
    """The options are those of `ask` and of the runs, of which a chain takes all but the rate."""
    question = ask_any(load(system, jobs=jobs), options, shared=options["rate"] is None)
    if isinstance(question, WeightQuestion):
        return question, simulate_weights(question, target, compare, jobs)
    runs = CHAIN_RUNS if options["runs"] is None else options["runs"]
    cap = CHAIN_CAP if options["cap"] is None else options["cap"]
    with analysing(question, target, jobs) as analysis:
        settings = runs, options["seed"], cap, options["level"], compare, horizon
        return question, _simulate_chain(analysis, *settings)


def _simulate_chain(
    analysis: Analysis,
    runs: int,
    seed: int,
    cap: int,
    level: float,
    compare: bool,
    horizon: int,
) -> Simulation:
    question, trial = analysis.question, Trial(analysis, runs, seed, cap, level)
    simulator = trial.simulator()
    starts = trial.starts(simulator)
    ends, capped = trial.finish(simulator, starts)
    exact = analysis.summary.to_json() if compare else {}
    found = trial.judge(ends, capped, ("success_mean", "absorption_mean", "learning_mean"), exact)
    if question.is_pure:
        return found
    later = simulator.run(starts, horizon, trial.random).grammars
    share = share_interval(int(bitset.contains(trial.goal, later).sum()), 0, runs, trial.tail)
    long_run = {"long_run_goal": SimulatedFigure(*share, exact.get("long_run_goal"))}
    return replace(found, estimates=found.estimates | long_run, horizon=horizon)


class Trial:
    """Seeded runs towards one target: where they start, how they end and what they show."""

    def __init__(self, analysis: Analysis, runs: int, seed: int, cap: int, level: float) -> None:
        self.analysis, self.runs, self.seed, self.cap, self.level = analysis, runs, seed, cap, level
        self.random, self.tail = seeded(runs, seed), doubt_of(level) / 2
        if analysis.question.confidence:
            raise InputError(
                "a simulation does not count the sentences needed: drop --confidence, or give "
                "--level for the intervals"
            )
        self.goal: Words = getattr(analysis.goals, analysis.question.goal)

    def simulator(self, free: Collection[int] | None = None) -> Simulator:
        question, heard = self.analysis.question, self.analysis.heard
        return Simulator(question.system, heard, question.traced, free, question.starts_anywhere)

    def starts(self, simulator: Simulator) -> Integers:
        question, starts = self.analysis.question, simulator.draw_starts(self.runs, self.random)
        if question.start is not None:
            starts[:] = question.start
        elif question.start_pattern is not None:
            matching = starting_grammars(question.system, question.start_pattern)
            starts = self.random.choice(matching, self.runs)
        return starts

    def finish(
        self, simulator: Simulator, starts: Integers, memories: Integers | None = None
    ) -> tuple[Finish, int]:
        """Run to the end or to the cap, and count the runs that were capped."""
        stops = simulator.ends(self.goal, whole=memories is not None)
        ends = simulator.run(starts, self.cap, self.random, stops, memories)
        states = 64 * stops.shape[-1] * ends.memories + ends.grammars
        return ends, self.runs - int(bitset.contains(stops.ravel(), states).sum())

    def judge(
        self, ends: Finish, capped: int, figures: Iterable[str], exact: Mapping[str, Any]
    ) -> Simulation:
        learning = ends.times[bitset.contains(self.goal, ends.grammars)]
        intervals = {
            "success_mean": share_interval(len(learning), capped, self.runs, self.tail),
            "absorption_mean": mean_interval(ends.times, self.tail),
            "learning_mean": mean_interval(learning, self.tail),
            "learning_sd": deviation_interval(learning, self.tail),
        }
        if capped:
            # A capped run is longer than any that ended, by an unknown amount.
            intervals = {
                name: (None, low, high if name == "success_mean" else None)
                for name, (_, low, high) in intervals.items()
            }
            intervals["learning_sd"] = None, 0.0, None
        return Simulation(
            target=self.analysis.question.system.space.text(self.analysis.target),
            runs=self.runs,
            seed=self.seed,
            cap=self.cap,
            level=self.level,
            succeeded=len(learning),
            trapped=self.runs - len(learning) - capped,
            capped=capped,
            sentences=int(ends.times.sum(dtype=float)),
            estimates={
                name: SimulatedFigure(*intervals[name], exact.get(name)) for name in figures
            },
        )
