"""Reading an explanation off a solved chain."""

from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Unpack, overload

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.notebook import json_html
from sparsechain.grammars.targets import GrammarLike
from sparsechain.learners.rule import DRAWN, Draw
from sparsechain.learners.steps import Jumps, Steps
from sparsechain.modelling.accounting import highest
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import Options, SystemLike, ask
from sparsechain.modelling.summary import FIRST_REACHING
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.solvers.chains.jump import JumpChain
from sparsechain.solvers.residuals import Bounded
from sparsechain.studies.explanation.derivatives import derivatives
from sparsechain.studies.explanation.findings import (
    Effect,
    End,
    Findings,
    Neighbour,
    Path,
    Stay,
    Step,
    Trap,
)
from sparsechain.studies.explanation.paths import Paths
from sparsechain.studies.explanation.words import in_words
from sparsechain.studies.theory.causes import TOP, diagnose
from sparsechain.studies.theory.diagnosis import Diagnosis
from sparsechain.studies.theory.phrases import sentence_names
from sparsechain.sweeps.scope import Targets, choose_targets

VISITS_TOLERANCE = 1e-11  # of the adjoint solve, whose error a derivative magnifies


class Explanation(Findings):
    """What `explain` found. `str` gives it in words, and `to_json` its fields."""

    _repr_html_ = json_html

    def __str__(self) -> str:
        return in_words(self)

    def __repr__(self) -> str:
        return (
            f"<Explanation of target {self.target}, learner {self.question.learner}: "
            f"success {self.success:.6g}, traps {self.trap_count:,}>"
        )


@overload
def explain(
    system: SystemLike,
    target: GrammarLike,
    *,
    top: int = ...,
    jobs: int | None = ...,
    **options: Unpack[Options],
) -> Explanation: ...


@overload
def explain(
    system: SystemLike,
    target: None = ...,
    *,
    targets: Targets | None = ...,
    sample: int | None = ...,
    seed: int | None = ...,
    top: int = ...,
    jobs: int | None = ...,
    progress: bool = ...,
    **options: Unpack[Options],
) -> Diagnosis: ...


