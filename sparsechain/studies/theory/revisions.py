"""Which targets a revised theory gains and loses."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.figures import counted, percent, table
from sparsechain.formats.notebook import json_html
from sparsechain.grammars import subcubes
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import short_label
from sparsechain.modelling.narrative import FIRST_REACHING_NOTE
from sparsechain.modelling.question import Options, ask
from sparsechain.modelling.summary import FIRST_REACHING
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.store.overview import learnable_targets
from sparsechain.sweeps.running import sweep
from sparsechain.sweeps.scope import Targets, choose_targets

# A smaller change in a chance could be the two solves' error.
LEAST_CHANGE = 1e-6


@dataclass(frozen=True)
class TargetChange:
    """`target` and `revised` are the digits in each system. `name` is a name, or the first."""

    name: str
    target: str
    revised: str
    success_before: float
    success_after: float


@dataclass(frozen=True, repr=False)
class Revision:
    """What `compare_learning` finds. `str` gives it in words.

    Attributes
    ----------
    first, second, learner, goal : str
    reports : str
        "absorption", or "first_reaching" where the learner can leave the goal again.
    matched_by : str
        "digits", "values" or "name or language".
    targets, left_out : int
        The first system's targets that have figures in both, and those that do not.
    sampled : bool
        Whether they were drawn at random. The figures are of them alone.
    learnable_before, learnable_after : int
    success_before, success_after : float
        Means over those targets.
    gained, lost : list of TargetChange
        The targets that became learnable, and that ceased to be, the largest change first.
    improved, worsened : list of TargetChange
        The others whose success rose, and fell.
    examples : int
        How many of each the text shows.
    """

    first: str
    second: str
    learner: str
    goal: str
    reports: str
    matched_by: str
    targets: int
    left_out: int
    sampled: bool
    learnable_before: int
    learnable_after: int
    success_before: float
    success_after: float
    gained: list[TargetChange]
    lost: list[TargetChange]
    improved: list[TargetChange]
    worsened: list[TargetChange]
    examples: int

    _repr_html_ = json_html

    def to_json(self) -> dict[str, Any]:
        """Every figure."""
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(_lines(self))

    def __repr__(self) -> str:
        change = f"gains {len(self.gained):,} and loses {len(self.lost):,}"
        return f"<Revision of {self.first} to {self.second}: {change}>"


@checked_keywords
def compare_learning(
    first: SystemLike,
    second: SystemLike,
    targets: Targets | None = None,
    *,
    sample: int | None = None,
    seed: int | None = None,
    examples: int = 5,
    store: PathLike | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Revision:
    """Sweep two systems, and say which targets the second gains and loses.

    If both have the same parameters and values, in any order, targets are matched by their values.
    If they only have the same shape, it is by digits. Otherwise it is by name, or else by language.

    Parameters
    ----------
    first, second : str, path, DataFrame or System
    targets, sample, seed, store, jobs
        See `sweep`. The targets are those of the first system.
    examples : int
        How many targets of each kind the text shows.
    **options
        See `ask`. They hold for both systems.

    Returns
    -------
    Revision

    Examples
    --------
    >>> sc.compare_learning("gw3", "xbar:3", jobs=1)
    <Revision of gw3 to xbar:3: gains 0 and loses 0>
    """
    old, new = load(first, jobs=jobs), load(second, jobs=jobs)
    question, _ = ask(old, **options), ask(new, **options)
    chosen = choose_targets(old, targets, sample, seed)
    matched_by, partners = _partners(old, new, chosen)
    if not (matched := partners >= 0).any():
        raise InputError(
            f"no target of {old.name} is in {new.name}, by {matched_by}: give the grammars that "
            "correspond the same names"
        )

    def figures(system: System, codes: Integers) -> tuple[Floats, Mask]:
        listed = None if len(np.unique(codes)) == system.grammar_count else _numbers(system, codes)
        solved = sweep(system, listed, store=store, jobs=jobs, **options).records[0].rows.solved
        success, learnable = np.full(len(codes), np.nan), np.zeros(len(codes), np.bool_)
        if solved:
            rows = solved["code"].searchsorted(codes[found := np.isin(codes, solved["code"])])
            success[found] = solved["success_mean"][rows]
            learnable[found] = learnable_targets(solved)[rows]
        return success, learnable

    codes, partners = chosen[matched], partners[matched]
    (before, was), (after, now) = figures(old, codes), figures(new, partners)
    if not (both := ~np.isnan(change := after - before)).any():
        raise InputError("no target has figures in both systems: sweep each to see why")

    def changes(among: Mask) -> list[TargetChange]:
        (places,) = np.nonzero(among & both)
        return [
            TargetChange(
                short_label(old.space, old.names, int(codes[place])),
                old.space.text(codes[place]),
                new.space.text(partners[place]),
                float(before[place]),
                float(after[place]),
            )
            for place in places[np.argsort(-abs(change[places]).round(9), kind="stable")]
        ]

    return Revision(
        first=old.name,
        second=new.name,
        learner=question.learner,
        goal=question.goal,
        reports="absorption" if question.is_pure else FIRST_REACHING,
        matched_by=matched_by,
        targets=int(both.sum()),
        left_out=len(chosen) - int(both.sum()),
        sampled=sample is not None and sample < old.grammar_count,
        learnable_before=int(was[both].sum()),
        learnable_after=int(now[both].sum()),
        success_before=float(before[both].mean()),
        success_after=float(after[both].mean()),
        gained=changes(now & ~was),
        lost=changes(was & ~now),
        improved=changes((was == now) & (change > LEAST_CHANGE)),
        worsened=changes((was == now) & (change < -LEAST_CHANGE)),
        examples=examples,
    )


def _numbers(system: System, codes: Integers) -> list[int]:
    """Unlike digits, a number is never taken for a name."""
    space = system.space
    return list(np.ravel_multi_index(tuple(space.decode(codes).T), space.radices).tolist())


def _partners(old: System, new: System, codes: Integers) -> tuple[str, Integers]:
    """How targets are matched, and each one's code in the new system, or -1."""
    ours, theirs = ({p.name: set(p.values) for p in s.space.parameters} for s in (old, new))
    if ours == theirs:
        way, partners = "values", np.zeros_like(codes)
        for each, digits in zip(old.space.parameters, old.space.decode(codes).T, strict=True):
            index = list(theirs).index(each.name)
            renumbered = np.array(
                [new.space.parameters[index].values.index(v) for v in each.values]
            )
            partners |= renumbered[digits] << new.space.shifts[index]
    elif old.space.radices == new.space.radices:
        way, partners = "digits", codes
    else:
        sentences = np.unique(old.sentences + new.sentences)
        keys = np.random.default_rng(0).integers(0, 2**64, (len(sentences), 2), np.uint64)
        hashes = [
            _language_hashes(s, keys[sentences.searchsorted(s.sentences)]) for s in (old, new)
        ]
        languages, firsts = np.unique(hashes[1], return_index=True)
        own = hashes[0][old.grammars.searchsorted(codes)]
        places = languages.searchsorted(own).clip(max=len(languages) - 1)
        way = "name or language"
        partners = np.where(languages[places] == own, new.grammars[firsts[places]], -1)
        for name in sorted(old.names.keys() & new.names.keys()):
            partners[codes == old.names[name]] = new.names[name]
    return way, np.where(bitset.contains(new.legal, partners.clip(0)), partners, -1)


