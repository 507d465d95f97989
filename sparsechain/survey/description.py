"""A system's languages: how many, how they nest, how ambiguous, and how alike next door.

Two legal grammars are **neighbours** when they differ in one parameter. **Smoothness** is
Σ |L ∩ L'| / Σ |L ∪ L'| over the pairs of neighbours.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.notebook import fields_html
from sparsechain.grammars.space import DIGITS, Space
from sparsechain.grammars.system import System
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.machine import require_memory
from sparsechain.survey import kernels
from sparsechain.survey.marks import Scan, scan_system

# Comparing every pair of languages takes a bit for each pair.
MAX_COMPARED = 1 << 14


@dataclass(frozen=True)
class ParameterSurvey:
    """A survey's figures for one parameter.

    Attributes
    ----------
    name : str
    values : tuple of str
    neighbour_pairs, equivalent_pairs, subset_pairs : int
        The pairs of legal grammars that differ in this parameter alone, those of them with the
        same language, and those of which one language properly includes the other.
    smoothness : float or None
        As in `Survey`, over these pairs.
    unambiguous_sentences : dict
        For each value, the number of sentences whose grammars all have it.
    ambiguous_sentences, irrelevant_sentences : int
        The other sentences: those that a change of this parameter alone can lose, and the rest.
    """

    name: str
    values: tuple[str, ...]
    neighbour_pairs: int
    equivalent_pairs: int
    subset_pairs: int
    smoothness: float | None
    unambiguous_sentences: dict[str, int]
    ambiguous_sentences: int
    irrelevant_sentences: int


@dataclass(frozen=True, repr=False)
class Survey:
    """What `survey_system` finds. Print it for a table.

    Two legal grammars are **neighbours** when they differ in one parameter. Pairs are unordered,
    and frequencies play no part.

    Attributes
    ----------
    system : str
        Its name.
    settings, grammars, languages : int
        The numbers of all settings, of the legal ones, and of their distinct languages.
    sentences, sentences_of_one_grammar : int
        The sentences of legal grammars, and those that only one grammar has.
    sentences_per_grammar, grammars_per_sentence : float
        The mean size of a language, and the mean number of grammars that have a sentence.
    equivalent_pairs : int
        The pairs of grammars with the same language.
    subset_pairs, subset_language_pairs : int or None
        The pairs of grammars, and of distinct languages, of which one properly includes the other.
        They are None if there are more than 16,384 languages.
    neighbour_pairs, neighbour_equivalent_pairs, neighbour_subset_pairs : int
        The pairs of neighbours, and the equivalent and the subset pairs among them.
    smoothness, smoothness_of_all_pairs : float or None
        Σ |L ∩ L'| / Σ |L ∪ L'| over the languages of neighbours, and of all pairs as a baseline.
        It is 1 for equal languages, 0 for disjoint ones, and None if there is no pair.
    parameters : tuple of ParameterSurvey
        The figures of each parameter.
    names : dict
        The digits of each named grammar.
    """

    system: str
    settings: int
    grammars: int
    languages: int
    sentences: int
    sentences_per_grammar: float
    grammars_per_sentence: float
    sentences_of_one_grammar: int
    equivalent_pairs: int
    subset_pairs: int | None
    subset_language_pairs: int | None
    neighbour_pairs: int
    neighbour_equivalent_pairs: int
    neighbour_subset_pairs: int
    smoothness: float | None
    smoothness_of_all_pairs: float | None
    parameters: tuple[ParameterSurvey, ...]
    names: dict[str, str]

    _repr_html_ = fields_html

    def to_json(self) -> dict[str, Any]:
        """The attributes, as `sparsechain info --json` prints them."""
        return asdict(self)

    def account(self, more: Mapping[str, str] | None = None) -> str:
        """The figures as text. `more` gives the title and the text of any further lines."""
        return _account(self, more or {})

    def __str__(self) -> str:
        return self.account()

    def __repr__(self) -> str:
        return (
            f"<Survey of {self.system}: {self.grammars:,} grammars, {self.languages:,} languages, "
            f"{self.sentences:,} sentences>"
        )


def survey_system(system: SystemLike) -> Survey:
    """Count a system's languages, and measure how they nest, overlap and depend on each parameter.

    Parameters
    ----------
    system : str, path, DataFrame or System
        Anything that `load` takes.

    Returns
    -------
    Survey

    Examples
    --------
    >>> sc.survey_system("gw3")
    <Survey of gw3: 8 grammars, 8 languages, 72 sentences>
    """
    system = load(system)
    space, scan, grammars = system.space, scan_system(system), system.grammar_count
    # Hashing and sorting the languages takes about this many bytes a grammar.
    require_memory(120 * grammars, f"surveying {system.name}")
    leaders, class_sizes = np.unique(system.language_classes(system.grammars), return_counts=True)
    language_pairs, grammar_pairs = _inclusions(system, leaders, class_sizes)
    parameters = tuple(_parameter(space, scan, index) for index in range(len(space)))
    sizes = scan.sizes[scan.sizes > 0].astype(float)
    return Survey(
        system=system.name,
        settings=space.size,
        grammars=grammars,
        languages=len(leaders),
        sentences=len(sizes),
        sentences_per_grammar=float(sizes.sum() / grammars),
        grammars_per_sentence=float(sizes.mean()),
        sentences_of_one_grammar=int((sizes == 1).sum()),
        equivalent_pairs=int(class_sizes @ (class_sizes - 1)) // 2,
        subset_pairs=grammar_pairs,
        subset_language_pairs=language_pairs,
        neighbour_pairs=sum(parameter.neighbour_pairs for parameter in parameters),
        neighbour_equivalent_pairs=sum(parameter.equivalent_pairs for parameter in parameters),
        neighbour_subset_pairs=sum(parameter.subset_pairs for parameter in parameters),
        smoothness=_overlap(*scan.totals.sum(axis=0)),
        smoothness_of_all_pairs=_overlap(sizes.sum() * (grammars - 1), sizes @ (grammars - sizes)),
        parameters=parameters,
        names={name: space.text(code) for name, code in system.names.items()},
    )


def _overlap(held: float, lost: float) -> float | None:
    """Σ |L ∩ L'| / Σ |L ∪ L'|, from Σ |L| and Σ |L - L'| over ordered pairs."""
    return float((held - lost) / (held + lost)) if held else None


