"""The body of a table as columns, each holding its distinct texts once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import count, islice
from operator import itemgetter
from typing import TypeVar

import numpy as np

from sparsechain.grammars.system import clean_sentence
from sparsechain.runtime.arrays import Array, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.tables.layouts import Layout
from sparsechain.tables.sheets import QuoteError, Row, Sheet, is_error, tidy
from sparsechain.tables.titles import FORCES, GRAMMAR_TITLES, NOTE, plain

Read = TypeVar("Read")

BATCH_ROWS = 512
_FILL = "fill it, delete the row, or start a note with #"


@dataclass(frozen=True)
class Column:
    """Row i holds `texts[codes[i]]` and stands on line `lines[i]`."""

    sheet: Sheet
    place: int
    title: str
    texts: list[str]
    codes: Array
    lines: Array

    def error(self, text: str, problem: str) -> InputError:
        """An error at the first line that holds this text."""
        return self.sheet.error(self.lines[self.holds(text).argmax()], problem)

    def holds(self, text: str) -> Mask:
        found: Mask = self.codes == (self.texts.index(text) if text in self.texts else -1)
        return found

    def cell(self, row: int) -> str:
        text: str = self.texts[self.codes[row]]
        return text

    def mapped(self, change: Callable[[str], str]) -> "Column":
        numbers = numbering()
        recoded = np.array([numbers[change(text)] for text in self.texts], np.int32)
        return replace(self, texts=list(numbers), codes=recoded[self.codes])

    def only(self, rows: Array) -> "Column":
        """These rows, given as a mask or by their places."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        texts = [text for text, kept in zip(self.texts, used.tolist(), strict=True) if kept]
        recoded = np.cumsum(used, dtype=np.int32) - 1
        return replace(self, texts=texts, codes=recoded[codes], lines=self.lines[rows])


def numbering() -> dict[str, int]:
    return defaultdict(count().__next__)


def read_columns(layout: Layout, places: Iterable[int | None]) -> dict[int | None, Column]:
    """These columns by their places, without empty rows, comments, notes and repeated headers."""
    wanted = sorted({place for place in places if place is not None})
    tabbed = layout.sheet.delimiter == "\t"
    if layout.colag and tabbed:
        # No cell of CoLAG's holds a tab, and splitting is much faster than parsing quotes.
        columns = [c.mapped(lambda text: text.strip('" ')) for c in _scan(layout, wanted, False)]
    else:
        columns = with_quotes(layout.sheet, lambda quoted: _scan(layout, wanted, quoted))
    empty = np.logical_and.reduce([column.holds("") for column in columns])
    header = np.logical_and.reduce([column.holds(column.title) for column in columns])
    kept = ~(empty | header & layout.headed | _notes(columns, empty))
    if not kept.any():
        raise layout.sheet.error(layout.start, "no rows follow the header: add at least one")
    return {place: column.only(kept) for place, column in zip(wanted, columns, strict=True)}


def with_quotes(sheet: Sheet, read: Callable[[bool], Read]) -> Read:
    """Read the sheet as quoted, or else as plain text if it is tab-separated."""
    try:
        return read(True)
    except QuoteError:
        if sheet.delimiter != "\t":
            raise
        # Plain tab-separated text has no quoting: `"ta.ta` is a word with initial stress.
        return read(False)


def refuse_errors(columns: Iterable[Column]) -> None:
    for column in columns:
        if text := next(filter(is_error, column.texts), None):
            raise column.error(
                text, f"a cell holds the error {text}: mend its formula, or delete it"
            )


def _notes(columns: list[Column], empty: Mask) -> Mask:
    """Rows of a lone first cell that starts like `Source:`, or is prose set off below the table."""
    first, *others = columns
    alone: Mask = np.logical_and.reduce([~empty, *(column.holds("") for column in others)])
    if not others or not alone.any():
        return alone & False
    notes: Mask = np.array([bool(NOTE.match(text)) for text in first.texts])[first.codes]
    # Where sentences come first, prose may be a sentence that has lost the rest of its row.
    if plain(first.title) in GRAMMAR_TITLES:
        below = ~np.logical_or.accumulate(~(alone | empty)[::-1])[::-1]
        prose = np.array([text[:1].isalpha() and " " in text for text in first.texts])
        notes |= np.logical_or.accumulate(below & empty) & prose[first.codes]
    return notes & alone


def _scan(layout: Layout, places: list[int], quoted: bool) -> list[Column]:
    rows = islice(layout.sheet.rows(quoted), layout.start, None)
    # A legend may make the header far wider than the columns that are read.
    least, width, done = max(places) + 1, len(layout.titles), layout.start
    numberings = [numbering() for _ in places]
    parts = [[np.empty(0, np.int32)] for _ in places]
    while batch := list(islice(rows, BATCH_ROWS)):
        for offset, row in enumerate(batch):
            if not least <= len(row) <= width or row[0][:1] in "#`":
                row = _checked(layout, row, done + offset + 1)
                batch[offset] = row + [""] * (least - len(row))
        for place, numbers, part in zip(places, numberings, parts, strict=True):
            cells = map(itemgetter(place), batch)
            part.append(np.fromiter(map(numbers.__getitem__, cells), np.int32, len(batch)))
        done += len(batch)
    lines = np.arange(layout.start + 1, done + 1, dtype=np.int32)
    columns = (
        Column(layout.sheet, place, layout.titles[place], list(texts), np.hstack(part), lines)
        for place, texts, part in zip(places, numberings, parts, strict=True)
    )
    return [column.mapped(tidy) for column in columns]


def _checked(layout: Layout, row: Row, line: int) -> Row:
    """The row, or no cells for a comment or a note. One with too many cells is refused."""
    width = len(layout.titles)
    if row and (row[0].startswith("```") or (len(row) > width and NOTE.match(row[0]))):
        row = []
    if row and row[0][:1] == "#" and not is_error(row[0]):
        # `#ta.ta#` is no comment where a sentence may stand: `#` marks the edges of a word.
        alone = not any(map(tidy, row[1:])) and not row[0].endswith("#")
        row = [] if alone or plain(layout.titles[0]) == "grammar" else row
    if not layout.colag and any(map(tidy, row[width:])):
        raise layout.sheet.error(
            line,
            f"there are {len(row)} cells for {width} columns: put quotes around a cell that "
            f"holds {layout.sheet.delimiter!r}, or give every column a title",
        )
    return row


def sentence_column(strings: Column, forces: Column | None) -> Column:
    """The sentences. In CoLAG a sentence is its force, a space and its string."""
    for column in filter(None, (strings, forces)):
        refuse_errors([column])
        if "" in column.texts:
            raise column.error("", f"the {column.title} cell is empty: {_FILL}")
    for text in strings.texts:
        if "\n" in text and (strings.sheet.delimiter or "\t") in text:
            raise strings.error(text, "a quote runs on into the next row: close it on this line")
    if forces is not None:
        forces = forces.mapped(str.upper)
        for text in forces.texts:
            if text not in FORCES:
                raise forces.error(text, f"{text!r} is no force: write {' or '.join(FORCES)}")
        size = len(strings.texts)
        pairs, codes = np.unique(forces.codes * np.int64(size) + strings.codes, return_inverse=True)
        texts = [f"{forces.texts[pair // size]} {strings.texts[pair % size]}" for pair in pairs]
        strings = replace(strings, texts=texts, codes=codes)
    return strings.mapped(clean_sentence)
