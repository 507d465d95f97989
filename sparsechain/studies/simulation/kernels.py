"""The learner's steps: each sentence sends it down its rule's tree of questions."""

from typing import NamedTuple

import numpy as np

from sparsechain.learners.nearest import Nearest, gathered
from sparsechain.learners.rule import DRAWN, Draw, NodeKind, Tree
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import popcount, trailing_zeros
from sparsechain.solvers.chains.bit_matrix import TILE_BITS

# Python regains control, and so can be interrupted, after about this many sentences.
SENTENCES_PER_CALL = 1 << 24
END, PARSES, LEGAL, VALUE, CHANGE, CHOICE, WEIGHTED, DRAW = map(int, NodeKind)
OTHER, PARSER = int(Draw.OTHER), int(Draw.PARSER)
unsigned = np.uint64  # an index of this type is not tested for being negative


class Languages(NamedTuple):
    """The arrays of `Parses` at origin 0, the legal codes, and the layout of a code."""

    tiles: Integers
    place_of: Integers
    bitsets: Words
    bitset_of: Array
    legal: Words
    fields: Integers
    shifts: Integers
    radices: Integers


class Pools(NamedTuple):
    """What a rule draws grammars from. Those that it does not use are empty."""

    grammars: Integers  # in order of their `held` bits, which a draw of any other keeps
    keys: Integers  # those bits of each
    held: int
    parsers: Integers  # by sentence and tile: how many grammars parse it, up to that tile's end
    nearest: Nearest


class Hearing(NamedTuple):
    """`guide[i]` is the first sentence that a uniform draw in the i-th equal slice can give."""

    cumulative: Floats
    guide: Integers
    stops: Words  # for each memory, the grammars at which a run ends
    cap: int


class Cohort(NamedTuple):
    grammars: Integers
    memories: Integers
    times: Integers


@included
def _bit(word: np.uint64, code: int) -> int:
    return int(word >> np.uint64(code & 63) & np.uint64(1))


@allocating_kernel
def count_parsers(languages: Languages) -> Integers:
    tiles, _, bitsets, bitset_of, legal = languages[:5]
    counts, words = np.zeros(bitset_of.T.shape, np.int64), bitsets.shape[1]
    for sentence in range(len(counts)):
        count = 0
        for place, tile in enumerate(tiles):
            own = bitset_of[place, sentence]
            for word in range(words):
                count += popcount(bitsets[own, word] & legal[tile * words + word])
            counts[sentence, place] = count
    return counts


@included
def _ranked(parsing: Words, legal: Words, rank: int) -> int:
    """Among a tile's states, the legal parser that has this many before it."""
    word, bits = 0, parsing[0] & legal[0]
    while rank >= popcount(bits):
        rank, word = rank - popcount(bits), word + 1
        bits = parsing[word] & legal[word]
    for _ in range(rank):
        bits &= bits - np.uint64(1)
    return int(word << 6 | trailing_zeros(bits))


@kernel
def advance(
    languages: Languages,
    tree: Tree,
    pools: Pools,
    hearing: Hearing,
    random: np.random.Generator,
    cohort: Cohort,
    first_run: int,
) -> int:
    """Continue the runs from the first on, in place, and return the first that is unfinished.

    It is one function, as a call would count references to every array that it took.
    """
    tiles, place_of, bitsets, bitset_of, legal, fields, shifts, radices = languages
    (nodes, idle, bounds), (cumulative, guide, stops, cap) = tree, hearing
    others, keys, held, parsers, (reads, offsets, spans, flips) = pools
    budget, words = SENTENCES_PER_CALL, bitsets.shape[1]
    for run in range(first_run, len(cohort.grammars)):
        grammar, memory, time = cohort.grammars[run], cohort.memories[run], cohort.times[run]
        last = min(cap, time + budget)
        while time < last and not _bit(stops[unsigned(memory), unsigned(grammar >> 6)], grammar):
            # Most sentences are parsed and change nothing, so they pass in a loop of their own.
            waits = idle[unsigned(memory)] and _bit(legal[unsigned(grammar >> 6)], grammar)
            place, word = (
                unsigned(place_of[unsigned(grammar >> TILE_BITS)]),
                grammar >> 6 & words - 1,
            )
            passed = True
            while passed and time < last:
                time, chance = time + 1, random.random()
                sentence = unsigned(guide[unsigned(chance * len(guide))])
                while cumulative[sentence] <= chance:
                    sentence += unsigned(1)
                own = unsigned(bitset_of[place, sentence])
                passed = waits & _bit(bitsets[own, unsigned(word)], grammar) != 0
            node, drawn = nodes[unsigned(memory), 3] if waits else memory, grammar
            while not passed:
                row = unsigned(node)
                kind, first, second, node = (
                    nodes[row, 0],
                    nodes[row, 1],
                    nodes[row, 2],
                    nodes[row, 3],
                )
                named = drawn if first == DRAWN else grammar ^ first
                if kind == END:
                    grammar, memory, passed = named, second, True
                elif kind == PARSES:
                    if _bit(legal[unsigned(named >> 6)], named):
                        own = unsigned(
                            bitset_of[unsigned(place_of[unsigned(named >> TILE_BITS)]), sentence]
                        )
                        node += _bit(bitsets[own, unsigned(named >> 6 & words - 1)], named)
                elif kind == CHOICE:
                    node += int(random.random() * first)
                elif kind == LEGAL:
                    node += _bit(legal[unsigned(named >> 6)], named)
                elif kind == VALUE:
                    node += (grammar & fields[first]) >> shifts[first]
                elif kind == CHANGE:
                    old = ((grammar ^ second) & fields[first]) >> shifts[first]
                    other = int(random.random() * (radices[first] - 1))
                    node += (old ^ other + (other >= old)) - 1
                elif kind == WEIGHTED:
                    chance = random.random()
                    while bounds[node] <= chance:
                        node += 1
                elif first == OTHER:
                    low, high = 0, len(others)
                    if held:
                        low = int(np.searchsorted(keys, grammar & held))
                        high = int(np.searchsorted(keys, grammar & held, side="right"))
                    count = high - low - _bit(legal[unsigned(grammar >> 6)], grammar)
                    if low < high:
                        drawn = others[low + int(random.random() * count)]
                        drawn = others[high - 1] if drawn == grammar else drawn
                elif first == PARSER:
                    rank, tile = int(random.random() * parsers[sentence, -1]), 0
                    if parsers[sentence, -1]:
                        while parsers[sentence, tile] <= rank:
                            tile += 1
                        rank -= parsers[sentence, tile - 1] if tile else 0
                        parsing = bitsets[bitset_of[tile, sentence]]
                        drawn = _ranked(parsing, legal[tiles[tile] * words :], rank)
                        drawn |= tiles[tile] << TILE_BITS
                else:
                    entry = offsets[sentence] + gathered(grammar, reads[sentence])
                    drawn ^= flips[spans[entry, 0] + int(random.random() * spans[entry, 1])]
        budget -= time - cohort.times[run]
        cohort.grammars[run], cohort.memories[run], cohort.times[run] = grammar, memory, time
        if not budget:
            return run
    return len(cohort.grammars)
