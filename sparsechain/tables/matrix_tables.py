"""A transition matrix as a table: a row and a column for each state, or a row for each step."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from sparsechain.grammars.spelling import fold
from sparsechain.grammars.system import clean_sentence
from sparsechain.runtime.errors import InputError
from sparsechain.solvers.states import align
from sparsechain.tables.cells import Cells
from sparsechain.tables.columns import Column, read_columns, refuse_errors
from sparsechain.tables.layouts import Layout, choose_layout, report_ignored
from sparsechain.tables.numbers import parse_numbers, readings
from sparsechain.tables.sheets import Sheet, open_sheets
from sparsechain.tables.titles import REMARKS, plain

log = logging.getLogger(__name__)

# The columns of a table of transitions, and the titles that each may have.
STEP_TITLES = {
    "from": ("from", "source", "state", "from state"),
    "to": ("to", "target", "destination", "next", "next state", "to state"),
    "probability": ("chance", "probability", "prob", "p", "weight", "count", "n"),
}


def read_matrix_table(path: Path) -> tuple[coo_array, Sequence[Hashable] | None]:
    """The matrix, and its labels if it has any."""
    sheets = open_sheets(path)
    if layout := choose_layout(sheets, [_steps_header]):
        return _from_steps(layout)
    if sheets[0].delimiter:
        sheets.append(_spaced(sheets[0]))
    counts = [sum(map(_holds_numbers, sheet.head)) for sheet in sheets]
    if not any(counts):
        raise sheets[0].error(
            1,
            "found no matrix: give each state a row and a column, or title three columns from, "
            "to and probability",
        )
    if not sheets[0].delimiter and np.count_nonzero(counts) > 1:
        raise InputError(f"several sheets of {path} hold numbers: save one as its own file")
    return _from_square(Cells.read(sheets[int(np.argmax(counts))]))


def _spaced(tabbed: Sheet) -> Sheet:
    """The file split at any white space, as NumPy and R write it."""
    head = [" ".join(row).split() for row in tabbed.head]
    return replace(
        tabbed,
        delimiter=" ",
        head=head,
        rows=lambda _: (
            [c.strip('"') for c in " ".join(row).split()] for row in tabbed.rows(False)
        ),
    )


def _holds_numbers(row: Sequence[str]) -> bool:
    """Whether most cells after the first are numbers, so that the others are slips."""
    cells = [cell for cell in row[1:] if cell][:50]
    return 2 * sum(bool(readings(cell)) for cell in cells) > len(cells)


def _steps_header(sheet: Sheet, place: int) -> Layout | None:
    titles = set(map(plain, row := sheet.head[place]))
    lacking = [name for name, known in STEP_TITLES.items() if titles.isdisjoint(known)]
    # With only two rows, this may be a square whose states are called `source` and `target`.
    if len(row) == 2 and len(lacking) == 1 and sum(map(_holds_numbers, sheet.head[place:])) > 2:
        raise sheet.error(place + 1, f"the transitions have no column {lacking[0]!r}: add one")
    return None if lacking else Layout(sheet, place + 1, row)


def _from_steps(layout: Layout) -> tuple[coo_array, list[Hashable]]:
    places = [layout.find(titles) for titles in STEP_TITLES.values()]
    columns = read_columns(layout, places)
    sources, ends, chances = (columns[place] for place in places if place is not None)
    refuse_errors([sources, ends])
    sources, ends = sources.mapped(clean_sentence), ends.mapped(clean_sentence)
    for column in (sources, ends):
        if "" in column.texts:
            raise column.error("", f"the {column.title} cell is empty: name a state")

    def refuse(row: int, problem: str) -> InputError:
        return layout.sheet.error(chances.lines[row], f"{chances.cell(row)!r} {problem}")

    layout.report_unread(places)
    _warn_of_twins(sources, ends)
    entries = parse_numbers(chances, refuse, signed=True), (sources.codes, ends.codes)
    return align(coo_array(entries), sources.texts, ends.texts)


def _warn_of_twins(sources: Column, ends: Column) -> None:
    """A slip of letter case makes a new state, which absorbs. But `AA` and `aa` may be meant."""
    spellings, moving = {fold(text): text for text in sources.texts}, set(sources.texts)
    for text in ends.texts:
        if text not in moving and (twin := spellings.setdefault(fold(text), text)) != text:
            log.warning(
                "%s: %r and %r are read as two states, and the first absorbs.",
                *(ends.sheet.name, text, twin),
            )
            return


def _from_square(cells: Cells) -> tuple[coo_array, Sequence[Hashable] | None]:
    cells = _without_remarks(replace(cells, texts=list(map(clean_sentence, cells.texts))))
    count, width, texts = *cells.codes.shape, cells.row
    first = next((row for row in range(count) if _holds_numbers(texts(row))), count - 1)
    margin = [cells.label(row) for row in range(count)]

    def shared(row: int) -> int:
        """The labels that a row shares with the first column. A header's corner is no number."""
        if readings(margin[row]) and texts(row)[-1]:
            return 0
        return len({*map(fold, texts(row))} & {*map(fold, margin[row + 1 :])} - {""})

    if shared(header := max(range(first + 1), key=shared)):
        # R leaves the corner out.
        titles = texts(header)[1:] if texts(header)[-1] else texts(header)[:-1]
        _check_labels(margin[header + 1 :], titles, cells.sheet, int(cells.rows[header]))
        matrix = _numbers(cells.part(slice(header + 1, None), slice(1, None)))
        return align(matrix, margin[header + 1 :], titles)
    has_titles = bool(first) and all(texts(first - 1)[1:])
    if count - first == width - 1 and not has_titles and not all(map(readings, margin[first:])):
        return _numbers(cells.part(slice(first, None), slice(1, None))), margin[first:]
    # Titles that are numbers make one row too many.
    if count - first == width + 1 and len(set(filter(str.isdecimal, texts(first)))) == width:
        first, has_titles = first + 1, True
    if count - first != width:
        raise cells.sheet.error(
            int(cells.rows[first]),
            f"there are {count - first} rows of {width} cells: give a square of numbers, or name "
            "each state alike in the first row and the first column",
        )
    labels = texts(first - 1) if has_titles else None
    return _numbers(cells.part(slice(first, None), slice(None))), labels


