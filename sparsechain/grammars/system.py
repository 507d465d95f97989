"""A system: the language of every grammar in a space, held as patterns per sentence.

Kernels are imported where they are used, so that a stored result is shown without loading numba.
"""

import hashlib
import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sparsechain.grammars.space import Pattern, Space
from sparsechain.runtime.arrays import Array, Floats, Integers, Words
from sparsechain.runtime.errors import InputError


def clean_sentence(text: str) -> str:
    """Surrounding spaces, the kind of space and Unicode normal form are not significant."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " ").strip())


@dataclass(frozen=True, eq=False, repr=False)
class System:
    """The language of every grammar in a space of parameters. Get one from `load`.

    A grammar is its code c (see `Space`), and matches a pattern when `c & mask == value`. It has
    a sentence when it matches one of the sentence's patterns and none of `excluded`.

    Attributes
    ----------
    name : str
    space : Space
        The parameters.
    sentences : tuple of str
        Every sentence, in order. A sentence's number is its place here.
    starts, masks, values : ndarray
        Rows `starts[j]:starts[j + 1]` of `masks` and `values` are the patterns of sentence j.
    frequencies : ndarray or None
        One for each row. A sentence's frequency in a grammar is the sum over the rows that match.
    excluded : tuple
        The (mask, value) patterns of the settings that are no grammars.
    names : mapping
        The code of each named grammar.
    code : mapping
        The text of the definition and of its own modules, by file name, if it came from one.
    files : tuple of str
        The files that it was loaded from, which no output may replace.

    Examples
    --------
    >>> system = sc.load("gw3")
    >>> [system.sentences[number] for number in system.language(system.names["SVO-V2"])][-2:]
    ['S V O', 'S V O1 O2']
    """

    name: str
    space: Space
    sentences: tuple[str, ...]
    starts: Integers
    masks: Array
    values: Array
    frequencies: Floats | None
    excluded: tuple[Pattern, ...]
    names: Mapping[str, int]
    code: Mapping[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()

    @classmethod
    def from_rows(
        cls,
        name: str,
        space: Space,
        sentences: Sequence[str],
        sentence_of_row: Array,
        masks: Array,
        values: Array,
        frequencies: Floats | None = None,
        excluded: Sequence[Pattern] = (),
        names: Mapping[str, int] | None = None,
    ) -> "System":
        """Put rows in canonical order. Repeated rows merge, and their frequencies add."""
        if not len(sentence_of_row):
            raise InputError(f"{name}: no grammar has a sentence: give at least one")
        used = np.flatnonzero(np.bincount(sentence_of_row))
        texts = [clean_sentence(sentences[index]) for index in used.tolist()]
        rank = {text: index for index, text in enumerate(sorted(set(texts)))}
        renumbered = np.zeros(len(sentences), np.int32)
        renumbered[used] = [rank[text] for text in texts]
        owners = renumbered[sentence_of_row]
        patterns = np.asarray(masks, np.int64) << 32 | np.asarray(values, np.int64)
        order = np.lexsort((patterns, owners))
        owners, patterns = owners[order], patterns[order]
        firsts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(patterns, prepend=-1))
        return cls(
            name,
            space,
            tuple(rank),
            np.searchsorted(owners[firsts], np.arange(len(rank) + 1)),
            (patterns[firsts] >> 32).astype(np.uint32),
            patterns[firsts].astype(np.uint32),
            None if frequencies is None else np.add.reduceat(frequencies[order], firsts),
            tuple(sorted({*excluded, *space.unused_patterns()})),
            dict(names or {}),
        )

    def __repr__(self) -> str:
        return (
            f"<System {self.name}: {len(self.space)} parameters, {len(self.sentences)} sentences>"
        )

    @cached_property
    def digest(self) -> str:
        """Names the content: equal digests give equal results."""
        head = json.dumps([self.space.radices, self.sentences, self.excluded])
        content = hashlib.sha256(head.encode())
        for array in (self.starts, self.masks, self.values, self.frequencies):
            if array is not None:
                content.update(np.ascontiguousarray(array).data)
        return content.hexdigest()

    @property
    def patterns(self) -> tuple[Integers, Array, Array]:
        """`starts`, `masks` and `values`, as kernels take them."""
        return self.starts, self.masks, self.values

    @cached_property
    def sentence_numbers(self) -> dict[str, int]:
        """Each sentence's place in `sentences`."""
        return {sentence: number for number, sentence in enumerate(self.sentences)}

    @cached_property
    def legal(self) -> Words:
        """The bitset of the grammars that have a sentence."""
        from sparsechain.grammars import subcubes

        masks, values = np.array(self.excluded, np.uint32).reshape(-1, 2).T.copy()
        excluded = subcubes.union(masks, values, self.space.bits)
        return subcubes.union(self.masks, self.values, self.space.bits) & ~excluded

    @cached_property
    def grammars(self) -> Integers:
        """The codes of the legal grammars, in order."""
        from sparsechain.runtime import bitset

        return bitset.members(self.legal)

    @cached_property
    def grammar_count(self) -> int:
        """The number of legal grammars."""
        return int(np.bitwise_count(self.legal).sum())

    def is_legal(self, grammar: int) -> bool:
        """Whether the grammar with this code has a sentence."""
        return bool(int(self.legal[grammar >> 6]) >> (int(grammar) & 63) & 1)

    def language(self, grammar: int) -> Integers:
        """The numbers of a grammar's sentences, in order."""
        return self.weighted_language(grammar)[0]

    def weighted_language(self, grammar: int) -> tuple[Integers, Floats]:
        """A grammar's sentence numbers and their frequencies, all 1 if the system gives none."""
        rows = np.flatnonzero(self.masks & np.uint32(grammar) == self.values)
        if any(grammar & mask == value for mask, value in self.excluded):
            rows = rows[:0]
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        firsts = np.flatnonzero(owners != np.concatenate([[-1], owners[:-1]]))
        if self.frequencies is None:
            return owners[firsts], np.ones(len(firsts))
        return owners[firsts], np.add.reduceat(self.frequencies[rows], firsts)

    def language_classes(self, grammars: Integers, by_frequency: bool = False) -> Integers:
        """For each of these legal grammars, the least of them with the same language.

        With `by_frequency`, the sentences must have the same frequencies too. Languages are told
        apart by a 128-bit hash.
        """
        from sparsechain.grammars import subcubes

        distinct, places = np.unique(grammars, return_inverse=True)
        wanted = np.zeros_like(self.legal)
        np.bitwise_or.at(wanted, distinct >> 6, np.uint64(1) << (distinct & 63).astype(np.uint64))
        keys = np.random.default_rng(0).integers(0, 2**64, (len(self.sentences), 2), np.uint64)
        frequencies = self.frequencies if by_frequency else None
        hashes = subcubes.hash_languages(self.patterns, frequencies, keys, wanted)
        _, firsts, classes = np.unique(hashes.view("V16").ravel(), True, True)
        least: Integers = distinct[firsts[classes[places]]]
        return least
