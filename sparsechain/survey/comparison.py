"""The differences between two systems, whatever patterns each is written in."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.notebook import fields_html
from sparsechain.grammars.system import System
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Words
from sparsechain.survey import kernels


@dataclass(frozen=True)
class Side:
    """One system, and what it has that the other lacks.

    A **membership** is one sentence of one grammar.

    Attributes
    ----------
    system : str
        Its name.
    parameter_values : tuple of int
        The number of values of each parameter.
    has_frequencies : bool
    grammars, sentences : int
        The numbers of its legal grammars, and of their sentences.
    extra_grammars, extra_sentences, extra_memberships : int
        Those that only it has. Memberships are counted in the grammars that are legal in both.
    grammar_examples, sentence_examples, membership_examples : list
        The first few of each: digits, sentences, and pairs of the two.
    """

    system: str
    parameter_values: tuple[int, ...]
    has_frequencies: bool
    grammars: int
    sentences: int
    extra_grammars: int
    extra_sentences: int
    extra_memberships: int
    grammar_examples: list[str]
    sentence_examples: list[str]
    membership_examples: list[tuple[str, str]]


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare_systems` finds. Print it for an account with examples.

    Attributes
    ----------
    same : bool
        Whether the systems have the same legal grammars, with the same languages.
    common_grammars, different_languages : int
        How many grammars are legal in both, and how many of those differ in their language.
    first, second : Side
        What each system has that the other lacks.
    """

    same: bool
    common_grammars: int
    different_languages: int
    first: Side
    second: Side

    _repr_html_ = fields_html

    def to_json(self) -> dict[str, Any]:
        """The attributes, as `sparsechain compare --json` prints them."""
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(_account(self))

    def __repr__(self) -> str:
        verdict = "the same" if self.same else "different"
        return f"<Comparison of {self.first.system} and {self.second.system}: {verdict}>"


def compare_systems(first: SystemLike, second: SystemLike, *, examples: int = 5) -> Comparison:
    """Compare two systems' legal grammars, sentences and languages.

    Grammars are matched by their digits, so spaces of different shapes have none in common. Names
    and frequencies are not compared.

    Parameters
    ----------
    first, second : str, path, DataFrame or System
        Anything that `load` takes.
    examples : int
        How many examples to give of each kind of difference.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> sc.compare_systems("gw3", "xbar:3").same
    True
    """
    first, second = load(first), load(second)
    alike = first.space.radices == second.space.radices
    scans = []
    for system, other in ((first, second), (second, first)):
        both = system.legal & other.legal if alike else np.zeros_like(system.legal)
        scans.append(_Surplus(system, other, both, alike))
    one, two = scans
    different = kernels.count(one.differing | two.differing) if alike else 0
    same = alike and not different and np.array_equal(first.legal, second.legal)
    sides = one.side(two, examples), two.side(one, examples)
    return Comparison(same, kernels.count(one.both), different, *sides)


class _Surplus:
    """What one system has beyond the other, in the grammars of `both`."""

    def __init__(self, system: System, other: System, both: Words, alike: bool) -> None:
        self.system, self.both, self.differing = system, both, np.zeros_like(both)
        numbers = other.sentence_numbers if alike else {}
        partners = np.array([numbers.get(sentence, -1) for sentence in system.sentences])
        found = np.zeros((len(partners), 3), np.int64)
        kernels.scan_surplus(
            system.patterns, system.legal, other.patterns, both, partners, self.differing, found
        )
        self.surplus, self.witnesses, used = found.T
        self.sentences = {system.sentences[number] for number in np.flatnonzero(used)}

    def side(self, other: "_Surplus", examples: int) -> Side:
        system, text = self.system, self.system.space.text
        grammars = bitset.members(system.legal & ~self.both)
        sentences = sorted(self.sentences - other.sentences)
        return Side(
            system=system.name,
            parameter_values=system.space.radices,
            has_frequencies=system.frequencies is not None,
            grammars=system.grammar_count,
            sentences=len(self.sentences),
            extra_grammars=len(grammars),
            extra_sentences=len(sentences),
            extra_memberships=int(self.surplus.sum()),
            grammar_examples=[text(code) for code in grammars[:examples]],
            sentence_examples=sentences[:examples],
            membership_examples=[
                (text(self.witnesses[number]), system.sentences[number])
                for number in np.flatnonzero(self.surplus)[:examples]
            ],
        )


def _account(comparison: Comparison) -> Iterator[str]:
    first, second = sides = comparison.first, comparison.second
    verdict = "have the same grammars and languages" if comparison.same else "differ"
    yield f"{first.system} and {second.system} {verdict}."
    if first.parameter_values != second.parameter_values:
        yield "Their parameters differ in number or in values, so they have no grammar in common."
    elif not comparison.same:
        yield (
            f"Of {comparison.common_grammars:,} grammars that are legal in both, "
            f"{comparison.different_languages:,} have different languages."
        )
    if first.has_frequencies or second.has_frequencies:
        yield "Frequencies are not compared."
    for side in sides:
        yield (
            f"\n{side.system}: {len(side.parameter_values)} parameters, "
            f"{side.grammars:,} legal grammars, {side.sentences:,} sentences"
        )
        memberships = [f"{grammar}  {sentence}" for grammar, sentence in side.membership_examples]
        for kind, count, examples in (
            ("grammars", side.extra_grammars, side.grammar_examples),
            ("sentences", side.extra_sentences, side.sentence_examples),
            ("pairs of a common grammar and a sentence", side.extra_memberships, memberships),
        ):
            if count:
                yield f"  {kind} that only it has: {count:,}"
                yield from (f"    {example}" for example in examples)
