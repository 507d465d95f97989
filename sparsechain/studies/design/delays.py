"""The search for the best parameters to delay.

To delay a set D for m sentences is the schedule "all but D for m sentences, then all". The best
set has the highest mean success over the targets. Of sets that cannot be told apart, the smallest
is taken. Where there are too many to try, the search begins with no delay, and moves to the best
set that has one parameter more or fewer, for as long as that is better.

The search needs only each set's mean success, which `rescaling` finds for most learners. Times
and single targets are worked out for the best set alone.
"""

import math
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TypeAlias, Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.figures import accuracy, counted, table
from sparsechain.modelling.question import Options, Question, SystemLike, ask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.studies.design.coverage import SystemStudy
from sparsechain.studies.design.maturing import ERROR, PROVED, SUCCESS, MaturationSweep, Trials
from sparsechain.studies.design.rescaling import RescaledTrials
from sparsechain.studies.many_targets import progress_bar
from sparsechain.studies.schedules import Stage, schedule_of, sentence_limit
from sparsechain.sweeps.scope import Targets

SHOWN_SETS = 8
SENTENCES = 1000
FEW_SETS, MOST_SETS = 64, 2**16  # that are all tried unasked, and at all
Held: TypeAlias = tuple[int, ...]  # the delayed parameters, by index


@dataclass(frozen=True)
class Delay:
    """Delayed parameters, the mean success with them, and the most that it is off by."""

    parameters: list[str]
    success_mean: float
    error: float


@dataclass(frozen=True)
class BestDelay(SystemStudy):
    """The best set of parameters to delay.

    Attributes
    ----------
    best : Delay
        It has no parameters if no delay was found to help.
    sentences : int
        The length of the delay.
    most : int
        The most parameters that a set could have.
    exhaustive : bool
        Whether every such set was tried. If not, no set one parameter away is better.
    tried : list of Delay
        Every set that was tried, by falling success.
    sweep : MaturationSweep
        What the best set does to each target.
    """

    best: Delay
    sentences: int
    most: int
    exhaustive: bool
    tried: list[Delay] = field(repr=False)
    sweep: MaturationSweep = field(repr=False)

    def __str__(self) -> str:
        length = counted(self.sentences, "sentence")
        verdict = f"No delay of {length} was found to raise the mean success."
        if self.best.parameters:
            verdict = (
                f"The best set found to delay for {length}: {', '.join(self.best.parameters)}."
            )
        sets = f"{counted(len(self.tried), 'set')} of at most {counted(self.most, 'parameter')}"
        search = (
            f"The search was exhaustive: it tried all {sets}."
            if self.exhaustive
            else f"The search was not exhaustive: it tried {sets}.\n"
            "Adding or dropping one parameter does not help, but another set may be better."
        )
        rows = [
            [f"{each.success_mean:.6f}", ", ".join(each.parameters) or "none"]
            for each in self.tried[:SHOWN_SETS]
        ]
        parts = [self.heading, f"{verdict}\n{search}", table(rows, ("mean success", "delayed"))]
        errors = accuracy(self.sweep.error, self.sweep.proved)
        return "\n\n".join([*parts, self.sweep.effects if self.best.parameters else errors])


