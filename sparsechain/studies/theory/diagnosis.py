"""What `explain` finds of a whole theory, as figures and in words."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sparsechain.formats.figures import counted, duration, percent, table
from sparsechain.formats.notebook import json_html
from sparsechain.modelling.inputs import NoInputError, NoNoiseError
from sparsechain.modelling.narrative import (
    GOAL_PHRASES,
    input_notes,
    start_phrase,
)
from sparsechain.modelling.question import Question
from sparsechain.solvers.stationary import DISTRIBUTION_ERROR
from sparsechain.studies.results import figures_of
from sparsechain.studies.theory.phrases import named, settings, some

# With a smaller chance of failure, the error of the chances could show in their shares.
RARE = 1e-3
KIND_PHRASES = {
    "superset": "its language includes the target's, so none of the target's sentences corrects it",
    "local maximum": "it misses sentences, and no step that the learner takes helps",
    "cycle": "the learner moves among wrong grammars for ever",
    "equivalent": "it has the target's language, and is not the target",
    "consistent": "it parses all that is heard, and lacks a sentence that is not",
    "illegal setting": "the learner starts at no grammar, and cannot reach one",
}
Span = tuple[float, float]


@dataclass(frozen=True)
class FailureKind:
    kind: str
    share: float  # of the failures
    chance: float  # of failing so, on average over the targets
    chance_interval: Span | None  # for the whole space, from a sample
    targets: int  # those that can fail so


@dataclass(frozen=True)
class Cause:
    """The failures of one kind that have just these parameters wrong, and one example of them."""

    wrong: list[str]
    kind: str
    share: float  # of the failures
    share_with_others: float  # of those of any kind that have these wrong, and maybe others too
    target: str
    trap: str
    chance: float  # that this target's learner ends there
    values: dict[str, str]  # the trap's, of the wrong parameters
    unparsed: list[str]  # the heard sentences that the trap misses, the commonest first
    unparsed_share: float
    extra: list[str]  # a superset's sentences that the target lacks


@dataclass(frozen=True)
class ValueEffect:
    """Of the targets that have this value. A figure of no target is None."""

    value: str
    targets: int
    success: float | None  # the mean
    success_interval: Span | None  # for the whole space, from a sample
    learning_median: float | None  # of the targets' mean sentences to learn


@dataclass(frozen=True)
class ParameterEffect:
    parameter: str
    wrong_share: float  # of the failures
    values: list[ValueEffect]


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What `explain` finds with no target. `str` gives it in words.

    Every target counts alike. The figures are those of the targets covered, and a sample also has
    95% confidence intervals for the whole space.

    Attributes
    ----------
    targets, learnable : int
        The targets that have figures, and those that cannot fail from the question's start.
    sampled : bool
        Whether they were drawn at random.
    solves : int
        The chains that were solved.
    reports : str
        "absorption", or "first_reaching" where the learner can leave the goal again.
    success : float
        The mean chance of reaching the goal. `success_interval` is None without a sample.
    kinds : list of FailureKind
        Each `kind` with its `share` of the failures, the largest first.
    causes : list of Cause
        The largest of the `cause_count` sets of `wrong` parameters, each with an example.
    parameters : list of ParameterEffect
        How often each is wrong, and the success and time of the targets with each value.
    unsolved : dict
        The reason for each target that has no figures.
    """

    question: Question = field(compare=False)
    targets: int
    learnable: int
    sampled: bool
    solves: int
    reports: str
    success: float
    success_interval: Span | None
    kinds: list[FailureKind]
    cause_count: int
    causes: list[Cause]
    parameters: list[ParameterEffect]
    unsolved: dict[str, str]

    _repr_html_ = json_html

    def to_json(self) -> dict[str, Any]:
        """Every figure, after what was asked."""
        question = self.question
        asked = question.options | {"start": question.start_text, "input": question.input_name}
        return {"system": question.system.name} | asked | figures_of(self)

    @property
    def uncertified(self) -> int:
        """The `unsolved` targets that could not be computed. The others have nothing to hear."""
        return count_uncertified(self.unsolved)

    def named(self, grammar: str) -> str:
        """A grammar's digits, and its name if it has one."""
        return named(self.question.system, grammar)

    def __str__(self) -> str:
        return "\n\n".join(_parts(self))

    def __repr__(self) -> str:
        return (
            f"<Diagnosis of {counted(self.targets, 'target')} of {self.question.system.name}, "
            f"learner {self.question.learner}: success {self.success:.6g}>"
        )


