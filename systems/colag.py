"""The CoLAG domain of Sakas and Fodor: 13 syntactic parameters, 3,072 grammars.

The domain is the work of William Gregory Sakas, Janet Dean Fodor and the CUNY Computational
Language Acquisition Group. These rules are an independent reconstruction of its 2011 version;
docs/studies/syntax.md says how they were checked.

    [CP topic [C' C [IP subject [I' I [NegP negation [VP Verb O1 O2 [PP P O3] Adv]]]]]]

A form is a clause before any parameter applies. A grammar either rules it out or gives it one
word order. A sentence is its force (DEC, Q or IMP), a space, and its words.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sparsechain import Settings

parameters = {
    "subject": ("initial", "final"),  # SP
    "ip_head": ("initial", "final"),  # HIP: also the heads of NegP, VP and PP
    "cp_head": ("initial", "final"),  # HCP
    "topic": ("obligatory", "optional"),  # OPT
    "null_subject": ("barred", "allowed"),  # NS
    "null_topic": ("barred", "allowed"),  # NT
    "wh_movement": ("none", "obligatory"),  # WHM
    "preposition": ("pied-piped", "stranded"),  # PI
    "topic_marking": ("none", "obligatory"),  # TM
    "v_to_i": ("none", "obligatory"),  # VtoI
    "i_to_c": ("none", "obligatory"),  # ItoC
    "affix_hopping": ("barred", "allowed"),  # AH
    "q_inversion": ("none", "obligatory"),  # QInv
}

names = {
    "English": "0001001100011",
    "French": "0001001001000",
    "German": "0100011001101",
    "Japanese": "0111100010000",
}

Words = list[str]


class Clause(NamedTuple):
    force: str
    complements: tuple[str, ...]  # nearest the verb first
    negation: str | None
    auxiliary: bool = False
    wh: str | None = None  # the phrase that is questioned
    topic: str | None = None  # the phrase in the specifier of CP
    silent: str | None = None  # the phrase that is not pronounced: the topic or the subject


def legal(p: Settings) -> bool:
    """Null subjects need optional topics, null topics obligatory ones; V rises or I lowers."""
    if p.topic == "obligatory" and p.null_subject == "allowed":
        return False
    if p.topic == "optional" and p.null_topic == "allowed":
        return False
    return not (p.v_to_i == "obligatory" and p.affix_hopping == "allowed")


def clauses() -> Iterator[Clause]:
    """Every clause that some grammar might allow."""
    objects = [(), ("O1",), ("O1", "O2")]
    for direct, oblique, adverb, negation in product(
        objects, [(), ("PP",)], [(), ("Adv",)], [None, "Not", "Never"]
    ):
        complements = (*direct, *oblique, *adverb)
        yield Clause("IMP", complements, negation)
        phrases = (None, "S", *complements)
        for force, auxiliary, wh, topic in product(("DEC", "Q"), (True, False), phrases, phrases):
            if force == "DEC" and wh:
                continue
            if force == "Q" and topic and not wh:  # a yes/no question has no topic
                continue
            clause = Clause(force, complements, negation, auxiliary, wh, topic)
            yield clause
            for phrase in phrases[1:]:
                if phrase in ("S", topic) and phrase != wh:  # a wh-phrase is always pronounced
                    yield clause._replace(silent=phrase)


forms = list(clauses())


def sentences(p: Settings, clause: Clause) -> str | None:
    if clause.force == "IMP":  # no subject, no topic, no tense: nothing moves
        words = negated_verb_phrase(p, clause, ["Verb"])
    elif topic_is_licensed(p, clause) and gap_is_licensed(p, clause) and has_tense(p, clause):
        words = topic_phrase(p, clause) + finite_clause(p, clause)
    else:
        return None
    return " ".join([clause.force, *words])


def topic_is_licensed(p: Settings, clause: Clause) -> bool:
    """Wh-movement claims the specifier of CP; an obligatory topic must fill it."""
    if clause.wh and clause.wh != clause.topic and p.wh_movement == "obligatory":
        return False
    yes_no_question = clause.force == "Q" and not clause.wh
    return bool(clause.topic or yes_no_question or p.topic == "optional")


def gap_is_licensed(p: Settings, clause: Clause) -> bool:
    """A silent phrase is a null topic in the specifier of CP, and a null subject in that of IP."""
    if not clause.silent:
        return True
    licence: str = p.null_topic if clause.silent == clause.topic else p.null_subject
    return licence == "allowed"


def has_tense(p: Settings, clause: Clause) -> bool:
    """With no auxiliary, the verb rises to I, or the affix hops down to the verb.

    The affix cannot hop across Not, nor when I must move to C.
    """
    if clause.auxiliary or p.v_to_i == "obligatory":
        return True
    return clause.negation != "Not" and p.affix_hopping == "allowed" and not inverts(p, clause)


def inverts(p: Settings, clause: Clause) -> bool:
    """Whether I moves to C: in every finite clause, or in questions alone."""
    return bool(p.i_to_c == "obligatory" or (clause.force == "Q" and p.q_inversion == "obligatory"))


def finite_clause(p: Settings, clause: Clause) -> Words:
    """C' and all below it. A question whose C stays empty has the particle ka there."""
    if clause.auxiliary:
        inflection, verb = ["Aux"], ["Verb"]
    elif p.v_to_i == "obligatory":
        inflection, verb = ["Verb"], []
    else:
        inflection, verb = [], ["Verb"]

    if inverts(p, clause):
        complementiser, inflection = inflection, []
    else:
        complementiser = ["ka"] if clause.force == "Q" else []

    words = attach(inflection, p.ip_head, negated_verb_phrase(p, clause, verb))
    if "S" not in (clause.topic, clause.silent):
        words = attach([word(clause, "S")], p.subject, words)
    return attach(complementiser, p.cp_head, words) if complementiser else words


def negated_verb_phrase(p: Settings, clause: Clause, verb: Words) -> Words:
    """NegP and VP, less whatever has moved out of them."""
    complements: Words = []
    for phrase in clause.complements:
        if phrase != clause.topic:
            complements = attach(complements, p.ip_head, pronounce(p, clause, phrase))
        elif phrase == "PP" and p.preposition == "stranded":
            complements = attach(complements, p.ip_head, ["P"])
    negation = [clause.negation] if clause.negation else []
    return attach(negation, p.ip_head, attach(verb, p.ip_head, complements))


def topic_phrase(p: Settings, clause: Clause) -> Words:
    """The specifier of CP, which always comes first. Its head bears the topic marker."""
    if not clause.topic or clause.topic == clause.silent:
        return []
    marker = "[+WA]" if p.topic_marking == "obligatory" else ""
    if clause.topic == "PP" and p.preposition == "stranded":
        return [word(clause, "PP") + marker]
    return pronounce(p, clause, clause.topic, marker)


def pronounce(p: Settings, clause: Clause, phrase: str, marker: str = "") -> Words:
    if phrase == "PP":
        return attach(["P" + marker], p.ip_head, [word(clause, phrase)])
    return [word(clause, phrase) + marker]


def word(clause: Clause, phrase: str) -> str:
    """The phrase's one lexical word, which in a PP is the object O3."""
    return ("O3" if phrase == "PP" else phrase) + ("[+WH]" if phrase == clause.wh else "")


def attach(words: Words, side: str, sister: Words) -> Words:
    return words + sister if side == "initial" else sister + words
