"""The built-in learners, each written as docs/guide/learners.md tells a user to.

The first four are those of Niyogi & Berwick (1993), "Formalizing Triggers". `any_parse` and
`nearest_grammar` are Fodor's guessing structural-triggers learners, stated on languages, without
trees. `sparsechain learners` prints the first line of each docstring.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparsechain.learners.standins import Grammar, Random, Sentence


def tla(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Changes one parameter, if that parses the sentence."""
    if grammar.parses(sentence):
        return grammar
    tried = grammar.changed(random.choice(grammar.parameters))
    return tried if tried.parses(sentence) else grammar


def single_value(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Changes one parameter, whether or not that parses the sentence."""
    if grammar.parses(sentence):
        return grammar
    return grammar.changed(random.choice(grammar.parameters))


def greedy(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Tries any other grammar, and keeps it if it parses the sentence."""
    if grammar.parses(sentence):
        return grammar
    tried = random.other_grammar()
    return tried if tried.parses(sentence) else grammar


def random_walk(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Takes any other grammar, whether or not it parses the sentence."""
    return grammar if grammar.parses(sentence) else random.other_grammar()


def any_parse(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Jumps to any grammar that parses the sentence."""
    return grammar if grammar.parses(sentence) else random.parser(sentence)


def nearest_grammar(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """Jumps to a grammar that parses the sentence and differs in the fewest parameters."""
    return grammar if grammar.parses(sentence) else random.nearest_parser(sentence)


def reach(grammar: Grammar, sentence: Sentence, random: Random, *, k: int = 2) -> Grammar:
    """Changes a set of 1 to K parameters, if that parses the sentence."""
    if grammar.parses(sentence):
        return grammar
    tried = grammar.changed(*random.choice(_sets(grammar.parameters, k)))
    return tried if tried.parses(sentence) else grammar


@lru_cache(1)
def _sets(parameters: tuple[str, ...], k: int) -> list[tuple[str, ...]]:
    sizes = range(1, min(k, len(parameters)) + 1)
    if (count := sum(comb(len(parameters), size) for size in sizes)) > 25_000:
        raise ValueError(f"reach:{k} would try {count:,} sets of parameters: give a lower K")
    return [each for size in sizes for each in combinations(parameters, size)]


def one_way(grammar: Grammar, sentence: Sentence, random: Random) -> Grammar:
    """As tla, but a parameter that has left its first value never changes again."""
    if grammar.parses(sentence):
        return grammar
    parameter = random.choice(grammar.parameters)
    if int(grammar[parameter]) != 0:
        return grammar
    tried = grammar.changed(parameter)
    return tried if tried.parses(sentence) else grammar


def patient(
    grammar: Grammar, sentence: Sentence, random: Random, memory: int = 0, *, k: int = 2
) -> tuple[Grammar, int]:
    """Takes tla's step only at the Kth failure in a row."""
    if grammar.parses(sentence):
        return grammar, 0
    if memory + 1 < k:
        return grammar, memory + 1
    return tla(grammar, sentence, random), 0


STEPS = (
    *(tla, single_value, greedy, random_walk),
    *(any_parse, nearest_grammar, reach, one_way, patient),
)
