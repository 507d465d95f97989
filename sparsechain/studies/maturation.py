"""Maturation: a learner whose parameters become available in stages.

In a stage with the free parameters F, the learner picks among F alone, so its chain is P_F. After
stages of m_1, m_2, ... sentences, a start μ has become μ P_1^m_1 P_2^m_2 .... The idea is Gibson
and Wexler's remedy for local maxima: "Triggers", Linguistic Inquiry 25(3), 1994.
`solvers.powers.passage` finds the time at which the goal is first reached.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import accuracy, duration, percent, table
from sparsechain.grammars.targets import GrammarLike
from sparsechain.learners.rule import Rule
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.model import Model
from sparsechain.modelling.narrative import start_phrase
from sparsechain.modelling.question import Options, Question, ask
from sparsechain.modelling.summary import FIRST_REACHING
from sparsechain.runtime.arrays import Floats, Words
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.powers.passage import Passage, passage
from sparsechain.solvers.powers.stages import ChainStage
from sparsechain.solvers.solution import Solution
from sparsechain.studies.results import TargetStudy
from sparsechain.studies.schedules import Stage, StageLike, schedule_of


@dataclass(frozen=True)
class StageSuccess:
    """A stage's free parameters, its length (None for no end), and the success by its end."""

    parameters: list[str]
    sentences: int | None
    success: float


@dataclass(frozen=True)
class Maturation(TargetStudy):
    """Success and learning time over a schedule.

    Attributes
    ----------
    start : str or None
        The first grammar's digits or pattern, or None for any legal grammar with equal chances.
    stages : list of StageSuccess
    success_mean : float
        The chance of ever reaching the goal.
    learning_mean, learning_sd : float or None
        The sentences that the successes take, from the first of the first stage.
    error, learning_mean_error, learning_sd_error : float
        The most that any chance, the mean and the deviation are off by.
    proved : bool
        Whether those errors are proved, or else estimated.
    reports : str
        "in_goal" or, if the input can draw the learner out of the goal again, "first_reaching".
    """

    start: str | None
    stages: list[StageSuccess]
    success_mean: float
    learning_mean: float | None
    learning_sd: float | None
    error: float
    learning_mean_error: float
    learning_sd_error: float
    proved: bool
    reports: str

    def write_csv(self, path: PathLike) -> None:
        """Write one row for each stage."""
        lengths = [np.inf if each.sentences is None else each.sentences for each in self.stages]
        columns = {
            "stage": np.arange(1, len(self.stages) + 1),
            "parameters": np.array([",".join(s.parameters) for s in self.stages], "O"),
            "sentences": np.array(lengths, object),
            "success": np.array([each.success for each in self.stages]),
        }
        save_table(path, columns, self.inputs)

    def __str__(self) -> str:
        every = [each.name for each in self.question.system.space.parameters]
        rows = [
            [
                str(number),
                "no end" if stage.sentences is None else f"{stage.sentences:,}",
                f"{stage.success:.6f}",
                free_phrase(stage.parameters, every),
            ]
            for number, stage in enumerate(self.stages, 1)
        ]
        verdict, errors = "never succeeds.", accuracy(self.error, self.proved)
        if self.learning_mean is not None and self.learning_sd is not None:
            verdict = (
                f"succeeds with chance {percent(self.success_mean)},\nand then takes "
                f"{duration(self.learning_mean)} sentences on average "
                f"(standard deviation {duration(self.learning_sd)})."
            )
            errors += (
                f" Of the average: {self.learning_mean_error:.1e}."
                f" Of the deviation: {self.learning_sd_error:.1e}."
            )
        return "\n\n".join(
            [
                self.heading,
                table(rows, ("stage", "sentences", "success by its end", "free parameters")),
                f"From {start_phrase(self.question)}, the learner {verdict}",
                errors,
            ]
        )


def free_phrase(free: list[str], every: list[str]) -> str:
    held = [name for name in every if name not in free]
    if len(held) < len(free):
        return f"all but {', '.join(held)}" if held else "all"
    return ", ".join(free)


@checked_keywords
def mature(
    system: SystemLike,
    target: GrammarLike,
    stages: str | Iterable[StageLike],
    *,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Maturation:
    """Find the chance of success, and its time, when parameters become available in stages.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping
        The grammar to be learned.
    stages : str or iterable
        Each names its free parameters and its length in sentences, as "a,b:100", "all,-c:100" or
        (["a", "b"], 100). If the last has a length, an endless stage with every parameter follows.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. `start` is the default grammar, and `confidence` is refused.

    Returns
    -------
    Maturation

    Examples
    --------
    >>> found = sc.mature("gw3", "SVO-V2", "all,-v2:20", start="OVS-V2")
    >>> round(found.success_mean, 4), round(found.learning_mean, 1)
    (0.8947, 12.1)
    """
    with analysing(ask(load(system, jobs=jobs), **options), target, jobs) as analysis:
        return maturation_of(analysis, schedule_of(analysis.question, stages))


def maturation_of(analysis: Analysis, schedule: list[Stage], quick: bool = True) -> Maturation:
    """`quick` is as in `passage`."""
    question, space = analysis.question, analysis.question.system.space
    refuse_confidence(question)
    found = passage_of(analysis, schedule, analysis.start, quick)
    succeeds = not math.isnan(found.mean)
    return Maturation(
        question,
        target=space.text(analysis.target),
        start=question.start_text,
        stages=[
            StageSuccess([space.parameters[i].name for i in stage.free], stage.sentences, success)
            for stage, success in zip(schedule, found.chances, strict=True)
        ],
        success_mean=found.chances[-1],
        learning_mean=found.mean if succeeds else None,
        learning_sd=found.deviation if succeeds else None,
        error=found.chance_error,
        learning_mean_error=found.mean_error,
        learning_sd_error=found.deviation_error,
        proved=found.proved,
        reports="in_goal" if question.is_pure else FIRST_REACHING,
    )


def refuse_confidence(question: Question) -> None:
    if question.confidence:
        raise InputError("maturation does not count the sentences needed: drop the confidence")


def passage_of(
    analysis: Analysis, schedule: list[Stage], start: Floats, quick: bool = True
) -> Passage:
    """The start is a distribution over the states of `analysis.model`."""
    question, model = analysis.question, analysis.model
    goal, solving = getattr(analysis.goals, question.goal), partial(_solution, analysis)
    if model.layers > 1:
        # A memory that no longer matters to one stage may matter to the next.
        plain = replace(model, parses=model.parses.stopped_at(goal))
        model, solving = plain.stage(question.traced), partial(_solution_with_memory, plain, goal)
        (states,) = start.nonzero()
        shares, start = start[states], np.zeros(model.chain.size)
        start[model.states_of(plain.codes[states])] = shares
    stages = [ChainStage(partial(solving, stage.rule), stage.sentences) for stage in schedule]
    in_goal = model.marked(goal)
    return passage(stages, start * ~in_goal, float(start[in_goal].sum()), quick)


def _solution(analysis: Analysis, rule: Rule) -> Solution:
    plain = analysis.solution
    if rule is analysis.question.traced:
        return plain
    return Solution(analysis.model.stage(rule).chain, plain.legal, plain.goal)


def _solution_with_memory(plain: Model, goal: Words, rule: Rule) -> Solution:
    model = plain.stage(rule)
    return Solution(model.chain, model.legal, model.marked(goal))
