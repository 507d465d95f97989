"""Why the targets of a stored sweep fail."""

from contextlib import suppress

import numpy as np

from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.store.records import Record
from sparsechain.store.runs import Runs
from sparsechain.studies.theory.causes import TOP, diagnose
from sparsechain.studies.theory.diagnosis import Diagnosis
from sparsechain.sweeps.scope import scrambled

# A brief diagnosis covers this many pairs of a target and a grammar, and some targets at the least.
BRIEF_PAIRS, FEWEST_TARGETS = 2**24, 16


def explain_runs(
    runs: Runs, *, top: int = TOP, jobs: int | None = None, progress: bool = True
) -> list[Diagnosis]:
    """Say why the targets of stored sweeps fail, as `explain` does with no target.

    A store does not keep traps, so the targets that can fail are solved again, from the system,
    input and rule that were kept with each run.

    Parameters
    ----------
    runs : Runs
        From `sweep` or `open_runs`.
    top, jobs, progress
        See `explain`.

    Returns
    -------
    list of Diagnosis
        One for each run.

    Examples
    --------
    >>> sc.explain_runs(sc.sweep("gw3", jobs=1))
    [<Diagnosis of 8 targets of gw3, learner tla: success 0.875212>]
    """
    if not runs.records:
        raise InputError("there is no sweep to explain: run one first")
    return [_of(each, len(each.plan.targets), top, jobs, progress) for each in runs.records]


def brief_diagnosis(record: Record, jobs: int | None = None) -> Diagnosis | None:
    """For a report: of a sample if the run is large, and None if none can be had in seconds."""
    if record.plan.is_certified and (solved := record.rows.solved):
        most = BRIEF_PAIRS // int(solved["grammars"][0])
        if most >= min(FEWEST_TARGETS, len(record.plan.targets)):
            with suppress(InputError, ComputeError):
                return _of(record, most, TOP, jobs, False)
    return None


def _of(record: Record, most: int, top: int, jobs: int | None, progress: bool) -> Diagnosis:
    plan = record.plan
    if not plan.is_certified:
        raise InputError(
            f"run {record.name} is of a learner with weights, which has no traps to explain: "
            "pick another with --run"
        )
    question, targets = record.question(), plan.targets
    count = question.system.grammar_count
    is_random = len(targets) in (count, len(plan.sample))
    targets = np.sort(targets[np.argsort(scrambled(targets, "brief"))[:most]])
    sampled = is_random and len(targets) < count
    return diagnose(
        question, targets, sampled=sampled, known=record.rows, top=top, jobs=jobs, progress=progress
    )
