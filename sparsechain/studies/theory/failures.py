"""Where the learners of many targets end when they fail.

A learner that fails is in a trap for good. Let m(t, g) be the chance that the learner of target t
ends at the trapped grammar g. A cycle's chance is divided among its grammars by the time spent at
each. The failure (t, g) has a **kind**, and the set of parameters in which g is **wrong**. This
module adds up m by the two.

Targets with equal chains (see `sweeps.equal_chains`) share a solve. Each reads it through its own
mirror, since equivalent targets differ in which parameters are wrong.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.inputs import NoInputError
from sparsechain.modelling.question import Question
from sparsechain.modelling.traps import KINDS, trap_kinds
from sparsechain.runtime.arrays import Floats, Integers, Mask
from sparsechain.runtime.errors import ComputeError
from sparsechain.solvers.tally import tally
from sparsechain.store.mirrors import mirrored
from sparsechain.sweeps.equal_chains import EqualChains

KIND_SHIFT = 32


class Failures(NamedTuple):
    """Chances by key, each with an example: a target, its trap and the chance of that trap.

    A key is the kind, shifted by `KIND_SHIFT`, and the bit fields of the wrong parameters.
    """

    keys: Integers
    chances: Floats
    targets: Integers
    traps: Integers
    trap_chances: Floats

    @classmethod
    def merged(cls, parts: list["Failures"], question: Question) -> "Failures":
        """Each key once. Its example is the likeliest, of a named target if there is one."""
        empty = cls(*(np.empty(0, kind) for kind in (int, float, int, int, float)))
        whole = cls(*map(np.concatenate, zip(empty, *parts, strict=True)))
        keys, groups = np.unique(whole.keys, return_inverse=True)
        totals = np.bincount(groups, whole.chances).astype(np.float64)
        rows = np.arange(len(groups))
        # Sorting every row by all four would take longer than the solves.
        ranks = _is_unnamed(question, whole.targets), -whole.trap_chances.round(9)
        for rank in (*ranks, whole.targets, whole.traps):
            least, own = np.full(len(keys), np.inf), rank[rows].astype(np.float64)
            np.minimum.at(least, groups[rows], own)
            rows = rows[own == least[groups[rows]]]
        best = np.empty(len(keys), np.int64)
        best[groups[rows]] = rows
        return cls(keys, totals, whole.targets[best], whole.traps[best], whole.trap_chances[best])


def _is_unnamed(question: Question, targets: Integers) -> Mask:
    return ~np.isin(targets, list(question.system.names.values()))


class ClassFailures(NamedTuple):
    """For the targets of one class. `by_kind` has a row of chances for each."""

    learnable: Mask
    success: Floats
    learning_mean: Floats
    by_kind: Floats
    failures: Failures


class _Trapped(NamedTuple):
    learnable: bool
    success: float
    learning_mean: float
    codes: Integers
    kinds: Integers
    chances: Floats


def failures_of(question: Question, leader: int, chains: EqualChains) -> ClassFailures | str:
    """For the targets that have this leader, or else the reason that they have no figures."""
    space, analysis = question.system.space, Analysis(question, leader)
    from_start = cache(lambda start: _trapped(analysis, None if start < 0 else start))
    starts = np.full(len(chains.targets), -1)
    if question.start is not None:
        starts = mirrored(space, question.start, chains.origins, chains.images)
    # Targets that have one place and one start in the leader's chain fail alike.
    places = mirrored(space, chains.targets, chains.origins, chains.images)
    order = np.lexsort((chains.targets, _is_unnamed(question, chains.targets)))
    _, firsts, groups, counts = np.unique((starts << 32 | places)[order], True, True, True)
    rows, parts = [], []
    for first, count in zip(order[firsts].tolist(), counts.tolist(), strict=True):
        try:
            found = from_start(int(starts[first]))
        except NoInputError as error:
            return error.reason
        except ComputeError as error:
            return str(error)
        target, chances = chains.targets[first], found.chances
        codes = mirrored(space, found.codes, chains.images[first], chains.origins[first])
        keys = found.kinds << KIND_SHIFT | _whole_fields(question, codes ^ target)
        parts.append(Failures(keys, count * chances, np.full(len(keys), target), codes, chances))
        rows.append((*found[:3], np.bincount(found.kinds, chances, len(KINDS))))
    own = groups[order.argsort()]
    learnable, success, times, by_kind = (np.array(each)[own] for each in zip(*rows, strict=True))
    return ClassFailures(learnable, success, times, by_kind, Failures.merged(parts, question))


def _whole_fields(question: Question, bits: Integers) -> Integers:
    """The whole field of each parameter that has one of these bits."""
    for field in question.system.space.fields:
        if field.bit_count() > 1:
            bits = np.where(bits & field, bits | field, bits)
    return bits


def _trapped(analysis: Analysis, start: int | None) -> _Trapped:
    """From this grammar, or else from the question's random start."""
    model, solution = analysis.model, analysis.solution
    classes, starts = solution.classes, analysis.start
    if start is not None:
        starts = np.zeros_like(starts)
        starts[model.states_of(np.array(start))] = 1
    totals = tally(starts > 0, solution.absorption, solution.success)
    learnable = not classes.problem[starts > 0].any()
    ends = np.zeros_like(starts) if learnable else solution.long_run(starts) * classes.trapped
    cycling = np.zeros_like(classes.trapped)
    if (ends * model.chain.outflow).any():
        traps = model.ends(classes.labels, classes.trapped)
        cycling[traps.states] = traps.sizes[traps.classes] > 1
    # With a memory, one grammar may be both a trap of its own and part of a cycle.
    parts = [model.summed(ends * among) for among in (~cycling, cycling)]
    in_cycle, states = np.nonzero(np.array(parts) > 0)
    codes = model.codes[states].astype(np.int64)
    kinds = trap_kinds(analysis, codes, in_cycle > 0, by_language=True)
    chances = np.array(parts)[in_cycle, states]
    return _Trapped(learnable, totals.success_mean, totals.learning_mean, codes, kinds, chances)
