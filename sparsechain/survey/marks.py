"""What each sentence says about each parameter, from one pass over the sentences.

A sentence's **mark** for a parameter is the value's digit if all of its grammars have that value.
Otherwise it is `*` (ambiguous) if changing only that parameter can lose the sentence, and `~`
(irrelevant) if not.
"""

from dataclasses import dataclass
from typing import TextIO

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.grammars.space import Space
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Array, Integers, Words
from sparsechain.runtime.machine import require_memory
from sparsechain.survey import kernels
from sparsechain.tables.writer import cell, write_rows


@dataclass(frozen=True)
class Scan:
    """The results of `kernels.scan_sentences`. A flip is a change to one parameter's field."""

    flips: Integers
    paired: Words
    losing: Words
    totals: Integers
    sizes: Integers
    marks: Array


def scan_system(system: System) -> Scan:
    space, legal, flips = system.space, system.legal, system.space.flips
    require_memory(3 * len(flips) * legal.nbytes, f"surveying {system.name}")
    paired = np.stack([kernels.neighbours(legal, flip) for flip in flips.tolist()])
    losing, totals = np.zeros_like(paired), np.zeros((len(flips), 2), np.int64)
    sentences = np.zeros((len(system.sentences), 4), np.int64)
    kernels.scan_sentences(system.patterns, legal, flips, paired, losing, totals, sentences)
    return Scan(flips, paired, losing, totals, sentences[:, 0], _marks(space, sentences))


def _marks(space: Space, sentences: Integers) -> Array:
    sizes, ones, zeros, relevant = sentences.T
    marks = space.texts(ones & ~zeros).view("S1").reshape(len(sizes), len(space))
    for index, field in enumerate(space.fields):
        mixed = (ones & zeros & field != 0) | (sizes == 0)
        marks[mixed, index] = np.where(relevant[mixed] & field, b"*", b"~")
    return marks


def sentence_marks(system: SystemLike) -> dict[str, str]:
    """What each sentence says about the parameters, as one mark for each.

    The mark is the value's digit if all of the sentence's grammars have that value; else `*` if
    one of them has a neighbour on that parameter that lacks the sentence; else `~`.

    Parameters
    ----------
    system : str, path, DataFrame or System
        Anything that `load` takes.

    Returns
    -------
    dict
        Each sentence's marks, in the order of the parameters.

    Examples
    --------
    >>> sc.sentence_marks("gw3")["Adv S V O"]
    '010'
    """
    system = load(system)
    scan = scan_system(system)
    texts = scan.marks.view(f"S{len(system.space)}").ravel().astype(str).tolist()
    return {system.sentences[number]: texts[number] for number in np.flatnonzero(scan.sizes)}


def write_marks(system: SystemLike, stream: TextIO) -> None:
    """Write `sentence_marks` as a tab-separated table, with a column for each parameter.

    Parameters
    ----------
    system : str, path, DataFrame or System
        Anything that `load` takes.
    stream : text file
        Where to write.

    Examples
    --------
    >>> with open("marks.tsv", "w", encoding="utf-8") as stream:
    ...     sc.write_marks("gw3", stream)
    """
    system = load(system)
    titles = ["sentence", *(parameter.name for parameter in system.space.parameters)]
    write_rows(stream, [map(cell, titles)])
    write_rows(stream, ([cell(text), *marks] for text, marks in sentence_marks(system).items()))
