"""Which of a target's values its sentences establish beyond doubt.

A sentence is a **global trigger** for a value when every legal grammar that parses it has that
value. It is a **conditional trigger** when that holds among the grammars that agree with the
target's values that are triggered already. So values are found in rounds: the global ones in the
first, and in each later one those that the earlier rounds' values allow, until none is added. A
value that is never found has **no trigger**. No learner and no frequency plays a part.

A round scans the sentences once for each distinct set of known values, 64 grammars at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.figures import counted, table
from sparsechain.formats.notebook import json_html
from sparsechain.grammars.subcubes import SentencePatterns
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.errors import InputError
from sparsechain.studies.results import figures_of
from sparsechain.studies.theory.phrases import named, sentence_names, settings, some
from sparsechain.survey.kernels import scan_triggers
from sparsechain.sweeps.scope import Targets, choose_targets

MOST_CONDITIONS = 4


@dataclass(frozen=True)
class Condition:
    """Once the values in `after` are known, these `targets` have a trigger. None of them can be
    dropped for the `example`, whose triggers are the `sentences`, the shortest first."""

    after: dict[str, str]
    targets: int
    example: str
    sentences: list[str]


@dataclass(frozen=True)
class ValueTriggers:
    """Counts of the targets that have this value, by the best trigger that each has for it."""

    parameter: str
    value: str
    targets: int
    global_trigger: int
    conditional_trigger: int
    no_trigger: int
    sentences: list[str]  # the global triggers of one target that has some, the shortest first
    conditions: list[Condition]  # a few, and each target is counted under one at most
    untriggered_example: str | None


@dataclass(frozen=True, repr=False)
class Triggers:
    """What `triggers` finds. `str` gives it in words.

    Attributes
    ----------
    target : str or None
        The target's digits, if there is just one.
    targets, fully_triggered : int
        The targets covered, and those that have a trigger for each of their values.
    sampled : bool
        Whether they were drawn at random. The counts are of them alone.
    values : list of ValueTriggers
        For each value that some target has, how many have a `global_trigger`, only a
        `conditional_trigger` and `no_trigger`, with the `conditions` of the second.
    """

    system: System = field(compare=False)
    target: str | None
    targets: int
    fully_triggered: int
    sampled: bool
    values: list[ValueTriggers]

    _repr_html_ = json_html

    def to_json(self) -> dict[str, Any]:
        """Every figure, with the system by its name."""
        return {"system": self.system.name} | figures_of(self)

    def __str__(self) -> str:
        return "\n\n".join(_of_many(self) if self.target is None else _of_one(self, self.target))

    def __repr__(self) -> str:
        return (
            f"<Triggers of {self.system.name}: {self.fully_triggered:,} of "
            f"{counted(self.targets, 'target')} fully triggered>"
        )


def triggers(
    system: SystemLike,
    target: GrammarLike | None = None,
    *,
    targets: Targets | None = None,
    sample: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Triggers:
    """Find which values have a global trigger, which only a conditional one, and which have none.

    A sentence is a global trigger for a value when every grammar that parses it has that value. It
    is a conditional one when that holds once other values have been triggered.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping, optional
        One grammar. By default all are covered.
    targets, sample, seed : optional
        With no `target`, cover these targets, or so many at random, as `sweep` does.
    progress : bool
        Show a progress bar on a terminal.

    Returns
    -------
    Triggers

    Examples
    --------
    >>> [each.global_trigger for each in sc.triggers("gw3", "SVO-V2").values]
    [1, 1, 1]
    """
    if target is not None and any(each is not None for each in (targets, sample, seed)):
        raise InputError("--target names one target: drop it, or --targets, --sample and --seed")
    loaded = load(system)
    codes = choose_targets(loaded, targets if target is None else [target], sample, seed)
    search, space = _Search(loaded, codes, progress), loaded.space
    return Triggers(
        loaded,
        space.text(int(codes[0])) if len(codes) == 1 else None,
        len(codes),
        int(np.count_nonzero(search.known[-1] == sum(space.fields))),
        sample is not None and sample < loaded.grammar_count,
        [
            search.value(index, digit)
            for index, (bits, shift) in enumerate(zip(space.fields, space.shifts, strict=True))
            for digit in np.unique((codes & bits) >> shift).tolist()
        ],
    )


class _Search:
    """`known[r]` has, for each target, the fields that are triggered within r rounds."""

    def __init__(self, system: System, codes: Integers, progress: bool) -> None:
        self.system, self.codes, self.fields = system, codes, np.array(system.space.fields)
        self.patterns = system.patterns
        if len(codes) == 1:
            self.patterns = self._patterns_of(system.language(int(codes[0])))
        self.known = [np.zeros_like(codes)]
        places = np.arange(len(codes))
        while len(places):
            before, after = self.known[-1], self.known[-1].copy()
            keys = before[places] << 32 | codes[places] & before[places]
            order = np.argsort(keys, kind="stable")
            groups = np.split(places[order], np.flatnonzero(np.diff(keys[order])) + 1)
            title, hidden = f"round {len(self.known)}", None if progress else True
            for group in tqdm(groups, title, leave=False, disable=hidden, delay=2):
                after[group] |= self._scan(self.patterns, before[group[0]], codes[group])[0]
            self.known.append(after)
            places = np.flatnonzero((after != before) & (after != self.fields.sum()))

    def _patterns_of(self, sentences: Integers) -> SentencePatterns:
        """With no rows for the other sentences."""
        starts, masks, values = self.system.patterns
        sizes = np.zeros(len(starts) - 1, np.int64)
        sizes[sentences] = np.diff(starts)[sentences]
        rows = np.repeat(sizes > 0, np.diff(starts))
        return np.concatenate([[0], sizes.cumsum()]), masks[rows], values[rows]

    def _scan(
        self, patterns: SentencePatterns, mask: int, codes: Integers
    ) -> tuple[Integers, Integers]:
        """Given the first code's values in the fields of the mask."""
        given = int(mask), int(codes[0] & mask)
        return scan_triggers(patterns, self.system.legal, given, self.fields, codes)

    def _example(self, places: Integers) -> int:
        """A named target if there is one."""
        return int(places[np.isin(self.codes[places], list(self.system.names.values())).argmax()])

    def _needs(self, place: int, bits: int) -> tuple[int, list[str]]:
        """Known fields that give the target a trigger, with none to spare, and those triggers."""
        code = self.codes[place : place + 1]
        patterns = self._patterns_of(self.system.language(int(code[0])))

        def sentences(mask: int) -> Integers:
            return np.flatnonzero(self._scan(patterns, mask, code)[1] & bits)

        mask = int(max(known[place] for known in self.known if not known[place] & bits))
        own = [each for each in self.fields.tolist() if each & mask]
        mask = next((each for each in own if len(sentences(each))), mask)
        for each in own:
            if mask != each and len(sentences(mask & ~each)):
                mask &= ~each
        return mask, sorted(sentence_names(self.system, sentences(mask)), key=len)

    def _conditions(self, places: Integers, bits: int) -> Iterator[Condition]:
        space, codes = self.system.space, self.codes
        earlier = np.max([np.where(known & bits, 0, known) for known in self.known], axis=0)
        for _ in range(MOST_CONDITIONS):
            if not len(places):
                return
            code = int(codes[example := self._example(places)])
            mask, sentences = self._needs(example, bits)
            alike = places[(earlier[places] & mask == mask) & ((codes[places] ^ code) & mask == 0)]
            met = alike[self._scan(self.patterns, mask, codes[alike])[0] & bits != 0]
            spelled = zip(space.spell(code).items(), space.fields, strict=True)
            after = dict(pair for pair, each in spelled if each & mask)
            yield Condition(after, len(met), space.text(code), sentences)
            places = np.setdiff1d(places, met, assume_unique=True)

    def value(self, index: int, digit: int) -> ValueTriggers:
        space = self.system.space
        bits, value = space.pattern({index: digit})
        (places,) = np.nonzero(self.codes & bits == value)
        first, ever = (self.known[r][places] & bits != 0 for r in (1, -1))
        later, never = places[ever & ~first], places[~ever]
        return ValueTriggers(
            space.parameters[index].name,
            space.parameters[index].values[digit],
            len(places),
            int(first.sum()),
            len(later),
            len(never),
            self._needs(self._example(places[first]), bits)[1] if first.any() else [],
            sorted(self._conditions(later, bits), key=lambda each: -each.targets),
            space.text(int(self.codes[self._example(never)])) if len(never) else None,
        )


