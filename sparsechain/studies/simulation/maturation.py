"""Runs of a maturing learner, beside the solver's values."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import Options, Question, SystemLike, ask
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.studies.maturation import Maturation, maturation_of
from sparsechain.studies.schedules import Stage, StageLike, schedule_of
from sparsechain.studies.simulation.estimates import LEVEL, Simulation, Trial


@checked_keywords
def simulate_maturation(
    system: SystemLike,
    target: GrammarLike,
    stages: str | Iterable[StageLike],
    *,
    runs: int = 10_000,
    seed: int = 0,
    cap: int = 100_000,
    level: float = LEVEL,
    compare: bool = True,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Simulation:
    """Run a learner whose parameters become available in stages, as a check on `mature`.

    Parameters
    ----------
    system, target, stages
        See `mature`.
    runs, seed, level, compare, jobs
        See `simulate`.
    cap : int
        The most sentences that a run hears in the last stage.
    **options
        See `ask`.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> found = sc.simulate_maturation("gw3", "SVO-V2", "all,-v2:50", runs=1000)
    >>> found.estimates["success_mean"].agrees
    True
    """
    question = ask(load(system, jobs=jobs), **options)
    if compare:
        return solve_and_simulate(question, target, stages, (runs, seed, cap, level), jobs)[1]
    with analysing(question, target, jobs) as analysis:
        return simulate_schedule(analysis, schedule_of(question, stages), runs, seed, cap, level)


def solve_and_simulate(
    question: Question,
    target: GrammarLike,
    stages: str | Iterable[StageLike],
    runs: tuple[int, int, int, float],
    jobs: int | None,
) -> tuple[Maturation, Simulation]:
    """Both results from one solution. `runs` is their number, seed, cap and level."""
    schedule = schedule_of(question, stages)
    with analysing(question, target, jobs) as analysis:
        exact = maturation_of(analysis, schedule)
        return exact, simulate_schedule(analysis, schedule, *runs, exact)


def simulate_schedule(
    analysis: Analysis,
    schedule: list[Stage],
    runs: int,
    seed: int,
    cap: int,
    level: float = LEVEL,
    exact: Maturation | None = None,
) -> Simulation:
    trial = Trial(analysis, runs, seed, cap, level)
    *early, last = (trial.simulator(stage.free) for stage in schedule)
    grammars, (times, memories) = trial.starts(last), np.zeros((2, runs), np.int64)
    for stage, simulator in zip(schedule, early, strict=False):
        ends = simulator.run(grammars, stage.sentences or 0, trial.random, trial.goal, memories)
        grammars, times, memories = ends.grammars, times + ends.times, ends.memories
    ends, capped = trial.finish(last, grammars, memories)
    figures = "success_mean", "learning_mean", "learning_sd"
    whole = replace(ends, times=times + ends.times)
    return trial.judge(whole, capped, figures, exact.to_json() if exact else {})
