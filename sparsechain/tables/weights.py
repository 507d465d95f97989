"""Reading a weights file, or any list of sentences with counts."""

import difflib
import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from sparsechain.grammars.system import System, clean_sentence
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.tables.columns import Column, read_columns, sentence_column
from sparsechain.tables.count_lists import count_list, is_clan
from sparsechain.tables.layouts import Layout, choose_layout, opens_body
from sparsechain.tables.numbers import first_of_repeats, parse_weights, readings
from sparsechain.tables.sheets import Sheet, TableLike, open_sheets
from sparsechain.tables.titles import REMARKS, SENTENCE_TITLES, WEIGHT_TITLES, is_force, plain

OTHER_SENTENCE_TITLES = ("string", "word", "form", "shape", "word shape", "utterance")
COUNT_TITLES = ("count", "counts", "frequency", "freq", "tokens", "types", "n")
ID_TITLES = ("id", "sentence id", "index", "row", "rank", "no", "no.", "")


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """A corpus, as `read_counts` returns it.

    Attributes
    ----------
    sentences : tuple of str
        The distinct sentences, in the file's order.
    weights : ndarray
        Each sentence's count: the sum of its rows.
    lines : tuple of int
        The line of the file on which each sentence first stands, counted from 1.
    """

    sentences: tuple[str, ...]
    weights: Floats
    lines: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<Counts: {len(self.sentences):,} sentences weigh {self.weights.sum():,.6g}>"


def read_counts(
    path: TableLike, *, column: str | None = None, system: System | None = None
) -> Counts:
    """Read a corpus: sentences with counts. The rows of one sentence add up.

    Parameters
    ----------
    path : path, DataFrame or Series
        A table of sentences and counts, or the output of `uniq -c` or of CLAN's FREQ.
    column : str, optional
        The column of counts, by its title or by its number from 1.
    system : System, optional
        With a system, none of its sentences is mistaken for a title above the table.

    Returns
    -------
    Counts

    Examples
    --------
    >>> import pandas as pd
    >>> counts = sc.read_counts(pd.Series([15, 12, 15], ["S V O", "S V", "S V O"]))
    >>> counts.sentences, counts.weights.tolist()
    (('S V O', 'S V'), [30.0, 12.0])
    """
    return _counts(_layout(path, column), column, system, is_corpus=True)


def read_weights(path: TableLike, system: System, *, column: str | None = None) -> Floats:
    """Read a table of weights. `sparsechain.read_weights` also takes a mapping, and any system.

    Parameters
    ----------
    path : path, DataFrame or Series
        Sentences and their weights. Each sentence must be in some language of the system.
    system : System
    column : str, optional
        The column of weights, by its title or by its number from 1.

    Returns
    -------
    ndarray
        A weight for each of `system.sentences`: 0 for those that the table does not list.

    Examples
    --------
    >>> import pandas as pd
    >>> float(read_weights(pd.Series({"S V": 3, "S V O": 1}), sc.load("gw3")).sum())
    4.0
    """
    layout = _layout(path, column)
    counts, numbers = _counts(layout, column, system, is_corpus=False), system.sentence_numbers
    for sentence, line in zip(counts.sentences, counts.lines, strict=True):
        if sentence not in numbers:
            raise layout.sheet.error(
                line,
                f"no language of {system.name} has {sentence!r}, and the nearest sentence is "
                f"{_nearest(sentence, system.sentences)!r}: correct the row or delete it",
            )
    weights = np.zeros(len(numbers))
    weights[[numbers[sentence] for sentence in counts.sentences]] = counts.weights
    return weights


def _nearest(sentence: str, sentences: Sequence[str]) -> str:
    folded = sentence.casefold()
    pairs = set(pairwise(f" {folded} "))
    # difflib is too slow for a million sentences, so letter pairs draw up a short list.
    close = heapq.nsmallest(
        500, sentences, lambda other: len(pairs ^ set(pairwise(f" {other.casefold()} ")))
    )
    return max(close, key=lambda s: difflib.SequenceMatcher(None, folded, s.casefold()).ratio())


def _counts(layout: Layout, column: str | None, system: System | None, is_corpus: bool) -> Counts:
    by_id = False
    if system is not None:
        # CoLAG's table of ids knows its sentences by number alone.
        by_id = layout.colag and all(map(str.isdigit, system.sentences))
        for line, row in enumerate(layout.sheet.head[: 0 if layout.headed else layout.start], 1):
            if skipped := system.sentence_numbers.keys() & map(clean_sentence, row):
                raise layout.sheet.error(line, f"{min(skipped)!r} has no weight: add one")
    sentence = 0 if by_id else _sentence_place(layout)
    force = None if by_id else layout.find_force()
    weight = _weight_place(layout, sentence, column)
    columns = read_columns(layout, (sentence, force, weight))
    sentences = sentence_column(columns[sentence], columns.get(force))
    weights = parse_weights(columns[weight], sentences)
    kept = ~_totals(sentences, weights)
    sentences, weights = sentences.only(kept), weights[kept]
    title = plain(layout.titles[weight])
    if is_corpus or title in COUNT_TITLES:
        rows = np.sort(np.unique(sentences.codes, return_index=True)[1])
        weights = np.bincount(sentences.codes, weights).astype(np.float64)[sentences.codes]
    else:
        rows = first_of_repeats([sentences.codes], weights, sentences)
        plain_weights = title in WEIGHT_TITLES and not layout.unread(columns)
        if len(rows) < len(weights) and not plain_weights:
            row = np.setdiff1d(np.arange(len(weights)), rows)[0]
            raise layout.sheet.error(
                sentences.lines[row],
                f"{sentences.cell(row)!r} comes again: keep one row, or title the column 'count' "
                "to add them up",
            )
    layout.report_unread(columns)
    texts = tuple(sentences.cell(row) for row in rows.tolist())
    return Counts(texts, weights[rows], tuple(sentences.lines[rows].tolist()))


