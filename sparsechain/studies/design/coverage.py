"""What the studies of many targets share: the targets, the workers, and the result's heading."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from sparsechain.formats.figures import counted
from sparsechain.formats.notebook import json_html
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.inputs import NoInputError
from sparsechain.modelling.model import least_bytes
from sparsechain.modelling.narrative import input_line
from sparsechain.modelling.question import Question
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Floats, Integers
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.runtime.workspace import using_cores
from sparsechain.store.mirrors import mirrored
from sparsechain.studies.design.progress import progress_bar
from sparsechain.sweeps.equal_chains import EqualChains, equal_chains
from sparsechain.sweeps.scope import Targets, target_file
from sparsechain.sweeps.work import worker_bytes

Part = TypeVar("Part")
Found = TypeVar("Found")
# Work that has less than this left would be done before workers had started.
PARALLEL_SECONDS = 8.0
BATCH_SECONDS = 1.0
BATCH_BYTES = 2**27


@dataclass(frozen=True)
class SystemStudy:
    """Means are over `target_count` targets, and leave out the `unheard`, which have no input.

    `targets` says how they were chosen: "all", "named" or "sampled".
    """

    question: Question = field(repr=False, compare=False)
    targets: str
    target_count: int
    unheard: int

    def _repr_html_(self) -> str:
        return json_html(self)

    @property
    def heading(self) -> str:
        question, count = self.question, self.target_count
        kind = "target" if self.targets == "all" else f"{self.targets} target"
        lines = [
            f"{counted(count, kind)} of {question.system.name}. "
            f"Learner {question.learner}, goal {question.goal}."
        ]
        if question.weights is not None or not question.is_pure:
            lines.append(input_line(question))
        if not question.is_pure:
            lines.append("The learner may leave the goal again: success is first reaching it.")
        if self.unheard:
            lines.append(f"Left out for want of input: {counted(self.unheard, 'target')}.")
        if self.targets == "sampled":
            lines.append("The figures and their errors are of these targets, not of the system.")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        """Every figure, and as `input` the file of the weights or the corpus."""
        figures: dict[str, Any] = _plain(self)
        return figures | {"input": self.question.input_name}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        names = (each.name for each in fields(value) if each.compare)
        return {name: _plain(getattr(value, name)) for name in names}
    return list(map(_plain, value)) if isinstance(value, list) else value


def reading(question: Question, targets: Targets | None) -> Question:
    """The question with any file of targets among its inputs, which no output may replace."""
    listing = target_file(question.system, targets)
    return replace(question, inputs=(*question.inputs, str(listing))) if listing else question


def classes_of(
    question: Question, targets: Integers, endings: bool = False
) -> list[tuple[int, EqualChains]]:
    """The classes of `equal_chains` one by one, each after its leader."""
    chains = equal_chains(question, targets, endings)
    order = np.argsort(chains.leaders, kind="stable")
    firsts = np.flatnonzero(np.diff(chains.leaders[order])) + 1
    return [(int(chains.leaders[rows[0]]), chains.take(rows)) for rows in np.split(order, firsts)]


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


def for_each(
    work: Callable[[Question, int, Part], Found],
    question: Question,
    parts: Sequence[tuple[int, Part]],
    jobs: int | None,
    progress: bool,
) -> Iterator[Found | None]:
    """The work on each target and its part, in order, or None if the target has no input."""
    machine.require_memory(least_bytes(question.system), f"a target of {question.system.name}")
    with progress_bar(" chains", len(parts), progress) as bar:
        for found in _results(work, question, parts, machine.cores(jobs)):
            bar.update()
            yield found


def _results(
    work: Callable[[Question, int, Part], Found],
    question: Question,
    parts: Sequence[tuple[int, Part]],
    cores: int,
) -> Iterator[Found | None]:
    memory = least_bytes(question.system)
    workers = min(cores, int(machine.free_memory() // worker_bytes(question, 2 * memory)))
    spent = 0.0
    with using_cores(cores):
        for done, part in enumerate(parts):
            began = time.perf_counter()
            yield _attempt(work, question, *part)
            # The first target loads the kernels, so its time says nothing of the others.
            spent += (time.perf_counter() - began) * (done > 0)
            left = len(parts) - done - 1
            is_long = spent > PARALLEL_SECONDS * max(1 / 8, done / max(left, 1))
            if is_long and min(workers, left) > 1:
                break
        else:
            return
    from joblib import Parallel, delayed

    size = max(1, min(int(BATCH_SECONDS * done / spent), 8 * BATCH_BYTES // memory))
    batches = (parts[first : first + size] for first in range(done + 1, len(parts), size))
    with Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None) as parallel:
        for results in parallel(delayed(_batch)(work, question, each, workers) for each in batches):
            yield from results


def _batch(
    work: Callable[[Question, int, Part], Found],
    question: Question,
    parts: Sequence[tuple[int, Part]],
    workers: int,
) -> list[Found | None]:
    machine.share_memory(workers)
    with using_cores(1):
        return [_attempt(work, question, *part) for part in parts]


def _attempt(
    work: Callable[[Question, int, Part], Found], question: Question, target: int, part: Part
) -> Found | None:
    try:
        return work(question, target, part)
    except NoInputError:
        return None
    except ComputeError as error:
        raise ComputeError(f"target {question.system.space.text(target)}: {error}") from error
