"""What the searches share: the targets that they cover, their starts, and the heading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparsechain.formats.figures import counted
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.narrative import input_notes
from sparsechain.modelling.question import Question
from sparsechain.runtime.arrays import Floats, Integers
from sparsechain.runtime.errors import InputError
from sparsechain.store.mirrors import mirrored
from sparsechain.studies.results import Study
from sparsechain.sweeps.equal_chains import EqualChains
from sparsechain.sweeps.scope import Targets, target_file


@dataclass(frozen=True)
class SystemStudy(Study):
    """Means are over `target_count` targets, and leave out the `unheard`, which have no input.

    `targets` says how they were chosen: "all", "named" or "sampled".
    """

    targets: str
    target_count: int
    unheard: int

    @property
    def heading(self) -> str:
        question, count = self.question, self.target_count
        kind = "target" if self.targets == "all" else f"{self.targets} target"
        lines = [
            f"{counted(count, kind)} of {question.system.name}. "
            f"Learner {question.learner}, goal {question.goal}."
        ]
        lines += input_notes(question)
        if self.unheard:
            lines.append(f"Left out for want of input: {counted(self.unheard, 'target')}.")
        if self.targets == "sampled":
            lines.append("The figures and their errors are of these targets, not of the system.")
        return "\n".join(lines)


def reading(question: Question, targets: Targets | None) -> Question:
    """The question with any file of targets among its inputs, which no output may replace."""
    listing = target_file(question.system, targets)
    return replace(question, inputs=(*question.inputs, str(listing))) if listing else question


def distinct_starts(leader: Analysis, chains: EqualChains) -> tuple[Iterator[Floats], Integers]:
    """A class's starts as distributions on its leader's chain, and each target's place in those.

    A single start differs from target to target, as each sees it through its own mirror.
    """
    question, size = leader.question, leader.model.chain.size
    if question.start is None:
        return iter([leader.start]), np.zeros_like(chains.targets)
    codes = mirrored(question.system.space, question.start, chains.origins, chains.images)
    states, places = np.unique(leader.model.states_of(codes), return_inverse=True)
    return (np.eye(1, size, state)[0] for state in states.tolist()), places


def require_input(heard: int) -> None:
    if not heard:
        raise InputError("none of the targets has any input: choose other targets or other input")


def coverage(
    question: Question, chosen: int, heard: int, sample: int | None
) -> tuple[Question, str, int, int]:
    """The fields of a `SystemStudy` of `chosen` targets, of which `heard` had input."""
    require_input(heard)
    kind = "named" if sample is None else "sampled"
    return (
        question,
        "all" if chosen == question.system.grammar_count else kind,
        heard,
        chosen - heard,
    )
