"""Doing the same work for many targets: once for each class of equal chains, on several cores."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NoReturn, TypeVar

import numpy as np
from tqdm import tqdm

from sparsechain.modelling.inputs import NoInputError
from sparsechain.modelling.model import least_bytes
from sparsechain.modelling.question import Question
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.processes import in_processes
from sparsechain.runtime.workspace import using_cores
from sparsechain.sweeps.equal_chains import EqualChains, equal_chains
from sparsechain.sweeps.work import worker_bytes

Part = TypeVar("Part")
Found = TypeVar("Found")
# Work that has less than this left would be done before workers had started.
PARALLEL_SECONDS = 8.0
BATCH_SECONDS = 1.0
BATCH_BYTES = 2**27


def classes_of(
    question: Question, targets: Integers, endings: bool = False
) -> list[tuple[int, EqualChains]]:
    """The classes of `equal_chains` one by one, each after its leader."""
    if not len(targets):
        return []
    chains = equal_chains(question, targets, endings)
    order = np.argsort(chains.leaders, kind="stable")
    firsts = np.flatnonzero(np.diff(chains.leaders[order])) + 1
    return [(int(chains.leaders[rows[0]]), chains.take(rows)) for rows in np.split(order, firsts)]


def progress_bar(unit: str, total: int | None, shown: bool) -> "tqdm[NoReturn]":
    """Nothing is shown of a short job, and a log file gets one update a minute."""
    interval = 0.2 if sys.stderr.isatty() else 60
    return tqdm(
        total=total, unit=unit, disable=not shown, delay=2, leave=False, mininterval=interval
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
    size = max(1, min(int(BATCH_SECONDS * done / spent), 8 * BATCH_BYTES // memory))
    batches = (parts[first : first + size] for first in range(done + 1, len(parts), size))
    calls = (partial(_batch, work, question, each, workers) for each in batches)
    for results in in_processes(workers, calls):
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
