"""The weights by the number of sentences heard: each parameter's, and the chance of the goal."""

from dataclasses import dataclass

import numpy as np

from sparsechain.formats.figures import sentence_count, table
from sparsechain.formats.notebook import json_html
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.question import SentenceCounts, sentence_counts
from sparsechain.modelling.weighted.analysis import analysing_weights
from sparsechain.modelling.weighted.figures import Drift, Simulated
from sparsechain.modelling.weighted.question import WeightQuestion
from sparsechain.runtime.arrays import Array
from sparsechain.studies.curve_results import Curve
from sparsechain.studies.outcome_results import Outcomes, ParameterChances
from sparsechain.studies.weights.words import (
    chance_text,
    drift_words,
    runs_phrase,
    weight_heading,
    with_interval,
)

TABLE_STEPS = 10  # in a default table


@dataclass(frozen=True)
class _FromRuns:
    """The runs' options. With no runs, `simulated` is false and the figures are the drift's."""

    learner: str
    rate: float
    runs: int
    seed: int
    level: float
    simulated: bool

    @property
    def _source(self) -> str:
        if not self.simulated:
            return "From the drift alone, with no runs."
        return f"Simulated: {runs_phrase(self.runs, self.seed, self.level)}."

    def _cell(self, mean: float, low: float, high: float) -> str:
        if not self.simulated:
            return chance_text(mean)
        return with_interval(Simulated(mean, low, high), chance_text)

    def _method(self, rows: int) -> dict[str, Array]:
        return {"method": np.full(rows, "simulated" if self.simulated else "drift", object)}


def _from_runs(asked: WeightQuestion) -> tuple[str, float, int, int, float, bool]:
    """The fields of `_FromRuns`, in order."""
    return asked.learner, asked.rate, asked.runs, asked.seed, asked.level, asked.runs > 0


@dataclass(frozen=True)
class ParameterWeights(ParameterChances):
    """One parameter's weight on the target's `value`.

    For each number of sentences, `after` has the mean over the runs, `low` and `high` its interval,
    and `drift` the weight in the limit of a small rate. `end` is where the drift ends.
    """

    low: list[float]
    high: list[float]
    drift: list[float]


@dataclass(frozen=True)
class WeightOutcomes(_FromRuns, Outcomes):
    """What `parameters` gives for a learner with weights.

    Its `parameters` are `ParameterWeights`, and `error` is the furthest that an interval reaches.
    `drift` says where the weights end in the limit of a small rate.
    """

    parameters: list[ParameterWeights]  # type: ignore[assignment]
    drift: Drift

    @property
    def heading(self) -> str:
        return weight_heading(self.question, self.target, self.rate)

    def _columns(self) -> dict[str, Array]:
        columns = super()._columns()
        for name in ("low", "high", "drift"):
            figures = np.array([getattr(each, name) for each in self.parameters]).T.copy()
            columns |= {
                f"{name}_{m}": each for m, each in zip(self.sentences, figures, strict=True)
            }
        return columns | self._method(len(self.parameters))

    def __str__(self) -> str:
        rows = [
            [
                each.name,
                each.value,
                *map(self._cell, each.after, each.low, each.high),
                chance_text(each.end),
            ]
            for each in self.parameters
        ]
        afters = [f"after {sentence_count(count)}" for count in self.sentences]
        heads = "parameter", "value", *afters, "end of the drift"
        return (
            f"{self.heading}\n\nMean weight on the target's value. {self._source}\n"
            f"{table(rows, heads)}\n\n{drift_words(self.drift)}"
        )


def weight_outcomes(
    question: WeightQuestion, target: GrammarLike, sentences: SentenceCounts, jobs: int | None
) -> WeightOutcomes:
    space, counts = question.system.space, sentence_counts(sentences)
    with analysing_weights(question, target, jobs) as analysis:
        drift, counts = analysis.drift, counts or [analysis.span]
        course = analysis.course(counts, analysis.target_weights)
    figures = (each.tolist() for each in (course.mean, course.low, course.high, course.drift))
    parameters = [
        ParameterWeights(name, value, mean, drift.weights[name][value], *others)
        for (name, value), mean, *others in zip(
            space.spell(analysis.target).items(), *figures, strict=True
        )
    ]
    return WeightOutcomes(
        question,
        space.text(analysis.target),
        None,
        counts,
        parameters,
        course.error,
        False,
        *_from_runs(question),
        drift,
    )


@dataclass(frozen=True)
class WeightCurve(_FromRuns, Curve):
    """What `curve` gives for a learner with weights: the chance of drawing a grammar in the goal.

    Equal weights draw every legal grammar with the same chance, so the only start in `chances` is
    "uniform". It has the means over the runs, `low` and `high` their intervals, and `drift` the
    chances in the limit of a small rate. `error` is the furthest that an interval reaches. No
    sentences `needed` are counted.
    """

    low: list[float]
    high: list[float]
    drift: list[float]

    def _repr_html_(self) -> str:
        return json_html(self)

    @property
    def heading(self) -> str:
        return weight_heading(self.question, self.target, self.rate)

    def _columns(self) -> dict[str, Array]:
        figures = {name: np.array(getattr(self, name)) for name in ("low", "high", "drift")}
        return super()._columns() | figures | self._method(len(self.sentences))

    def __str__(self) -> str:
        columns = [
            map(sentence_count, self.sentences),
            map(self._cell, self.chances["uniform"], self.low, self.high),
            map(chance_text, self.drift),
        ]
        heads = ["sentences", "simulated", "drift (the limit of a small rate)"]
        if not self.simulated:
            del columns[1], heads[1]
        rows = [list(row) for row in zip(*columns, strict=True)]
        return (
            f"{self.heading}\n\nChance of drawing a grammar in the goal. {self._source}\n"
            f"{table(rows, tuple(heads))}"
        )


def weight_curve(
    question: WeightQuestion,
    target: GrammarLike,
    sentences: SentenceCounts | None,
    jobs: int | None,
) -> WeightCurve:
    counts = [] if sentences is None else sentence_counts(sentences)
    with analysing_weights(question, target, jobs) as analysis:
        counts = counts or sorted(
            {analysis.span * step // TABLE_STEPS for step in range(TABLE_STEPS + 1)}
        )
        course = analysis.course(counts, analysis.goal_chance)
    return WeightCurve(
        question,
        question.system.space.text(analysis.target),
        None,
        counts,
        {"uniform": course.mean[0].tolist()},
        [],
        course.error,
        False,
        "in_goal",
        *_from_runs(question),
        *(each[0].tolist() for each in (course.low, course.high, course.drift)),
    )
