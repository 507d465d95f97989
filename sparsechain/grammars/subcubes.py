"""Sets of grammars as bitsets, painted from patterns.

Bit i of word w stands for code 64 w + i. A pattern's low six bits give one word, which is
repeated at every word number that matches its high bits. Those numbers are the pattern's value
with each subset of its free bits, which `subsets` lists.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable

from sparsechain.grammars.space import Space
from sparsechain.runtime.arrays import Array, Integers, Words
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import popcount, scramble, swap_bits, trailing_zeros

# A system's `starts`, `masks` and `values`, as kernels take them.
SentencePatterns = tuple[Integers, Array, Array]


def subsets(free: Any) -> Iterator[int]:
    """Every number whose bits are among those of `free`, from 0 upwards.

    The one after s is (s - free) & free (Knuth, The Art of Computer Programming 4A, 7.1.3). In a
    kernel, `for offset in subsets(free)` compiles to just that, as a loop over a range would.
    """
    subset = 0
    yield subset
    while subset := (subset - free) & free:
        yield subset


# What follows is `subsets` for numba, whose own generators would cost a call for each number.
class _SubsetsType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("subsets", types.int64)


class _SubsetsModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _SubsetsType) -> None:
        slot = types.EphemeralPointer
        members = [
            ("free", types.int64),
            ("subset", slot(types.int64)),
            ("more", slot(types.boolean)),
        ]
        super().__init__(manager, kind, members)


def _begin(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    state = context.make_helper(builder, signature.return_type)
    state.free = context.cast(builder, arguments[0], signature.args[0], types.int64)
    state.subset = cgutils.alloca_once_value(builder, state.free.type(0))
    state.more = cgutils.alloca_once_value(builder, cgutils.int8_t(1))
    return state._getvalue()


def _advance(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    state = context.make_helper(builder, signature.args[0], arguments[0])
    subset = builder.load(state.subset)
    result.set_valid(cgutils.as_bool_bit(builder, builder.load(state.more)))
    result.yield_(subset)
    following = builder.and_(builder.sub(subset, state.free), state.free)
    builder.store(following, state.subset)
    builder.store(builder.zext(cgutils.is_true(builder, following), cgutils.int8_t), state.more)


register_model(_SubsetsType)(_SubsetsModel)
type_callable(subsets)(lambda context: lambda free: _SubsetsType())
lower_builtin(subsets, types.Integer)(_begin)
lower_builtin("iternext", _SubsetsType)(iternext_impl(RefType.UNTRACKED)(_advance))


def _low_words() -> Words:
    mask, value, code = np.ogrid[:64, :64, :64]
    return np.packbits(code & mask == value, bitorder="little").view(np.uint64).reshape(64, 64)


LOW_WORDS = _low_words()


def union(masks: Array, values: Array, bits: int) -> Words:
    """The codes of `bits` bits that match any pattern."""
    words = np.zeros(max(1, 1 << bits >> 6), np.uint64)
    _paint(words, masks, values)
    if bits < 6:
        words &= np.uint64((1 << (1 << bits)) - 1)
    return words


@lru_cache(32)
def settings_in(space: Space, values: tuple[tuple[int, int], ...] = ()) -> Words:
    """The bitset of the settings, legal or not, whose parameters have these values."""
    barred = space.unused_patterns()
    for index, allowed in values:
        others = (value for value in range(space.radices[index]) if not allowed >> value & 1)
        barred += [space.pattern({index: value}) for value in others]
    masks, patterns = np.array(barred, np.uint32).reshape(-1, 2).T.copy()
    nothing = np.zeros(1, np.uint32)
    return union(nothing, nothing, space.bits) & ~union(masks, patterns, space.bits)


@kernel
def _paint(words: Words, masks: Array, values: Array) -> None:
    full = 0
    for row in range(len(masks)):
        while not ~words[full]:
            full += 1
            if full == len(words):
                return
        mask, value = np.int64(masks[row]), np.int64(values[row])
        low = LOW_WORDS[mask & 63, value & 63]
        for offset in subsets(~(mask >> 6) & (len(words) - 1)):
            words[value >> 6 | offset] |= low


@allocating_kernel
def paint_sentence(
    patterns: SentencePatterns, sentence: int, allowed: Words, words: Words, touched: Integers
) -> Integers:
    """Paint the allowed grammars of a sentence into empty words, and list the words painted."""
    starts, masks, values = patterns
    count = 0
    for row in range(starts[sentence], starts[sentence + 1]):
        mask, value = np.int64(masks[row]), np.int64(values[row])
        low = LOW_WORDS[mask & 63, value & 63]
        for offset in subsets(~(mask >> 6) & (len(words) - 1)):
            word = value >> 6 | offset
            found = low & allowed[word]
            if found and not words[word]:
                touched[count] = word
                count += 1
            words[word] |= found
    return touched[:count]


@included
def flipped(words: Words, word: int, flip: int) -> np.uint64:
    """One word of the set of the codes c for which c XOR flip is in `words`."""
    bits: np.uint64 = words[word ^ flip >> 6]
    low = flip & 63
    while low:
        bits = swap_bits(bits, trailing_zeros(np.uint64(low)))
        low &= low - 1
    return bits


def hash_languages(
    patterns: SentencePatterns, frequencies: Array | None, keys: Words, wanted: Words
) -> Words:
    """For each wanted grammar in order, the sums of the two scrambled keys of its sentences.

    With frequencies, a key is first mixed with the sentence's total frequency.
    """
    counts = np.bitwise_count(wanted).astype(np.int64)
    size = counts.sum()
    hashes, totals = np.zeros((size, 2), np.uint64), np.zeros(size)
    work = np.full(size, -1, np.int32), np.empty(size, np.int32), totals, totals.view(np.uint64)
    given = np.empty(0) if frequencies is None else frequencies
    _hash_languages(patterns, given, keys, wanted, np.cumsum(counts) - counts, hashes, work)
    return hashes


@kernel
def _hash_languages(
    patterns: SentencePatterns,
    frequencies: Array,
    keys: Words,
    wanted: Words,
    before: Integers,
    hashes: Words,
    work: tuple[Array, Array, Array, Words],
) -> None:
    """`before` counts the wanted grammars in earlier words, which gives a grammar's row."""
    starts, masks, values = patterns
    last_sentence, touched, totals, total_bits = work
    for sentence in range(len(starts) - 1):
        count = 0
        for row in range(starts[sentence], starts[sentence + 1]):
            mask, value = np.int64(masks[row]), np.int64(values[row])
            for offset in subsets(~(mask >> 6) & (len(wanted) - 1)):
                word = value >> 6 | offset
                found = LOW_WORDS[mask & 63, value & 63] & wanted[word]
                while found:
                    below = ~found & (found - np.uint64(1))
                    place = before[word] + popcount(wanted[word] & below)
                    if last_sentence[place] != sentence:
                        last_sentence[place], totals[place], touched[count] = sentence, 0.0, place
                        count += 1
                    if len(frequencies):
                        totals[place] += frequencies[row]
                    found &= found - np.uint64(1)
        for index in range(count):
            place = touched[index]
            hashes[place, 0] += scramble(keys[sentence, 0] ^ total_bits[place])
            hashes[place, 1] += scramble(keys[sentence, 1] ^ total_bits[place])
