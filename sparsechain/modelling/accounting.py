"""Work out a target's `Account` from its analysis."""

import numpy as np

from sparsechain.modelling.account import Account, Occupancy, Start, TrapGroup, TrapKind
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.summary import ENDINGS
from sparsechain.modelling.traps import CONSISTENT, CYCLE, ILLEGAL, KINDS, LOCAL_MAXIMUM, trap_kinds
from sparsechain.runtime.arrays import Floats, Integers, Mask

SHOWN = 5
# The kinds of trap in an account, in its order and by its names.
LISTED_KINDS = {kind: KINDS[kind] for kind in (LOCAL_MAXIMUM, CYCLE, CONSISTENT, ILLEGAL)}
LISTED_KINDS[CONSISTENT] = "parses all input"


def highest(analysis: Analysis, values: Floats, among: Mask, count: int = SHOWN) -> list[int]:
    """The states with the highest values, highest first. Ties go by grammar."""
    states = np.flatnonzero(among)
    states = states[values[states] >= np.sort(values[states])[-count:].min(initial=np.inf)]
    order = np.lexsort((analysis.model.codes[states], -values[states]))
    return list(states[order[:count]].tolist())


def ending_chances(analysis: Analysis, targets: Integers) -> Floats:
    """A row of the chances of `ENDINGS` for each of these grammars with the target's language."""
    model, goals = analysis.model, analysis.goals
    arrivals = model.summed(analysis.arrivals)
    # Each goal includes the one before, so a state's ending is the number that it is outside.
    ending = np.sum([~model.marked(goal) for goal in (goals.language, goals.superset)], 0)
    chances = np.zeros((len(targets), len(ENDINGS)))
    chances[:, 0] = arrivals[model.states_of(targets)]
    chances[:, 1:] = np.bincount(ending, arrivals, len(ENDINGS) - 1)
    chances[:, 1] -= chances[:, 0]
    return chances.clip(0, 1)


def account_of(analysis: Analysis) -> Account:
    solution, model = analysis.solution, analysis.model
    (endings,) = ending_chances(analysis, np.array([analysis.target]))
    success, times = solution.success.chance, solution.absorption.mean

    def worst(badness: Floats, among: Mask) -> list[Start]:
        states = highest(analysis, badness, among)
        return [Start(int(model.codes[s]), float(success[s]), float(times[s])) for s in states]

    return Account(
        dict(zip(ENDINGS, endings.tolist(), strict=True)),
        _traps_by_kind(analysis),
        worst(-success, solution.classes.problem & ~solution.classes.trapped & model.grammars),
        worst(times, solution.classes.transient & model.grammars),
        *([] if analysis.question.is_pure else _homes(analysis)),
    )


def _homes(analysis: Analysis) -> list[list[Occupancy]]:
    """The grammars with the most time in the long run, and those that parse the most."""
    model, goal = analysis.model, analysis.solution.goal
    shares, parsed = analysis.long_run, analysis.compatibility
    return [
        [
            Occupancy(int(model.codes[s]), bool(goal[s]), float(shares[s]), float(parsed[s]))
            for s in highest(analysis, values, among)
        ]
        for values, among in ((shares, shares > 0), (parsed, model.grammars))
    ]


def _traps_by_kind(analysis: Analysis) -> list[TrapKind]:
    model, classes = analysis.model, analysis.solution.classes
    if not classes.trapped.any():
        return []
    system, traps = analysis.question.system, model.ends(classes.labels, classes.trapped)
    chances, codes = traps.chances(analysis.arrivals), model.codes[traps.firsts]
    kinds = trap_kinds(analysis, codes, traps.sizes > 1, by_language=False)
    legal = kinds != ILLEGAL
    languages = np.zeros_like(codes)
    languages[legal] = system.language_classes(codes[legal]) if legal.any() else 0
    return [
        _group(kind, codes[chosen], languages[chosen], chances[chosen])
        for number, kind in LISTED_KINDS.items()
        if (chosen := kinds == number).any()
    ]


def _group(kind: str, codes: Integers, languages: Integers, chances: Floats) -> TrapKind:
    _, group_of, counts = np.unique(languages, return_inverse=True, return_counts=True)
    totals = np.bincount(group_of, chances)
    likeliest = [
        TrapGroup(int(counts[g]), float(totals[g]), np.sort(codes[group_of == g])[:3].tolist())
        for g in np.argsort(-totals, kind="stable")[:SHOWN]
    ]
    return TrapKind(kind, len(codes), len(counts), float(chances.sum()), likeliest)
