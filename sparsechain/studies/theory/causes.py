"""Why a whole theory fails: the failures of many targets, by kind, by cause and by parameter."""

import numpy as np

from sparsechain.modelling.intervals import chance_interval
from sparsechain.modelling.question import Question
from sparsechain.modelling.summary import FIRST_REACHING
from sparsechain.modelling.traps import KINDS
from sparsechain.runtime.arrays import Floats, Integers, Mask
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.store.rows import Rows
from sparsechain.studies.many_targets import classes_of, for_each
from sparsechain.studies.theory.diagnosis import (
    Cause,
    Diagnosis,
    FailureKind,
    ParameterEffect,
    Span,
    ValueEffect,
    count_uncertified,
)
from sparsechain.studies.theory.failures import (
    KIND_SHIFT,
    ClassFailures,
    Failures,
    failures_of,
)
from sparsechain.studies.theory.phrases import sentence_names

TOP = 10
TAIL = 0.025
MOST_UNMERGED = 2**18


def diagnose(
    question: Question,
    targets: Integers,
    *,
    sampled: bool = False,
    known: Rows | None = None,
    top: int = TOP,
    jobs: int | None = None,
    progress: bool = False,
) -> Diagnosis:
    """The targets are codes in order. Those that a sweep's `known` rows clear need no solve."""
    if top < 1:
        raise InputError(f"top is {top}: give 1 or more")
    system, count = question.system, len(targets)
    success, times = np.full(count, np.nan), np.full(count, np.nan)
    learnable, by_kind = np.zeros(count, np.bool_), np.zeros((len(KINDS), count))
    if known is not None and (rows := known.among(targets).solved):
        places = targets.searchsorted(rows["code"])
        learnable[places] = rows.get("learnable_from_start", rows["learnable"])
        success[learnable], times[places] = 1.0, rows["learning_mean"]
    unsolved: dict[str, str] = {}
    parts: list[Failures] = []
    # With endings, a mirror also keeps which grammars are equivalent to the target.
    classes = classes_of(question, targets[~learnable], endings=question.goal == "exact")
    unmerged = 0
    results = for_each(failures_of, question, classes, jobs, progress)
    for (_, chains), found in zip(classes, results, strict=True):
        if not isinstance(found, ClassFailures):
            unsolved |= {system.space.text(code): str(found) for code in chains.targets.tolist()}
            continue
        places = targets.searchsorted(chains.targets)
        learnable[places], success[places], times[places], by_kind.T[places], failures = found
        parts.append(failures)
        if (unmerged := unmerged + len(failures.keys)) > MOST_UNMERGED:
            parts = [Failures.merged(parts, question)]
            unmerged = -len(parts[0].keys)
    if not (solved := ~np.isnan(success)).any():
        error = ComputeError if count_uncertified(unsolved) else InputError
        raise error(f"no target has figures to explain: {min(unsolved.items())[1]}")
    failures = Failures.merged(parts, question)
    shares = failures.chances / (failures.chances.sum() or 1)
    largest = np.argsort(-shares.round(9), kind="stable")[:top]
    success, times, by_kind = success[solved], times[solved], by_kind[:, solved]
    values = system.space.decode(targets[solved])

    def interval(chances: Floats) -> Span | None:
        return chance_interval(chances, TAIL)[1:] if sampled and len(chances) else None

    def effect(value: str, chosen: Mask) -> ValueEffect:
        own, learned = success[chosen], times[chosen & ~np.isnan(times)]
        mean = float(own.mean()) if len(own) else None
        median = float(np.median(learned)) if len(learned) else None
        return ValueEffect(value, len(own), mean, interval(own), median)

    kinds = [
        FailureKind(
            kind,
            float(own.sum() / by_kind.sum()),
            float(own.mean()),
            interval(own),
            int(np.count_nonzero(own)),
        )
        for kind, own in zip(KINDS, by_kind, strict=True)
        if own.any()
    ]
    return Diagnosis(
        question=question,
        targets=len(success),
        learnable=int(learnable.sum()),
        sampled=sampled,
        solves=len(classes),
        reports="absorption" if question.is_pure else FIRST_REACHING,
        success=float(success.mean()),
        success_interval=interval(success),
        kinds=sorted(kinds, key=lambda each: -each.share),
        cause_count=len(shares),
        causes=[_cause(question, failures, shares, row) for row in largest],
        parameters=[
            ParameterEffect(
                each.name,
                min(1.0, float(shares[failures.keys & bits != 0].sum())),
                [effect(value, column == digit) for digit, value in enumerate(each.values)],
            )
            for each, bits, column in zip(
                system.space.parameters, system.space.fields, values.T, strict=True
            )
        ],
        unsolved=dict(sorted(unsolved.items())),
    )


def _cause(question: Question, failures: Failures, shares: Floats, row: int) -> Cause:
    system, kind = question.system, KINDS[failures.keys[row] >> KIND_SHIFT]
    target, trap = int(failures.targets[row]), int(failures.traps[row])
    heard, parsed = question.heard(target), system.language(trap)
    commonest = np.argsort(-heard.weights, kind="stable")
    missed = commonest[~np.isin(heard.sentences[commonest], parsed)]
    extra = np.setdiff1d(parsed, system.language(target)) if kind == "superset" else parsed[:0]
    bits = failures.keys[row] & (1 << KIND_SHIFT) - 1
    wanted = system.space.spell(target)
    values = {name: v for name, v in system.space.spell(trap).items() if v != wanted[name]}
    return Cause(
        wrong=list(values),
        kind=kind,
        share=float(shares[row]),
        share_with_others=min(1.0, float(shares[failures.keys & bits == bits].sum())),
        target=system.space.text(target),
        trap=system.space.text(trap),
        chance=float(failures.trap_chances[row]),
        values=values,
        unparsed=sentence_names(system, heard.sentences[missed]),
        unparsed_share=float(heard.chances[missed].sum()),
        extra=sorted((system.sentences[number] for number in extra), key=len),
    )
