"""Morphosyntactic typology: case, agreement, negation and the noun phrase; 8 to 20 parameters.

A sentence is a gloss, such as `N-ERG Adj N-PL NEG-V-3SG`. It shows categories and affixes, but not
which noun is the subject. Each phrase spells itself out. docs/studies/syntax.md lists the
parameters.
"""

from dataclasses import dataclass, replace
from itertools import product

from sparsechain import Settings, option

size = option("size", 12, choices=range(8, 21))

SIDES = ("before", "after")
PARAMETERS: dict[str, tuple[str, str] | tuple[bool, bool]] = {
    "subject": SIDES,
    "object": SIDES,
    "accusative": (False, True),
    "ergative": (False, True),
    "agreement": (False, True),
    "adposition": SIDES,
    "adjective": SIDES,
    "possessor": SIDES,
    "negation": SIDES,
    "relative": SIDES,
    "pro_drop": (False, True),
    "concord": (False, True),
    "negative_affix": (False, True),
    "differential_object": (False, True),
    "split_ergative": (False, True),
    "object_agreement": (False, True),
    "head_marking": (False, True),
    "resumptive": (False, True),
    "numeral": SIDES,
    "counted_plural": (False, True),
}
parameters = dict(list(PARAMETERS.items())[:size])
fixed = {name: values[0] for name, values in PARAMETERS.items() if name not in parameters}


def legal(p: Settings) -> bool:
    """A refinement needs the marking that it refines."""
    return not (
        (p.differential_object and not p.accusative)
        or (p.split_ergative and not p.ergative)
        or (p.object_agreement and not p.agreement)
    )


def word(*morphemes: str) -> str:
    return "-".join(filter(None, morphemes))


def place(side: str, dependent: list[str], head: list[str]) -> list[str]:
    return dependent + head if side == "before" else head + dependent


@dataclass(frozen=True)
class Nominal:
    """A noun, with at most one modifier, or a pronoun. A gap is the one that a relative binds."""

    kind: str = "noun"
    person: int = 3
    plural: bool = False
    modifier: "str | Clause | None" = None

    def features(self, p: Settings) -> str:
        """Person and number, as a verb agrees with them."""
        plural = self.plural or (self.modifier == "numeral" and p.counted_plural)
        return f"{self.person}{'PL' if plural else 'SG'}"

    def spell(self, p: Settings, case: str) -> list[str]:
        if self.kind == "gap":
            return []
        if self.kind == "pronoun":
            return [word(f"Pro.{self.features(p)}", case)]
        number = "PL" if self.features(p).endswith("PL") else ""
        noun = [word("N", number, case)]
        match self.modifier:
            case "adjective":
                agrees = (number or case) and p.concord
                return place(p.adjective, [word("Adj", number, case) if agrees else "Adj"], noun)
            case "possessor" if p.head_marking:
                return place(p.possessor, ["N"], [word("N", number, "POSS", case)])
            case "possessor":
                return place(p.possessor, ["N-GEN"], noun)
            case "numeral":
                return place(p.numeral, ["Num"], noun)
            case Clause() as relative:
                # The relativizer stands between the clause and its noun.
                return place(p.relative, place(p.relative, relative.spell(p), ["REL"]), noun)
        return noun


@dataclass(frozen=True)
class Clause:
    subject: Nominal
    object: Nominal | None = None
    oblique: Nominal | None = None
    perfective: bool = False
    negative: bool = False

    def spell(self, p: Settings) -> list[str]:
        words = self.verb(p)
        subject = self.subject_words(p)
        complements = [self.object_words(p), self.oblique_words(p)]
        # A subject after the verb is next to it when the object follows too: VSO, but OVS.
        if subject and any(complements) and p.subject == "after" and p.object == "after":
            words, subject = words + subject, []
        for complement in filter(None, complements):
            words = place(p.object, complement, words)
        return place(p.subject, subject, words) if subject else words

    def verb(self, p: Settings) -> list[str]:
        morphemes = ["V", "PFV"] if self.perfective else ["V"]
        if p.agreement:
            if self.object and p.object_agreement:
                morphemes.append(f"{self.object.features(p)}.O")
            morphemes.append(self.subject.features(p))
        if not self.negative:
            return [word(*morphemes)]
        if p.negative_affix:
            return [word(*place(p.negation, ["NEG"], morphemes))]
        return place(p.negation, ["NEG"], [word(*morphemes)])

    def subject_words(self, p: Settings) -> list[str]:
        if self.subject.kind == "gap" or (self.subject.kind == "pronoun" and p.pro_drop):
            return []
        marked = self.object and p.ergative and (self.perfective or not p.split_ergative)
        return self.subject.spell(p, "ERG" if marked else "")

    def object_words(self, p: Settings) -> list[str]:
        if (nominal := self.object) is None:
            return []
        if nominal.kind == "gap" and p.resumptive:
            nominal = replace(nominal, kind="pronoun")
        elif nominal.kind == "gap" or (
            nominal.kind == "pronoun" and p.object_agreement and p.pro_drop
        ):
            return []
        marked = p.accusative and (nominal.kind == "pronoun" or not p.differential_object)
        return nominal.spell(p, "ACC" if marked else "")

    def oblique_words(self, p: Settings) -> list[str]:
        return place(p.adposition, ["P"], self.oblique.spell(p, "")) if self.oblique else []


NOUN, GAP = Nominal(), Nominal("gap")
SIMPLE = [NOUN, Nominal(plural=True), Nominal("pronoun", 1), Nominal("pronoun")]
MODIFIERS: list[str | Clause] = ["adjective", "possessor"]
if "relative" in parameters:
    MODIFIERS += [Clause(GAP), Clause(GAP, NOUN), Clause(NOUN, GAP)]
MODIFIED = [Nominal("noun", 3, plural, each) for each in MODIFIERS for plural in (False, True)]
if "numeral" in parameters:
    MODIFIED.append(Nominal(modifier="numeral"))

# Simple arguments come in every combination. A modified noun has plain nouns beside it.
FRAMES = [
    *(Clause(*each) for each in product(SIMPLE, [None, *SIMPLE], [None, NOUN])),
    *(Clause(each, other) for each in MODIFIED for other in (None, NOUN)),
    *(Clause(NOUN, each) for each in MODIFIED),
    *(Clause(NOUN, oblique=each) for each in MODIFIED),
]
forms = [
    replace(frame, perfective=perfective, negative=negative)
    for frame, perfective, negative in product(FRAMES, (False, True), (False, True))
    if "negation" in parameters or not negative
]


def sentences(p: Settings, clause: Clause) -> str:
    return " ".join(clause.spell(p))