def _totals(sentences: Column, weights: Floats) -> Mask:
    """The rows `Total` that hold the sum of all the others, or of those since the last such row."""
    named = [plain(text) in ("total", "sum", "subtotal", "grand total") for text in sentences.texts]
    totals: Mask = np.array(named)[sentences.codes]
    whole, start = weights[~totals].sum(), 0
    for row in np.flatnonzero(totals).tolist():
        sums = [weights[start:row].sum()] * (row > 1) + [whole] * (len(weights) > 2)
        totals[row] = any(math.isclose(weights[row], each, rel_tol=1e-3) for each in sums)
        start = row + 1 if totals[row] else start
    return totals


def _layout(source: TableLike, column: str | None) -> Layout:
    sheets = open_sheets(source)
    tabbed, layout = sheets[0], None
    if not (tabbed.delimiter and is_clan(map(" ".join, tabbed.head))):
        rules = _weight_header, _other_header, partial(_chosen_header, column), _no_header
        layout = choose_layout(sheets, rules)
    if tabbed.delimiter and (layout is None or not _numeric_places(layout)):
        layout = count_list(tabbed) or layout
    if layout is None:
        raise tabbed.error(
            1,
            "found no sentences with weights: name the columns sentence and weight, and separate "
            "cells with tabs, commas or semicolons, or count the lines with `sort | uniq -c`",
        )
    return layout


def _chosen_header(column: str | None, sheet: Sheet, place: int) -> Layout | None:
    """The row that holds the title that the user asked for."""
    row = sheet.head[place]
    if column is None or column.isdigit() or sum(map(bool, row)) < 2:
        return None
    return Layout(sheet, place + 1, row) if column.casefold() in map(str.casefold, row) else None


def _weight_header(sheet: Sheet, place: int) -> Layout | None:
    titles = set(map(plain, sheet.head[place]))
    if titles.isdisjoint(SENTENCE_TITLES) or titles.isdisjoint(WEIGHT_TITLES):
        return None
    return Layout(sheet, place + 1, sheet.head[place])


def _other_header(sheet: Sheet, place: int) -> Layout | None:
    row = sheet.head[place]
    titles = set(map(plain, row))
    known = {*OTHER_SENTENCE_TITLES, *WEIGHT_TITLES, *COUNT_TITLES, "probability"} - {"n"}
    # Years may head columns of counts, but `word 12` is a row of a corpus.
    is_header = not titles.isdisjoint(SENTENCE_TITLES) or (
        not titles.isdisjoint(known) and not any(map(readings, row))
    )
    above = (cell for earlier in sheet.head[:place] for cell in earlier[1:])
    if is_header and sum(map(bool, row)) > 1 and not any(map(readings, above)):
        return Layout(sheet, place + 1, row)
    return None


def _no_header(sheet: Sheet, place: int) -> Layout | None:
    if not opens_body(sheet, place):
        return None
    row = sheet.head[place]
    titles = [str(number + 1) for number in range(len(row))]
    if len(row) > 2 and row[0].isdigit() and is_force(row[1]):
        return Layout(sheet, place, ["id", "force", "sentence", *titles[3:]], False, colag=True)
    return Layout(sheet, place, titles, headed=False)


def _numeric_places(layout: Layout) -> list[int]:
    """The columns in which most cells near the top are numbers."""
    places = []
    for place in range(len(layout.titles)):
        cells = layout.sample(place)
        if cells and 2 * sum(bool(readings(cell)) for cell in cells) >= len(cells):
            places.append(place)
    return places


def _sentence_place(layout: Layout) -> int:
    for titles in (SENTENCE_TITLES, OTHER_SENTENCE_TITLES):
        if (place := layout.find(titles)) is not None:
            return place
    first = layout.sheet.head[layout.start - layout.headed]
    filled = [place for place, cell in enumerate(first) if cell]
    numeric = _numeric_places(layout)
    worded = [place for place in filled if place not in numeric]
    rivals = [first[place] for place in worded if not REMARKS.fullmatch(plain(first[place]))]
    if layout.headed and len(rivals) > 1 and numeric:
        either = " or ".join(map(repr, rivals))
        raise layout.sheet.error(
            layout.start, f"{either} may hold the sentences: title one sentence"
        )
    return first.index(rivals[0]) if layout.headed and rivals else (worded or filled)[0]


def _weight_place(layout: Layout, sentence: int, column: str | None) -> int:
    titles = layout.titles
    places = [place for place in range(len(titles)) if place != sentence]
    counts = [
        place
        for place in _numeric_places(layout)
        if place != sentence and plain(titles[place]) not in ID_TITLES
    ]
    if column is not None:
        chosen = [place for place in places if titles[place].casefold() == column.casefold()]
        chosen = chosen or [place for place in places if str(place + 1) == column]
    elif (named := layout.find(WEIGHT_TITLES)) is not None:
        chosen = [named]
    else:
        chosen = counts or places
    if len(chosen) == 1:
        return chosen[0]
    choices = " or ".join(titles[place] for place in counts)
    problem = "several columns may be the weights" if column is None else f"no column is {column!r}"
    raise layout.sheet.error(
        layout.start + (not layout.headed),
        f"{problem}: choose {choices} with --weights-column"
        if counts
        else "no column holds numbers: add one titled weight",
    )
