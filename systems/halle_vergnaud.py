"""Halle & Vergnaud's stress in the 156 grammars of Pearl, Ho & Detrano (2014), reconstructed.

A word is a string of syllables: X short, C closed, L long. A sentence is the word with its stressed
syllables in capitals and the others in lower case, as in `LxLx`. A word that a grammar cannot foot
has no sentence in that grammar. docs/studies/stress.md states the rules in prose.
"""

from itertools import product

from sparsechain import Settings, option

max_syllables = option("max_syllables", 7, choices=range(2, 10))

HEAVY = {"insensitive": "", "closed_heavy": "CL", "closed_light": "L"}
FOOT_SIZES = {"2_syllables": 2, "3_syllables": 3, "2_moras": 2, "3_moras": 3}
MORAIC = ("2_moras", "3_moras")

parameters = {
    "quantity": tuple(HEAVY),
    "extrametrical": ("left", "right", "none"),
    "direction": ("from_left", "from_right"),
    "feet": ("unbounded", *FOOT_SIZES),
    "head": ("left", "right"),
}

forms = [
    "".join(word)
    for length in range(1, max_syllables + 1)
    for word in product("XCL", repeat=length)
]

names = {
    "English": {
        "quantity": "closed_heavy",
        "extrametrical": "right",
        "direction": "from_right",
        "feet": "2_syllables",
        "head": "left",
    }
}


def legal(p: Settings) -> bool:
    return not (p.quantity == "insensitive" and p.feet in MORAIC)


def sentences(p: Settings, word: str) -> str | None:
    if len(word) == 1:
        return word
    # Syllables go by their position in the word.
    domain = range(len(word))
    if p.extrametrical != "none":
        domain = domain[1:] if p.extrametrical == "left" else domain[:-1]
    heavy_kinds = HEAVY[p.quantity]
    heavy = {place for place in domain if word[place] in heavy_kinds}
    scan = domain if p.direction == "from_left" else domain[::-1]
    feet = unbounded_feet(scan, heavy) if p.feet == "unbounded" else bounded_feet(p, scan, heavy)
    if feet is None:
        return None
    heads = set(map(min if p.head == "left" else max, feet))
    if not heavy <= heads:
        return None
    return "".join(kind if place in heads else kind.lower() for place, kind in enumerate(word))


def unbounded_feet(scan: range, heavy: set[int]) -> list[list[int]]:
    """Each heavy syllable starts a new foot."""
    feet: list[list[int]] = []
    for place in scan:
        if not feet or place in heavy:
            feet.append([])
        feet[-1].append(place)
    return feet


def bounded_feet(p: Settings, scan: range, heavy: set[int]) -> list[list[int]] | None:
    """Fill each foot exactly; only the last may fall short. None if a syllable would be split."""
    size, counts_moras = FOOT_SIZES[p.feet], p.feet in MORAIC
    feet: list[list[int]] = []
    room = 0
    for place in scan:
        if room == 0:
            feet.append([])
            room = size
        feet[-1].append(place)
        room -= 2 if counts_moras and place in heavy else 1
        if room < 0:
            return None
    return feet