def _language_hashes(system: System, keys: Array) -> Array:
    """For each legal grammar, from two random words for each sentence."""
    return subcubes.hash_languages(system.patterns, None, keys, system.legal).view("S16").ravel()


def _lines(found: Revision) -> Iterator[str]:
    kind = "sampled target" if found.sampled else "target"
    yield (
        f"Against {found.first}, {found.second} gains {len(found.gained):,} and loses "
        f"{len(found.lost):,} of {counted(found.targets, kind)}."
    )
    yield f"Learner {found.learner}, goal {found.goal}. Targets are matched by {found.matched_by}."
    if found.reports == FIRST_REACHING:
        yield FIRST_REACHING_NOTE
    if found.left_out:
        yield f"Left out, with no match or no figures: {counted(found.left_out, 'target')}."
    rows = [
        ["learnable", f"{found.learnable_before:,}", f"{found.learnable_after:,}"],
        ["mean success", percent(found.success_before), percent(found.success_after)],
    ]
    for title in ("gained", "lost", "improved", "worsened"):
        changes: list[TargetChange] = getattr(found, title)
        # The named targets are those that the reader asks about.
        shown = sorted(changes, key=lambda each: each.name == each.target)[: found.examples]
        rows += [
            [f"{title}: {each.name}", percent(each.success_before), percent(each.success_after)]
            for each in shown
        ]
        if more := len(changes) - len(shown):
            rows.append([f"{title}: {more:,} more", "", ""])
    yield table(rows, ("", "before", "after"))
