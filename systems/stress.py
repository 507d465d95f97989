"""Metrical stress after Dresher & Kaye (1990): 11 parameters, or 3 to 20 (a reconstruction).

A word is a string of syllables: X short, C closed, L long. A sentence gives each syllable its
stress, 1 main, 2 secondary or 0 none, as in `X2 C0 L1 X0`. Every grammar gives every word one
sentence. docs/studies/stress.md states the rules in prose.

A rule asks whether it could apply before it reads its parameter, and the steps that read no
parameter are cached. Both keep compiling cheap.
"""

from functools import cache, lru_cache
from itertools import product

from sparsechain import Settings, option

size = option("size", 11, choices=range(3, 21))
max_syllables = option("max_syllables", 6, choices=range(2, 10))

PARAMETERS: dict[str, tuple[str, str] | tuple[bool, bool]] = {
    "main": ("left", "right"),
    "feet": ("bounded", "unbounded"),
    "direction": ("from_left", "from_right"),
    "head": ("left", "right"),
    "quantity_sensitive": (False, True),
    "closed_heavy": (False, True),
    "heavy_heads": (False, True),
    "extrametrical": (False, True),
    "extrametrical_edge": ("right", "left"),
    "degenerate_feet": ("allowed", "banned"),
    "secondary": ("heard", "suppressed"),
    # Beyond Dresher & Kaye. The first value of each leaves the smaller system as it is.
    "ternary": (False, True),
    "moraic": (False, True),
    "single_foot": (False, True),
    "initial_stress": (False, True),
    "clash_repair": (False, True),
    "lapse_repair": (False, True),
    "foot_extrametrical": (False, True),
    "consonant_extrametrical": (False, True),
    "main_seeks_heavy": (False, True),
}
parameters = dict(list(PARAMETERS.items())[:size])
fixed = {name: values[0] for name, values in PARAMETERS.items() if name not in parameters}

forms = [
    "".join(word)
    for length in range(1, max_syllables + 1)
    for word in product("XCL", repeat=length)
]

# Each of these sets the parameters that it lists, and leaves the rest at their first value.
TEXTBOOK: dict[str, dict[str, str | bool]] = {
    "Maranungku": {},
    "Weri": {"main": "right", "direction": "from_right", "head": "right"},
    "Warao": {"main": "right", "direction": "from_right", "degenerate_feet": "banned"},
    "Pintupi": {"degenerate_feet": "banned"},
    "Latin": {
        "main": "right",
        "direction": "from_right",
        "quantity_sensitive": True,
        "closed_heavy": True,
        "extrametrical": True,
        "secondary": "suppressed",
    },
    "Koya": {"feet": "unbounded", "quantity_sensitive": True, "closed_heavy": True},
    "Selkup": {
        "main": "right",
        "feet": "unbounded",
        "quantity_sensitive": True,
        "secondary": "suppressed",
    },
    "Cayuvava": {
        "main": "right",
        "direction": "from_right",
        "extrametrical": True,
        "degenerate_feet": "banned",
        "ternary": True,
    },
    "Garawa": {"direction": "from_right", "clash_repair": True},
}
names = {
    language: {name: setting.get(name, values[0]) for name, values in parameters.items()}
    for language, setting in TEXTBOOK.items()
    if setting.keys() <= parameters.keys()
}

# Syllables go by their position in the word. A foot lists its syllables, the head first.
Foot = tuple[int, ...]
Feet = tuple[Foot, ...]
Syllables = frozenset[int]
NONE = Syllables()


def sentences(p: Settings, word: str) -> str:
    domain = metrical_domain(p, word)
    main, stressed = domain[0], NONE
    if len(domain) > 1:
        heavy = heavy_syllables(p, word, domain)
        feet = build_feet(p, domain, heavy)
        main = main_stress(p, domain, heavy, feet)
        if p.secondary == "heard":
            stressed = repair_rhythm(p, domain, main, heads(feet, main))
    return spell(word, main, stressed)


@lru_cache
def spell(word: str, main: int, stressed: Syllables) -> str:
    marks = ["0"] * len(word)
    for place in stressed:
        marks[place] = "2"
    marks[main] = "1"
    return " ".join(map(str.__add__, word, marks))


def metrical_domain(p: Settings, word: str) -> range:
    """The syllables that can be stressed: all but an extrametrical one."""
    domain = range(len(word))
    if len(word) > 1 and p.extrametrical:
        return domain[:-1] if p.extrametrical_edge == "right" else domain[1:]
    return domain


