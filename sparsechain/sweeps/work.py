"""What a worker does: solve a few targets of a question that it was sent once."""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sparsechain.formats.text import visible
from sparsechain.modelling.accounting import ending_chances
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.inputs import NoInputError, NoNoiseError
from sparsechain.modelling.model import bytes_needed
from sparsechain.modelling.question import Question
from sparsechain.modelling.summary import ENDING_COLUMNS
from sparsechain.modelling.weighted.question import WeightQuestion
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.store.rows import Rows, Table, table_of

# A worker hands back what it has after this long, however many targets it was given.
LONGEST_SECONDS = 2.0
# Python, the libraries and the compiled kernels.
PROCESS_BYTES = 250e6
# Each start's figures are five doubles, and two more if the input can draw it out of the goal.
PURE_FIGURE_BYTES, IMPURE_FIGURE_BYTES, STATES_FILE_BYTES = 40, 56, 8192


class Member(NamedTuple):
    """A target, with the codes that it and any fixed start have in its leader's chain."""

    target: int
    place: int
    start: int | None


@dataclass(frozen=True)
class Task:
    """`others` has, for a leader, the other targets that want a row from its solve."""

    digest: str
    leaders: list[int]
    keep_states: bool = False
    others: dict[int, list[Member]] = field(default_factory=dict)
    endings: bool = False


@dataclass
class TaskResult:
    """For the first `finished` leaders of a task. `memory` is what a solve of them needed."""

    rows: Rows = field(default_factory=Rows)
    finished: int = 0
    seconds: float = 0.0
    memory: float = 0.0
    states: dict[int, Table] = field(default_factory=dict)


def unsolved(question: Question, task: Task, leader: int, reason: str) -> list[dict[str, Any]]:
    """The rows of a leader that has no figures."""
    failed = reason not in (NoInputError.reason, NoNoiseError.reason)
    text, reason = question.system.space.text, visible(" ".join(reason.split()))
    return [
        {"code": code, "target": text(code), "failed": failed, "reason": reason}
        for code in (leader, *(member.target for member in task.others.get(leader, ())))
    ]


def _reason(error: Exception) -> str:
    if isinstance(error, NoInputError):
        return error.reason
    expected = isinstance(error, InputError | ComputeError)
    return str(error) if expected else f"{type(error).__name__}: {error}"


def _rows_from(analysis: Analysis, members: list[Member], endings: bool) -> list[dict[str, Any]]:
    """The rows of members that share a start, which is labelled as the question's."""
    moved = analysis
    if members[0].start != analysis.question.start:
        moved = Analysis(replace(analysis.question, start=members[0].start), analysis.target)
        for name in ("heard", "goals", "model", "solution"):
            vars(moved)[name] = getattr(analysis, name)
    row = replace(moved.summary, start=analysis.question.start_text).row()
    rows = [{"code": member.target, **row} for member in members]
    if endings:
        chances = ending_chances(moved, np.array([member.place for member in members]))
        for row, own in zip(rows, chances.tolist(), strict=True):
            row.update(zip(ENDING_COLUMNS, own, strict=True))
    return rows


def _rows_of(
    question: Question, task: Task, leader: int, result: TaskResult
) -> list[dict[str, Any]]:
    """The result gains the memory that they took, and the starts that are to be kept."""
    if isinstance(question, WeightQuestion):
        from sparsechain.modelling.weighted.analysis import WeightAnalysis

        weighted = WeightAnalysis(question, leader, shows_progress=False)
        rows = [{"code": leader, **weighted.row()}]
        result.memory = result.memory or weighted.bytes_needed
        return rows
    analysis, chains = Analysis(question, leader), 1 if question.is_pure else 2
    by_start = {question.start: [Member(leader, leader, question.start)]}
    for member in task.others.get(leader, ()):
        by_start.setdefault(member.start, []).append(member)
    rows = [row for each in by_start.values() for row in _rows_from(analysis, each, task.endings)]
    result.memory = result.memory or chains * bytes_needed(analysis.model.parses, question.traced)
    if task.keep_states:
        result.states[leader] = analysis.states
    return rows


def perform(task: Task, question: Question) -> TaskResult:
    """No target's failure stops the others, and an interruption keeps what is finished."""
    solved, others, result, began = [], [], TaskResult(), time.perf_counter()
    with suppress(KeyboardInterrupt):
        for leader in task.leaders:
            try:
                solved += _rows_of(question, task, leader, result)
            except Exception as error:
                others += unsolved(question, task, leader, _reason(error))
            result.finished += 1
            if time.perf_counter() - began > LONGEST_SECONDS:
                break
    result.rows = Rows(table_of(solved), table_of(others))
    result.seconds = time.perf_counter() - began
    return result


def worker_bytes(question: Question, memory: float) -> float:
    """What to allow a process whose sampled targets needed `memory`. Others may need more."""
    system = question.system
    return PROCESS_BYTES + system.masks.nbytes + system.values.nbytes + 1.5 * memory


def states_bytes(question: Question) -> int:
    """The disk space that the starts of one solve take."""
    figures = PURE_FIGURE_BYTES if question.is_pure else IMPURE_FIGURE_BYTES
    return STATES_FILE_BYTES + figures * question.system.grammar_count
