"""Language tables as grids: sentences down and grammars across, or the reverse.

Both are read as if the grammars ran across. Each row then has a **label**: the first rows say which
grammar a column is, by bits, by name or by a parameter's value, and the rest are sentences.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from sparsechain.runtime.arrays import Array, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.tables import grammars, marks, parameters
from sparsechain.tables.cells import Cells
from sparsechain.tables.columns import Column, sentence_column
from sparsechain.tables.entries import Entries
from sparsechain.tables.layouts import Layout, report_ignored
from sparsechain.tables.sheets import Sheet, is_error
from sparsechain.tables.titles import (
    NAME_TITLES,
    REMARKS,
    SENTENCE_TITLES,
    WEIGHT_TITLES,
    plain,
)

log = logging.getLogger(__name__)

NUMBERED = re.compile(r"(p|par|param\w*) ?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """Which rows of the cells hold the bits, the names, the parameters and the sentences."""

    cells: Cells
    bits: int | None
    names: int | None
    parameters: list[int]
    sentences: list[int]
    announced: bool  # whether a row labelled `sentence` stands above the sentences
    weights: Column | None
    ignored: list[str]

    @property
    def has_settings(self) -> bool:
        return self.bits is not None or bool(self.parameters)


def grid_layout(sheet: Sheet, place: int) -> Layout | None:
    """A rule for `choose_layout`: the top of the sheet is a grid that gives the settings."""
    found = not place and any(grid.has_settings for grid in _grids(Cells.of(sheet, sheet.head)))
    return Layout(sheet, 0, [], grid=True) if found else None


def is_grid_of_names(sheet: Sheet) -> bool:
    return bool(_grids(Cells.of(sheet, sheet.head)))


def read_grid(sheet: Sheet) -> Entries:
    cells = Cells.read(sheet)
    grids = [grid for grid in _grids(cells) if grid.has_settings]
    if len(grids) > 1:
        titles = {False: SENTENCE_TITLES, True: NAME_TITLES}
        grids = [grid for grid in grids if plain(grid.cells.label(0)) in titles[grid.cells.turned]]
    if len(grids) != 1:
        raise sheet.error(
            int(cells.rows[0]),
            "the sentences may run down or across: title the first column sentence or grammar",
        )
    (grid,) = grids
    cells = grid.cells
    body = cells.part(np.array([0, *grid.sentences]), slice(None))
    labels = replace(body.transposed().column(0), title="sentence")
    settings = [cells.column(row) for row in grid.parameters]
    accepted = _accepted(body)
    ignored = grid.ignored
    if grid.bits is None:
        patterns = _from_parameters(grid, settings, accepted)
    else:
        patterns = grammars.from_bits(cells.column(grid.bits))
        if settings and len(settings) != len(patterns.space):
            raise _unclear(cells, grid.parameters[0], "put the title sentence before the sentences")
        ignored = [*ignored, *(repr(column.title) for column in settings)]
        _refuse_repeated_bits(grid, patterns, accepted)
    report_ignored(sheet, ignored)
    sentences = sentence_column(labels, None)
    log.info("%s: the sentences start with %r.", sheet.name, sentences.cell(0))
    names = {} if grid.names is None else grammars.names_of(cells.column(grid.names), patterns)
    # A rejection matters only where another row or column might contradict it.
    distinct = len(np.unique(patterns.values[patterns.masks == sum(patterns.space.fields)]))
    apart = (len(sentences.texts), distinct) == accepted.shape
    rows, columns = np.nonzero(accepted | (not apart))
    return Entries(
        patterns.only(columns),
        sentences.only(rows),
        accepted[rows, columns],
        None if grid.weights is None else grid.weights.only(np.array(grid.sentences)[rows] - 1),
        names,
    )


def _grids(cells: Cells) -> list[Grid]:
    """The ways in which the cells make a grid: with the grammars across, or down."""
    if min(cells.codes.shape) < 2:
        return []
    return list(filter(None, (_across(cells), _down(cells))))


def _is_remark(title: str) -> bool:
    if title.startswith("#"):
        return not (title.endswith("#") and len(title) > 1) and not is_error(title)
    return bool(REMARKS.fullmatch(plain(title))) and plain(title) not in NAME_TITLES


def _across(cells: Cells) -> Grid | None:
    announces = np.array([plain(text) in SENTENCE_TITLES for text in cells.texts])[cells.codes]
    row, first = np.unravel_index(announces.argmax(), announces.shape)
    if not cells.codes[row + 1 :, first].any():
        return None
    titles = cells.row(int(row))
    turned = cells.transposed()
    weight = next((p for p, title in enumerate(titles) if plain(title) in WEIGHT_TITLES), None)

    def is_grammar(place: int) -> bool:
        if titles[place]:
            return place != weight and not _is_remark(titles[place])
        # Marks without a title are a grammar's: one that the rows above describe, or else a slip.
        return bool(row) or marks.are_marks(turned.filled(place))

    places = list(filter(is_grammar, range(first + 1, len(titles))))
    others = sorted(set(range(len(titles))) - {int(first), weight, *places})
    weights = None if weight is None else turned.column(weight)
    ignored = [repr(titles[place] or int(cells.columns[place])) for place in others]
    return _parts(cells.part(slice(None), np.array([first, *places])), weights, ignored)


def _down(cells: Cells) -> Grid | None:
    header = int(np.argmax(2 * np.count_nonzero(cells.codes, axis=1) > cells.codes.shape[1]))
    turned = cells.part(slice(header, None), slice(None)).transposed()
    rows, ignored = [], []
    for row in range(len(turned.rows)):
        title, filled = turned.label(row), turned.filled(row)
        # These titles belong to a table with a row for each sentence of each grammar.
        is_text = plain(title) in SENTENCE_TITLES and filled and not _are_bits(filled)
        if is_text or plain(title) in WEIGHT_TITLES or marks.is_judgement(title):
            return None
        # `an example` may be a sentence, and an untitled first column holds the grammars.
        is_sentence = (" " in title or not title) and title[:1] != "#" and marks.are_marks(filled)
        is_index = filled == [str(number) for number in range(len(filled))] and len(filled) > 2
        if _is_remark(title) and not is_sentence and (title or row or is_index):
            ignored.append(repr(title or int(turned.rows[row])))
        else:
            rows.append(row)
    return _parts(turned.part(np.array(rows, np.int64), slice(None)), None, ignored)


def _are_bits(cells: Sequence[str]) -> bool:
    """Whether most cells are bits, so that the others are slips."""
    bits = [cell for cell in map(grammars.bare_bits, cells) if re.fullmatch("[01*]+", cell)]
    return 2 * len(bits) > len(cells) and (len(set(bits)) == len(cells) or max(map(len, bits)) > 1)


def _are_names(cells: Sequence[str]) -> bool:
    values = set(map(marks.spelled, cells))
    return len(values) == len(cells) and not any(values <= set(p) for p in parameters.SWITCHES)


def is_declared(title: str) -> bool:
    return bool(parameters.DECLARATION.fullmatch(title) or NUMBERED.fullmatch(plain(title)))


def _parts(cells: Cells, weights: Column | None, ignored: list[str]) -> Grid | None:
    """The grid that these cells make with the grammars across, if they make one."""
    if min(cells.codes.shape) < 2 or re.fullmatch("[0-9*]+", cells.label(0)):
        return None
    titles = [plain(cells.label(row)) for row in range(len(cells.rows))]
    announcer = next((row for row, title in enumerate(titles) if title in SENTENCE_TITLES), -1)
    bits, names, settings, sentences = _rows_by_part(cells, titles, announcer)
    spellings = np.array([marks.spelled(text) for text in cells.texts], object)
    if announcer < 0 or (not announcer and bits is None):
        leading = _leading_parameters(cells, spellings, sentences)
        settings, sentences = settings + leading, sentences[len(leading) :]
    # A header that is repeated for each page is no sentence.
    heading = cells.codes[max(announcer, 0)]
    sentences = [row for row in sentences if (cells.codes[row] != heading).any()]
    body = cells.codes[sentences]
    # A sentence on several rows belongs to a table with a column for each parameter.
    if bits is None and len(np.unique(body, axis=0)) > len(np.unique(body[:, 0])):
        return None
    tally = np.bincount(body[:, 1:].ravel(), minlength=len(spellings))
    marked = sum(tally[code] for code, mark in enumerate(spellings) if mark in marks.MARKS)
    if sentences and (2 * marked > tally[1:].sum() or (bits == announcer and not cells.turned)):
        return Grid(cells, bits, names, settings, sentences, announcer >= 0, weights, ignored)
    return None


def _rows_by_part(
    cells: Cells, titles: list[str], announcer: int
) -> tuple[int | None, int | None, list[int], list[int]]:
    """The rows of the bits, the names, the parameters and the sentences.

    `announcer` is the row that is labelled `sentence`, or -1.
    """
    bits = names = None
    settings: list[int] = []
    for row, title in enumerate(titles):
        filled = cells.filled(row)
        is_heading = title in (*SENTENCE_TITLES, *NAME_TITLES, "bits", "")
        if bits is not None and row > announcer >= 0 and not is_heading:
            break
        if is_declared(cells.label(row)):
            settings.append(row)
        elif (
            bits is None
            and _are_bits(filled)
            and (is_heading or (not row and max(map(len, filled)) > 1))
        ):
            bits = row
        elif (is_heading and (row <= announcer or not filled)) or (
            not marks.are_marks(filled) and (is_heading or (not row and _are_names(filled)))
        ):
            names = row if filled and (names is None or titles[names] not in NAME_TITLES) else names
        elif row > announcer:
            break
        elif 2 * len(filled) >= len(cells.columns) or (filled and marks.are_marks(filled)):
            settings.append(row)
    else:
        return bits, names, settings, []
    return bits, names, settings, list(range(row, len(titles)))


def _leading_parameters(cells: Cells, spellings: Array, rows: list[int]) -> list[int]:
    """The first of these rows that are declared, or are spelled unlike the marks below them."""
    alphabet = _alphabet(spellings, cells.codes[rows, 1:])

    def is_parameter(row: int) -> bool:
        spelling = set(spellings[cells.codes[row, 1:]])
        unlike = spelling.isdisjoint({"", *alphabet}) and spelling != {"*"}
        return unlike or is_declared(cells.label(row))

    return list(takewhile(is_parameter, rows))


def _alphabet(spellings: Array, codes: Array) -> set[str]:
    """The marks of the last row that has any but a star, with the marks that go with them."""
    for row in codes[::-1]:
        if seen := marks.MARKS.intersection(spellings[row]) - {"*"}:
            families = [*map(set, marks.NO_YES_PAIRS), marks.TICKS | marks.CROSSES | {"x"}]
            return {mark for family in families if family & seen for mark in family} - {"*"}
    return set()


def _accepted(body: Cells) -> Mask:
    codes = body.codes[1:, 1:]
    spellings = {code: marks.spelled(body.texts[code]) for code in np.unique(codes).tolist()}

    def refuse(mark: str, problem: str) -> InputError:
        code = next(code for code, spelling in spellings.items() if spelling == mark)
        row, column = np.argwhere(codes == code)[0] + 1
        text = body.texts[code]
        return body.error(
            row, column, f"{text} is an error: mend it" if is_error(text) else problem
        )

    yes = marks.yes_marks(list(spellings.values()), refuse)
    return np.isin(codes, [code for code, mark in spellings.items() if mark in yes])


def _from_parameters(grid: Grid, columns: list[Column], accepted: Mask) -> grammars.Patterns:
    """The settings, unless a parameter may be a mere label, or a sentence may be a parameter."""
    cells, found = grid.cells, []
    for column in columns:
        if (pair := parameters.parameter_in(column)) is None:
            raise column.sheet.error(
                column.lines[0],
                f"{column.title!r} shows no two values: if it is a parameter, declare them, as in "
                f"'{column.title} [left|right]', and if not, start its title with #",
            )
        found.append(pair)
    patterns = parameters.patterns_of(found, columns[0])
    spellings = Counter(parameter.values for parameter, _ in found)
    languages = np.unique(accepted, axis=1, return_inverse=True)[1].ravel()
    for (parameter, column), field in zip(found, patterns.space.fields, strict=True):
        # Two languages that differ in this value alone show that it is a parameter.
        others = patterns.values.astype(np.int64) & ~field
        matters = len(np.unique(others << 32 | languages)) > len(np.unique(others))
        if parameter.values in parameters.SWITCHES:
            is_sure = matters or spellings[parameter.values] > 1
        else:
            is_sure = matters and len(found) > 1
        if not (is_sure or is_declared(column.title)):
            raise parameters.doubt(column, parameter)
    first = grid.sentences[0]
    spelling = set(map(marks.spelled, cells.filled(first))) - {"*"}
    is_clear = (
        plain(cells.label(first - 1)) in SENTENCE_TITLES
        or not any(spelling <= set(pair) for pair in marks.NO_YES_PAIRS)
        or any(values in marks.NO_YES_PAIRS for values in spellings)
        or all(is_declared(column.title) for column in columns)
    )
    if not is_clear:
        example = parameters.declaration(found[0][0])
        raise _unclear(cells, first, f"declare the values of every parameter, as in '{example}'")
    parameters.report(patterns, cells.sheet)
    return patterns


def _refuse_repeated_bits(grid: Grid, patterns: grammars.Patterns, accepted: Mask) -> None:
    """Stop where the first sentences only spell out the bits, as parameters would."""
    digits, cells = patterns.space.decode(patterns.values).T, grid.cells
    if (
        not grid.announced
        and len(accepted) > len(digits) > 1
        and np.array_equal(accepted[: len(digits)], digits)
        and marks.TICKS.union("x").isdisjoint(map(marks.spelled, cells.filled(grid.sentences[0])))
    ):
        remedy = "start each parameter's title with #, or mark the sentences with x"
        raise _unclear(cells, grid.sentences[0], remedy)


def _unclear(cells: Cells, row: int, remedy: str) -> InputError:
    return cells.error(row, 0, f"{cells.label(row)!r} may be a sentence or a parameter: {remedy}")