def heavy_syllables(p: Settings, word: str, domain: range) -> Syllables:
    if not p.quantity_sensitive:
        return NONE
    long, closed = long_and_closed(word, domain)
    if not (closed and p.closed_heavy):
        return long
    final = len(word) - 1
    if final in closed and p.consonant_extrametrical:
        closed -= {final}
    return long | closed


@lru_cache
def long_and_closed(word: str, domain: range) -> list[Syllables]:
    return [Syllables(place for place in domain if word[place] == kind) for kind in "LC"]


def build_feet(p: Settings, domain: range, heavy: Syllables) -> Feet:
    """The feet, from left to right. A heavy syllable is never the weak part of one."""
    feet: Feet
    if p.quantity_sensitive and (len(heavy) == len(domain) or p.heavy_heads):
        feet = tuple(zip(sorted(heavy)))
    else:
        parse = bounded_feet if p.feet == "bounded" else unbounded_feet
        feet = tuple(sorted(parse(p, domain, heavy)))
        proper = proper_feet(feet, heavy)
        if len(proper) < len(feet) and p.degenerate_feet == "banned":
            feet = proper
    if len(feet) > 1 and p.single_foot:
        feet = feet[:1] if p.direction == "from_left" else feet[-1:]
    if not (feet and feet[0][0] == domain[0]) and p.initial_stress:
        feet = ((domain[0],), *feet)
    return feet


@cache
def proper_feet(feet: Feet, heavy: Syllables) -> Feet:
    return tuple(foot for foot in feet if len(foot) > 1 or foot[0] in heavy)


def bounded_feet(p: Settings, domain: range, heavy: Syllables) -> list[Foot]:
    """Pair the syllables off from one edge; one that cannot pair with the next stands alone."""
    place, step = (domain[0], 1) if p.direction == "from_left" else (domain[-1], -1)
    head_first = (p.head == "left") == (step == 1)
    feet: list[Foot] = []
    while place in domain:
        head, weak = (place, place + step) if head_first else (place + step, place)
        if place + step in domain and weak not in heavy and not (head in heavy and p.moraic):
            feet.append((head, weak))
            place += 2 * step
        else:
            feet.append((place,))
            place += step
        if place in domain and place not in heavy and p.ternary:
            place += step
    return feet


def unbounded_feet(p: Settings, domain: range, heavy: Syllables) -> list[Foot]:
    """The syllable at the head's edge and each heavy one take all the light ones that follow."""
    feet: list[Foot] = []
    for place in domain if p.head == "left" else reversed(domain):
        if not feet or place in heavy:
            feet.append((place,))
        else:
            feet[-1] += (place,)
    return feet


def main_stress(p: Settings, domain: range, heavy: Syllables, feet: Feet) -> int:
    """The head of the foot nearest to one edge, or that edge's syllable if there is no foot."""
    if len(feet) == 1:
        return feet[0][0]
    edge, inward = (domain[0], feet) if p.main == "left" else (domain[-1], feet[::-1])
    if not feet:
        return edge
    if edge in inward[0] and p.foot_extrametrical:
        inward = inward[1:]
    nearest = inward[0][0]
    if nearest not in heavy:
        for foot in inward:
            if foot[0] in heavy:
                return foot[0] if p.main_seeks_heavy else nearest
    return nearest


@cache
def heads(feet: Feet, main: int) -> Syllables:
    return Syllables([main, *(foot[0] for foot in feet)])


def repair_rhythm(p: Settings, domain: range, main: int, stressed: Syllables) -> Syllables:
    """Remove clashes, then fill lapses. Main stress stays where it is."""
    without_clash = add_where_clear(domain, main, Syllables([main]), stressed)
    if without_clash != stressed and p.clash_repair:
        stressed = without_clash
    without_lapse = add_where_clear(domain, main, stressed, domain)
    if without_lapse != stressed and p.lapse_repair:
        stressed = without_lapse
    return stressed


@cache
def add_where_clear(
    domain: range, main: int, stressed: Syllables, candidates: Syllables | range
) -> Syllables:
    """Stress each candidate with no stressed neighbour: the first, then from `main` outwards."""
    result = set(stressed)
    for place in (domain[0], *range(main - 1, domain[0], -1), *range(main + 1, domain.stop)):
        if place in candidates and place - 1 not in result and place + 1 not in result:
            result.add(place)
    return Syllables(result)
