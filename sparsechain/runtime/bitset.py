"""Sets of whole numbers as arrays of words: bit i of word w stands for the number 64 w + i."""

import numpy as np

from sparsechain.runtime.arrays import Array, Integers, Mask, Words
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import swap_bits


def pack(members: Mask) -> Words:
    words = np.zeros(-(-len(members) // 64), np.uint64)
    packed = np.packbits(members, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def unpack(words: Words, count: int) -> Mask:
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little").view(np.bool_)


def contains(words: Words, codes: int | Array) -> Mask:
    codes = np.asarray(codes, np.uint64)
    found: Mask = words[codes >> 6] >> (codes & 63) & 1 == 1
    return found


def members(words: Words) -> Integers:
    """The numbers in a bitset, in order."""
    (used,) = words.nonzero()
    places = np.flatnonzero(unpack(words[used], 64 * len(used)))
    return places if len(used) == len(words) else used[places >> 6] << 6 | places & 63


def renumber(words: Words, origin: int) -> Words:
    """The set of each member XOR the origin."""
    renumbered = np.empty_like(words)
    _renumber(words, origin, renumbered)
    return renumbered


@kernel
def _renumber(words: Words, origin: int, renumbered: Words) -> None:
    for index in range(len(words)):
        word = words[index ^ origin >> 6]
        for bit in range(6):
            if origin >> bit & 1:
                word = swap_bits(word, bit)
        renumbered[index] = word