def _of_one(found: Triggers, target: str) -> Iterator[str]:
    triggered = sum(not each.no_trigger for each in found.values)
    yield (
        f"Target {named(found.system, target)} of {found.system.name} has a trigger for "
        f"{triggered} of its {counted(len(found.values), 'value')}."
    )
    rows = []
    for each in found.values:
        kind, sentences = "global" if each.global_trigger else "none", each.sentences
        for condition in each.conditions:
            kind, sentences = f"after {settings(condition.after)}", condition.sentences
        rows.append([f"{each.parameter}={each.value}", kind, some(sentences, 2)])
    yield table(rows, ("value", "trigger", "sentences"))


def _of_many(found: Triggers) -> Iterator[str]:
    kind = "sampled target" if found.sampled else "target"
    yield (
        f"Of {counted(found.targets, kind)} of {found.system.name}, {found.fully_triggered:,} "
        f"{'has' if found.fully_triggered == 1 else 'have'} a trigger for every value."
    )
    counts, conditions = [], []
    for each in found.values:
        name, example = f"{each.parameter}={each.value}", each.untriggered_example
        figures = each.targets, each.global_trigger, each.conditional_trigger, each.no_trigger
        shown = "" if example is None else named(found.system, example)
        counts.append([name, *(f"{figure:,}" for figure in figures), shown])
        conditions += [
            [name, f"{one.targets:,}", settings(one.after), one.sentences[0]]
            for one in each.conditions
        ]
        if rest := each.conditional_trigger - sum(one.targets for one in each.conditions):
            conditions.append([name, f"{rest:,}", "(other values)", ""])
    yield table(counts, ("value", "targets", "global", "conditional", "none", "such as"))
    if conditions:
        titles = "value", "targets", "after", "such as"
        yield f"Conditional triggers\n{table(conditions, titles)}"
