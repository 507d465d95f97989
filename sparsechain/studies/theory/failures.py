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
        named = list(question.system.names.values())
        unnamed, likelihood = ~np.isin(whole.targets, named), whole.trap_chances.round(9)
        order = np.lexsort((whole.traps, whole.targets, -likelihood, unnamed, whole.keys))
        keys, firsts = np.unique(whole.keys[order], return_index=True)
        totals = np.bincount(keys.searchsorted(whole.keys), whole.chances).astype(np.float64)
        best = order[firsts]
        return cls(keys, totals, whole.targets[best], whole.traps[best], whole.trap_chances[best])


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
    from_start = cache(lambda start: _trapped(analysis, start))
    rows, parts = [], []
    for target, origin, image in np.transpose([chains.targets, chains.origins, chains.images]):
        start = question.start
        try:
            found = from_start(
                start if start is None else int(mirrored(space, start, origin, image))
            )
        except NoInputError as error:
            return error.reason
        except ComputeError as error:
            return str(error)
        codes, chances = mirrored(space, found.codes, image, origin), found.chances
        keys = found.kinds << KIND_SHIFT | _whole_fields(question, codes ^ target)
        parts.append(Failures(keys, chances, np.full(len(keys), target), codes, chances))
        rows.append((*found[:3], np.bincount(found.kinds, chances, len(KINDS))))
    learnable, success, times, by_kind = map(np.array, zip(*rows, strict=True))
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
