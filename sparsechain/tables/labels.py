"""Telling an undeclared parameter's column from one that only labels the rows.

A wrong guess changes every result, so a column that the table gives no reason to trust is refused.
"""

import re
from collections.abc import Sequence

import numpy as np

from sparsechain.runtime.arrays import Array
from sparsechain.tables.columns import Column
from sparsechain.tables.grammars import COLAG_PARAMETERS, Patterns
from sparsechain.tables.titles import plain

_SYMBOL = re.compile(
    rf"[^\W\d]|(p|x|b|bit|par|param\w*) ?\d+|{COLAG_PARAMETERS.replace(' ', '|')}", re.I
)
_CATEGORY = re.compile(r"(.* )?(type|kind|class|category|clause|group|set|status|length|level)")


def shares(settings: Array, column: Column, sentences: Column) -> bool:
    """Whether some setting of the other columns has a sentence under two of this one's values.

    A label does so only where a row is repeated.
    """
    rows = settings * len(sentences.texts) + sentences.codes
    return len(np.unique(rows * len(column.texts) + column.codes)) > len(np.unique(rows))


def settings_of(patterns: Patterns, without: int = 0) -> Array:
    """A number for each row's pattern, leaving out the parameter with this field."""
    keys = (patterns.masks.astype(np.int64) & ~without) << 32
    numbers: Array = np.unique(keys | patterns.values & ~np.int64(without), return_inverse=True)[1]
    return numbers


def most_doubtful(
    patterns: Patterns, columns: Sequence[Column], declared: Sequence[bool], sentences: Column
) -> int | None:
    """Of the parameters' columns that may be labels, the one least like the rest."""
    space = patterns.space
    spellings = [parameter.values for parameter in space.parameters]
    before = [column.place < sentences.place for column in columns]
    beside = [2 * before.count(side) >= len(columns) for side in before]

    def is_sure(index: int) -> bool:
        column = columns[index]
        if len(columns) == 1 or declared[index] or "*" in column.texts:
            return True
        values = spellings[index]
        # A lone column of numbers titled `n` is a count.
        plausible = spellings.count(values) > 1 or not values[0].isdigit()
        if plausible and beside[index] and _SYMBOL.fullmatch(plain(column.title)):
            return True
        others = settings_of(patterns, space.fields[index])
        # A row's own number tells even repeated rows apart.
        if len(values) < len(others) and shares(others, column, sentences):
            return True
        return (
            beside[index]
            and not _CATEGORY.fullmatch(plain(column.title))
            and _is_crossed(others, column, sentences)
        )

    sure = [is_sure(index) for index in range(len(columns))]
    doubtful = []
    for index, values in enumerate(spellings):
        # A column between two sure parameters with the same values is one too.
        like = [
            other
            for other, each in enumerate(spellings)
            if sure[other] and each == values and before[other] == before[index]
        ]
        if not sure[index] and not (like and like[0] < index < like[-1]):
            doubtful.append((beside[index], spellings.count(values), index))
    return min(doubtful)[-1] if doubtful else None


def _is_crossed(others: Array, column: Column, sentences: Column) -> bool:
    """Whether each setting of the others has as many sentences of each length under every value.

    So it is with a parameter that reorders or restresses every form.
    """
    lengths = np.array([len(text) for text in sentences.texts])[sentences.codes]
    groups = np.unique(others * (lengths.max() + 1) + lengths, return_inverse=True)[1]
    width, size = len(column.texts), len(sentences.texts)
    cells = np.unique((groups * width + column.codes) * size + sentences.codes) // size
    grid = np.bincount(cells, minlength=(groups.max() + 1) * width).reshape(-1, width)
    return width > 1 and bool((grid == grid[:, :1]).all())