@checked_keywords
def best_delay(
    system: SystemLike,
    targets: Targets | None = None,
    *,
    sentences: int | str = SENTENCES,
    most: int | None = None,
    exhaustive: bool = False,
    sample: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> BestDelay:
    """Search for the parameters whose delay gives the highest mean success over the targets.

    Parameters
    ----------
    system : str, path, DataFrame or System
    targets, sample, seed, jobs, progress
        See `sweep`. By default every legal grammar is a target.
    sentences : int
        How long the parameters keep their first values.
    most : int, optional
        The most parameters to delay. One is always left free.
    exhaustive : bool
        Try every set, even if there are more than 64.
    **options
        See `ask`. `start` is the default grammar, and `confidence` is refused.

    Returns
    -------
    BestDelay

    Examples
    --------
    >>> found = sc.best_delay("gw3", start="**0")
    >>> found.best.parameters, found.exhaustive
    (['v2'], True)
    """
    question = ask(load(system, jobs=jobs), **options)
    return best_delay_of(
        question, targets, sentences, most, exhaustive, sample, seed, jobs, progress
    )


def best_delay_of(
    question: Question,
    targets: Targets | None,
    sentences: int | str,
    most: int | None,
    exhaustive: bool,
    sample: int | None,
    seed: int | None,
    jobs: int | None,
    progress: bool = True,
) -> BestDelay:
    names = [each.name for each in question.system.space.parameters]
    if not (length := sentence_limit(sentences)):
        raise InputError(f"a delay cannot last {sentences} sentences: give 1 or more, as in 1000")
    if most is not None and most < 1:
        raise InputError(f"most is {most}: give 1 or more")
    most = min(most or len(names), len(names) - 1)
    count = sum(math.comb(len(names), size) for size in range(most + 1))
    if exhaustive and count > MOST_SETS:
        raise InputError(f"{count:,} sets are over the limit of {MOST_SETS:,}: lower --most")
    trials = Trials(question, targets, sample, seed, jobs, progress)
    search = _Search(trials, length, most)
    best = search.best(exhaustive or count <= FEW_SETS)
    figures = trials.run([search.schedule(held) for held in dict.fromkeys([(), best])])
    sweep = trials.sweep(search.schedule(best), figures[0], figures[-1])
    error = max(sweep.error, *(each.error for each in search.tried.values()))
    return BestDelay(
        question,
        sweep.targets,
        sweep.target_count,
        sweep.unheard,
        best=search.tried[best],
        sentences=length,
        most=most,
        exhaustive=len(search.tried) == count,
        tried=sorted(search.tried.values(), key=lambda each: -round(each.success_mean, 6)),
        sweep=replace(sweep, error=error, proved=sweep.proved and search.proved),
    )


class _Search:
    """Among the sets of at most `most` parameters. `proved` covers the errors of all `tried`."""

    def __init__(self, trials: Trials, sentences: int, most: int) -> None:
        self._trials, self._rescaled = trials, RescaledTrials(trials, sentences)
        self._sentences, self._most = sentences, most
        self._names = [each.name for each in trials.question.system.space.parameters]
        self.tried: dict[Held, Delay] = {}
        self.proved = True

    def schedule(self, held: Held) -> list[Stage]:
        free = [name for index, name in enumerate(self._names) if index not in held]
        return schedule_of(self._trials.question, [(free, self._sentences)] if held else [])

    def best(self, exhaustive: bool) -> Held:
        every, sizes = range(len(self._names)), range(self._most + 1)
        waiting = [(), *self._around(())]
        if exhaustive:
            waiting = [held for size in sizes for held in combinations(every, size)]
        total = len(waiting) if exhaustive else None
        with progress_bar(" sets", total, self._trials.progress) as bar:
            while waiting:
                # A few sets at a time, so that memory does not grow with their number.
                batch, waiting = waiting[:FEW_SETS], waiting[FEW_SETS:]
                self._try(batch)
                bar.update(len(batch))
                waiting = waiting or self._around(self._leading())
        return self._leading()

    def _around(self, held: Held) -> list[Held]:
        """The untried sets that have one parameter more or fewer."""
        near = (tuple(sorted({*held} ^ {index})) for index in range(len(self._names)))
        return [each for each in near if len(each) <= self._most and each not in self.tried]

    def _leading(self) -> Held:
        """The smallest of the tried sets that may have the highest success."""
        least = max(each.success_mean - each.error for each in self.tried.values())
        tied = (held for held, d in self.tried.items() if d.success_mean + d.error >= least)
        return min(tied, key=len)

    def _try(self, sets: list[Held]) -> None:
        schedules = list(map(self.schedule, sets))
        if (means := self._rescaled.means([each[0].rule for each in schedules])) is None:
            means = np.nanmean(self._trials.run(schedules)[:, [SUCCESS, ERROR, PROVED]], axis=2)
        for held, (success, error, proved) in zip(sets, means.tolist(), strict=True):
            self.tried[held] = Delay([self._names[index] for index in held], success, error)
            self.proved &= proved == 1