def _inclusions(
    system: System, leaders: Integers, class_sizes: Integers
) -> tuple[int | None, int | None]:
    if len(leaders) > MAX_COMPARED:
        return None, None
    wanted = np.zeros(1 << system.space.bits, bool)
    wanted[leaders] = True
    before = np.searchsorted(leaders, 64 * np.arange(len(system.legal)))
    languages, grammars = kernels.count_inclusions(
        system.patterns, bitset.pack(wanted), before, class_sizes
    )
    return int(languages), int(grammars)


def _parameter(space: Space, scan: Scan, index: int) -> ParameterSurvey:
    parameter = space.parameters[index]
    own = np.flatnonzero(scan.flips & space.fields[index])
    within = scan.paired[own] & ~scan.losing[own]
    # Both grammars of an equivalent pair lie within the other.
    mutual = sum(map(kernels.count, map(kernels.neighbours, within, scan.flips[own].tolist())))
    marks = scan.marks[scan.sizes > 0, index]
    digits = zip(parameter.values, DIGITS, strict=False)
    return ParameterSurvey(
        name=parameter.name,
        values=parameter.values,
        neighbour_pairs=kernels.count(scan.paired[own]) // 2,
        equivalent_pairs=mutual // 2,
        subset_pairs=kernels.count(within) - mutual,
        smoothness=_overlap(*scan.totals[own].sum(axis=0)),
        unambiguous_sentences={
            name: int((marks == digit.encode()).sum()) for name, digit in digits
        },
        ambiguous_sentences=int((marks == b"*").sum()),
        irrelevant_sentences=int((marks == b"~").sum()),
    )


def _share(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.3f}"


def _account(survey: Survey, more: Mapping[str, str]) -> str:
    from tabulate import tabulate

    subsets = "too many languages to compare them all"
    if survey.subset_pairs is not None:
        subsets = f"{survey.subset_pairs:,} ({survey.subset_language_pairs:,} pairs of languages)"
    facts = {
        "Legal grammars": f"{survey.grammars:,} of {survey.settings:,} settings",
        "Distinct languages": f"{survey.languages:,}",
        "Sentences": f"{survey.sentences:,}; a grammar has {survey.sentences_per_grammar:,.1f} "
        "on average",
        "Ambiguity": f"a sentence has {survey.grammars_per_sentence:,.1f} grammars on average; "
        f"{survey.sentences_of_one_grammar:,} have only one",
        "Equivalent pairs": f"{survey.equivalent_pairs:,}",
        "Subset pairs": subsets,
        "Neighbour pairs": f"{survey.neighbour_pairs:,}: {survey.neighbour_equivalent_pairs:,} "
        f"equivalent, {survey.neighbour_subset_pairs:,} subset",
        "Smoothness": f"{_share(survey.smoothness)} for neighbours, "
        f"{_share(survey.smoothness_of_all_pairs)} for all pairs",
        **more,
    }
    if survey.names:
        named = [f"{name} = {digits}" for name, digits in survey.names.items()]
        facts["Named grammars"] = "\n".join(named)
    rows = [
        (
            number,
            parameter.name,
            " | ".join(parameter.values),
            " | ".join(map(str, parameter.unambiguous_sentences.values())),
            parameter.ambiguous_sentences,
            parameter.irrelevant_sentences,
            _share(parameter.smoothness),
        )
        for number, parameter in enumerate(survey.parameters, 1)
    ]
    titles = ("", "parameter", "values", "unambiguous", "ambiguous", "irrelevant", "smoothness")
    overview = tabulate(facts.items(), tablefmt="plain", disable_numparse=True)
    return f"{survey.system}\n\n{overview}\n\n{tabulate(rows, titles, disable_numparse=True)}"
