"""Generations of a finite population, whose children learn from sampled sentences."""

from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.modelling.inputs import Input
from sparsechain.modelling.question import SystemLike, ask
from sparsechain.runtime import machine
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.workspace import using_cores
from sparsechain.solvers.powers.evolution import Evolved
from sparsechain.studies.change import GenerationOptions, LanguageChange
from sparsechain.studies.populations import PopulationLike, Trajectory
from sparsechain.studies.simulation.runs import Simulator, seeded


@checked_keywords
def simulate_generations(
    system: SystemLike,
    parents: PopulationLike,
    sentences: str | float,
    *,
    generations: int = 30,
    start: PopulationLike = "uniform",
    runs: int = 10_000,
    seed: int = 0,
    cap: int = 10_000,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[GenerationOptions],
) -> Trajectory:
    """Follow a finite population, whose children learn from sampled sentences.

    Parameters
    ----------
    system, parents, sentences, generations, start, jobs, progress, **options
        See `generations`.
    runs : int
        The children in each generation.
    seed : int
        The same seed and options give the same history.
    cap : int
        The sentences that stand in for infinitely many.

    Returns
    -------
    Trajectory

    Examples
    --------
    >>> sc.simulate_generations("gw3", "SVO-V2", 20, generations=2, runs=100).shares.shape
    (3, 8)
    """
    question = ask(load(system, jobs=jobs), **options)
    change = LanguageChange.of(question, parents, sentences, generations, start, progress)
    with using_cores(machine.cores(jobs)):
        return _simulate(change, runs, seed, cap)


def _simulate(change: LanguageChange, runs: int, seed: int, cap: int) -> Trajectory:
    """Its error is the sum of the standard errors of a generation's shares."""
    system, random = change.question.system, seeded(runs, seed)
    sentences = cap if change.sentences is None else change.sentences

    def learn(heard: Input) -> Evolved:
        simulator = Simulator(system, heard, change.question.traced)
        ends = simulator.run(simulator.draw_starts(runs, random, change.start), sentences, random)
        places = np.searchsorted(system.grammars, ends.grammars)
        shares = np.bincount(places, minlength=system.grammar_count) / runs
        return Evolved(shares, float(np.sqrt(shares * (1 - shares) / runs).sum()), False)

    return change.history(learn)