@checked_keywords
def explain(
    system: SystemLike,
    target: GrammarLike | None = None,
    *,
    targets: Targets | None = None,
    sample: int | None = None,
    seed: int | None = None,
    top: int = TOP,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Explanation | Diagnosis:
    """Say why the learner ends where it does, for one target or for a whole system.

    For a target: its traps, paths, waits and sentences. With none: the kinds of failure over all
    targets, the sets of wrong parameters behind them, and each parameter's effect.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping, optional
        A grammar's digits, its name, its number or its parameters' values.
    targets, sample, seed : optional
        With no `target`, cover these targets, or so many at random, as `sweep` does.
    top : int
        The most ends, traps, states or causes to list.
    jobs : int, optional
        The most cores to use.
    progress : bool
        With no `target`, show a progress bar on standard error.
    **options
        See `ask`. With no single start, the paths are for the hardest one.

    Returns
    -------
    Explanation, or with no target Diagnosis

    Examples
    --------
    >>> [trap.grammar for trap in sc.explain("gw3", "SVO-V2").traps]
    ['111']
    >>> [kind.kind for kind in sc.explain("gw3").kinds]
    ['local maximum']
    """
    question = ask(load(system, jobs=jobs), **options)
    if target is None:
        chosen = choose_targets(question.system, targets, sample, seed)
        sampled = sample is not None and sample < question.system.grammar_count
        return diagnose(question, chosen, sampled=sampled, top=top, jobs=jobs, progress=progress)
    if any(each is not None for each in (targets, sample, seed)):
        raise InputError("--target explains one target: drop it, or --targets, --sample and --seed")
    with analysing(question, target, jobs) as analysis:
        return explanation_of(analysis, top)


def explanation_of(analysis: Analysis, top: int = TOP) -> Explanation:
    if top < 1:
        raise InputError(f"top is {top}: give 1 or more")
    question, solution, start = analysis.question, analysis.solution, analysis.start
    classes, reader = solution.classes, _Reader(analysis)
    success, times = solution.success.chance, solution.absorption.mean
    model, visits, mean = analysis.model, _visits(analysis), float(start @ times)
    ends = model.ends(classes.labels, model.legal & ~classes.transient)
    chances, sizes = np.zeros(len(start)), np.zeros(len(start), np.int32)
    chances[ends.firsts] = ends.chances(solution.arrivals(start, visits.values))
    sizes[ends.firsts] = ends.sizes
    trapped = (sizes > 0) & classes.trapped & model.marked(question.system.legal)
    effects = derivatives(analysis, visits, [times, success] if classes.trapped.any() else [times])
    columns = [analysis.heard.chances]
    for by_figure in effects:
        columns += [by_figure[-1] * classes.trapped.any(), by_figure[0]]
    rows, stays = (np.column_stack(columns) + 0.0).tolist(), model.summed(visits.values)
    return Explanation(
        question=question,
        target=question.system.space.text(analysis.target),
        start=question.start_text,
        reports="absorption" if question.is_pure else FIRST_REACHING,
        success=min(1.0, float(start @ success)) if classes.trapped.any() else 1.0,
        absorption_mean=mean,
        end_count=int(np.count_nonzero(chances > 0)),
        ends=[
            End(reader.text(s), int(sizes[s]), bool(solution.goal[s]), float(chances[s]))
            for s in highest(analysis, chances, chances > 0, top)
        ],
        trap_count=int(np.count_nonzero(trapped)),
        traps=[
            reader.trap(s, int(sizes[s]), float(chances[s]))
            for s in highest(analysis, chances, trapped, top)
        ],
        paths=reader.paths(),
        stays=[
            Stay(reader.text(s), float(stays[s]), float(stays[s] / mean))
            for s in highest(analysis, stays, stays > 0, top)
        ],
        sentences=[Effect(name, *row) for name, row in zip(reader.names, rows, strict=True)],
        top=top,
    )


def _visits(analysis: Analysis) -> Bounded:
    with suppress(ComputeError):
        return analysis.solution.visits(analysis.start, VISITS_TOLERANCE)
    return analysis.solution.visits(analysis.start)


class _Reader:
    """Says what single states of an analysis are."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._system = analysis, analysis.question.system
        self._model, self._classes = analysis.model, analysis.solution.classes
        self._chances: Floats = analysis.heard.chances
        self._commonest = np.argsort(-self._chances, kind="stable")
        self.names = sentence_names(self._system, analysis.heard.sentences)

    def text(self, state: int) -> str:
        return self._system.space.text(int(self._model.codes[state]))

    def _parsed(self, code: int) -> Mask:
        parses = self._model.parses
        parsed: Mask = parses.rows(parses.positions_of(np.array([code ^ parses.origin])))[0]
        return parsed

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self._model.parses)

    def _triggers(self, old: int, new: int) -> Mask:
        """The sentences on which the old state's grammar can give way to the new state."""
        model, parses = self._model, self._model.parses
        codes, branches = model.codes[[old, new]], model.rule.branches
        if isinstance(model.chain, JumpChain):
            blind = branches[0].draw == Draw.OTHER and not branches[0].drawn_parses
            return ~self._parsed(codes[0]) & (self._parsed(codes[1]) | blind)
        source, end = np.searchsorted(parses.states, codes ^ parses.origin)
        live, found = (
            model.legal[old % model.width :: model.width],
            np.zeros_like(self._chances, bool),
        )
        leading = (
            each
            for each in branches
            if each.flip in (DRAWN, codes[0] ^ codes[1])
            and live[each.memory]
            and each.next_memory == new // model.width
        )
        for steps in self._steps.of(leading, np.array([source])):
            if isinstance(steps, Jumps):
                found |= steps.holds[0] & steps.accepts[end]
            else:
                found[steps.sentences[steps.ends == end]] = True
        return found

    def _listed(self, chosen: Mask) -> list[str]:
        return [self.names[j] for j in self._commonest[chosen[self._commonest]].tolist()]

    def _changes(self, old: int, new: int) -> dict[str, str]:
        before, after = map(self._system.space.spell, (old, new))
        return {name: value for name, value in after.items() if value != before[name]}

    def trap(self, state: int, size: int, chance: float) -> Trap:
        system, labels, model = self._system, self._classes.labels, self._model
        missed = ~self._parsed(code := int(model.codes[state]))
        neighbours = []
        for other in (code ^ np.sort(system.space.flips)[::-1]).tolist():
            if (system.space.decode(other) >= system.space.radices).any():
                continue
            if not system.is_legal(other):
                reason = "illegal"
            elif not missed.any():
                reason = "nothing_missed"
            elif labels[state] in labels[model.states_of(np.array(other)) :: model.width]:
                reason = "same_trap"
            elif (missed & self._parsed(other)).any():
                reason = "not_taken"
            else:
                reason = "parses_no_missed_sentence"
            (change,) = self._changes(code, other).items()
            neighbours.append(Neighbour(system.space.text(other), *change, reason))
        return Trap(
            self.text(state),
            size,
            chance,
            self._changes(self._analysis.target, code),
            self._listed(missed),
            float(self._chances[missed].sum()),
            neighbours,
        )

    def paths(self) -> list[Path]:
        analysis, classes = self._analysis, self._classes
        solution, codes, starts = analysis.solution, self._model.codes, analysis.start > 0
        if analysis.question.start is not None:
            start = int(analysis.start.argmax())
        elif (doubtful := starts & classes.problem & ~classes.hopeless).any():
            (start,) = highest(analysis, -solution.success.chance, doubtful, 1)
        elif (moving := starts & classes.transient).any():
            among = sure if (sure := moving & ~classes.hopeless).any() else moving
            (start,) = highest(analysis, solution.absorption.mean, among, 1)
        else:
            return []

        def step(old: int, new: int, chance: float) -> Step:
            changed = self._changes(int(codes[old]), int(codes[new]))
            triggers = self._listed(self._triggers(old, new))
            return Step(self.text(new), changed, chance, search.wait(old), triggers)

        search, found = Paths(analysis, start), []
        for in_goal, possible in (
            (True, not classes.hopeless[start]),
            (False, classes.problem[start]),
        ):
            if possible:
                states, chances = search.to(solution.goal if in_goal else classes.trapped)
                steps = [step(*move, c) for move, c in zip(pairwise(states), chances, strict=True)]
                found.append(Path(self.text(start), in_goal, float(np.prod(chances)), steps))
        return sorted(found, key=lambda path: -path.chance)