def count_uncertified(unsolved: dict[str, str]) -> int:
    return sum(each not in (NoInputError.reason, NoNoiseError.reason) for each in unsolved.values())


def _within(chance: float | None, span: Span | None) -> str:
    figure = "" if chance is None else percent(chance)
    return figure if span is None else f"{figure} ({percent(span[0])} to {percent(span[1])})"


def _parts(found: Diagnosis) -> Iterator[str]:
    yield "\n".join(_heading(found))
    if found.kinds:
        rows = [
            [
                each.kind,
                percent(each.share),
                _within(each.chance, each.chance_interval),
                f"{each.targets:,}",
                KIND_PHRASES[each.kind],
            ]
            for each in found.kinds
        ]
        yield f"Failures by kind\n{table(rows, ('trap', 'share', 'chance', 'targets', 'why'))}"
    yield from (_cause_in_words(found, cause) for cause in found.causes)
    if more := found.cause_count - len(found.causes):
        rest = percent(max(0.0, 1 - sum(cause.share for cause in found.causes)))
        yield f"Not shown: {counted(more, 'smaller cause')}, with {rest} of the failures (--top)."
    rows = [
        [
            *([each.parameter, percent(each.wrong_share)] if value is each.values[0] else ["", ""]),
            value.value,
            f"{value.targets:,}",
            _within(value.success, value.success_interval),
            duration(math.nan if value.learning_median is None else value.learning_median),
        ]
        for each in found.parameters
        for value in each.values
    ]
    titles = "parameter", "wrong in", "value", "targets", "success", "median sentences"
    title = "Parameters: the failures that have each wrong, and the targets with each value"
    yield f"{title}\n{table(rows, titles)}"


def _heading(found: Diagnosis) -> Iterator[str]:
    question, system = found.question, found.question.system
    yield f"{system.name}. Learner: {question.learner}. Goal: {GOAL_PHRASES[question.goal]}."
    yield from input_notes(question)
    if (covered := found.targets + len(found.unsolved)) < system.grammar_count:
        how = "a random sample of" if found.sampled else "a choice of"
        yield f"The figures are for {how} {covered:,} of the {system.grammar_count:,} targets."
    if found.sampled:
        yield "Brackets hold 95% confidence intervals for the whole space."
    for reason, count in Counter(found.unsolved.values()).items():
        yield f"Left out, {counted(count, 'target')}: {reason}."
    if found.learnable < found.targets and 1 - found.success < RARE:
        yield f"Shares are rough: failure is rare, and its error is up to {DISTRIBUTION_ERROR:.0e}."
    sure = "Learnable" if question.is_pure else "Sure to reach the goal"
    yield (
        f"{sure} from {start_phrase(question)}: {found.learnable:,} of "
        f"{counted(found.targets, 'target')}. "
        f"Mean success: {_within(found.success, found.success_interval)}."
    )


def _cause_in_words(found: Diagnosis, cause: Cause) -> str:
    target, trap = found.named(cause.target), found.named(cause.trap)
    ends = "is in the long run at" if cause.kind == "cycle" else "ends at"
    rows = [
        ["example", f"target {target} {ends} {trap} with chance {percent(cause.chance)}"],
        ["which has", settings(cause.values)],
    ]
    if cause.unparsed:
        share = percent(cause.unparsed_share)
        rows.append(["and misses", f"{some(cause.unparsed)} ({share} of the input)"])
    if cause.extra:
        rows.append(["and adds", some(cause.extra)])
    if cause.share_with_others > cause.share + DISTRIBUTION_ERROR:
        share = percent(cause.share_with_others)
        rows.insert(0, ["in all", f"{share} of the failures have at least this wrong"])
    wrong = ", ".join(cause.wrong) or "nothing"
    return (
        f"{percent(cause.share)} of the failures: {cause.kind}, with {wrong} wrong\n{table(rows)}"
    )
