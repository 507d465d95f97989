"""Runs of a learner with weights until its parameters settle, beside the end of its drift."""

from dataclasses import dataclass

import numpy as np

from sparsechain.formats.figures import counted, sentence_count, table
from sparsechain.grammars.targets import GrammarLike, find_grammar
from sparsechain.learners.weighted.rules import SETTLED
from sparsechain.modelling.weighted.analysis import analysing_weights
from sparsechain.modelling.weighted.figures import Drift, RunFigures, Settling, Simulated
from sparsechain.modelling.weighted.question import WeightQuestion
from sparsechain.runtime.errors import InputError
from sparsechain.studies.results import TargetStudy
from sparsechain.studies.weights.words import (
    chance_text,
    drift_words,
    runs_phrase,
    weight_heading,
    with_interval,
)


@dataclass(frozen=True)
class WeightSimulation(TargetStudy):
    """What `simulate` gives for a learner with weights.

    Attributes
    ----------
    learner, rate, runs, seed, cap, level
        As they were asked, or their defaults.
    simulated : RunFigures or None
        The share of the runs that end in the goal, and how each parameter settles. It is None if
        there are no runs.
    drift : Drift or None
        Where the weights end in the limit of a small rate. It is None if `compare` was false.
    """

    learner: str
    rate: float
    runs: int
    seed: int
    cap: int
    level: float
    simulated: RunFigures | None
    drift: Drift | None

    @property
    def heading(self) -> str:
        return weight_heading(self.question, self.target, self.rate)

    def __str__(self) -> str:
        parts = [self.heading]
        if self.simulated is not None:
            parts += self._run_words(self.simulated)
        if self.drift is not None:
            parts.append(drift_words(self.drift))
            if self.simulated is None:
                parts.append(self._last_weights(self.drift))
        return "\n\n".join(parts)

    def _last_weights(self, drift: Drift) -> str:
        system = self.question.system
        spelled = system.space.spell(find_grammar(system, self.target)).items()
        rows = [[name, value, chance_text(drift.weights[name][value])] for name, value in spelled]
        return table(rows, ("parameter", "value", "weight at the end"))

    def _run_words(self, found: RunFigures) -> list[str]:
        def row(title: str, value: str, settling: Settling) -> list[str]:
            return [title, value, _share(settling.share), _sentences(settling.sentences)]

        rows = []
        for each in found.parameters:
            taken = [
                ["", value + "*" * (value == each.value), _share(share), ""]
                for value, share in each.on.items()
                if share.simulated
            ]
            if len(taken) == 1:
                rows.append(row(each.name, taken[0][1], each))
            else:
                rows += [row(each.name, "any value", each), *taken]
        if found.with_evidence is not None and self.drift is not None and self.drift.no_evidence:
            rows.append(row("all with evidence", "", found.with_evidence))
        rows.append(row("all parameters", "", found.all_parameters))
        return [
            f"Simulated: {runs_phrase(self.runs, self.seed, self.level)}.\n"
            f"{_share(found.in_goal)} of the runs end in the goal.",
            f"A parameter settles when a weight first passes {SETTLED}. A run ends when all have "
            f"settled, or after\n{counted(self.cap, 'sentence')}. The means are over the runs "
            "that settle. * marks the target's value.",
            table(rows, ("", "settles on", "share of runs", "after sentences")),
        ]


def _share(figure: Simulated) -> str:
    """One decimal, which never rounds a share to all or nothing."""
    return with_interval(figure, lambda x: f"{np.clip(x, 0.001, 0.999) if 0 < x < 1 else x:.1%}")


def _sentences(figure: Simulated) -> str:
    return with_interval(figure, sentence_count)


def simulate_weights(
    question: WeightQuestion, target: GrammarLike, compare: bool = True, jobs: int | None = None
) -> WeightSimulation:
    """`compare` also solves the drift."""
    if not (question.runs or compare):
        raise InputError("no runs and no drift leave nothing to do: give --runs, or --compare")
    with analysing_weights(question, target, jobs) as analysis:
        drift = analysis.drift if compare else None
        return WeightSimulation(
            question,
            question.system.space.text(analysis.target),
            question.learner,
            question.rate,
            question.runs,
            question.seed,
            question.cap,
            question.level,
            analysis.run_figures(drift) if question.runs else None,
            drift,
        )