def _without_remarks(cells: Cells) -> Cells:
    """Leave out the columns that are titled as remarks, are no state, and hold only words."""
    turned = cells.transposed()
    states, remarks = set(turned.row(0)), {}
    for place in range(1, len(cells.columns)):
        title = turned.label(place)
        if title and title not in states and REMARKS.fullmatch(plain(title)):
            filled = turned.filled(place)
            if filled and not any(map(readings, filled)):
                remarks[place] = repr(title)
    report_ignored(cells.sheet, list(remarks.values()))
    return cells.part(slice(None), np.delete(np.arange(len(cells.columns)), list(remarks)))


def _check_labels(rows: list[str], columns: list[str], sheet: Sheet, line: int) -> None:
    if "" in rows or "" in columns:
        raise sheet.error(line, "a row or a column has no label: give it one")
    # Otherwise a slip in one label would make a new state, which absorbs.
    alone = set(rows) ^ set(columns) if len(rows) == len(columns) else set()
    for row, column in zip(rows, columns, strict=False):
        if row in alone and column in alone:
            raise sheet.error(
                line,
                f"the row {row!r} and the column {column!r} may be one state: spell them alike, "
                "or give each a row and a column",
            )


def _numbers(cells: Cells) -> coo_array:
    """An empty cell is 0."""
    rows, places = cells.codes.nonzero()
    # Cells from all columns stand in one, so that they settle the decimal mark together.
    whole = Column(cells.sheet, 0, "", cells.texts, cells.codes[rows, places], cells.rows[rows])

    def refuse(entry: int, problem: str) -> InputError:
        return cells.error(rows[entry], places[entry], f"{whole.cell(entry)!r} {problem}")

    column = whole.only(np.arange(len(rows)))
    numbers = parse_numbers(column, refuse, signed=True, places=cells.columns[places] - 1)
    return coo_array((numbers, (rows, places)), cells.codes.shape)
