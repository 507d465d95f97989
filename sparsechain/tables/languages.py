"""Reading a language table."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sparsechain.formats.frames import Frame
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Mask
from sparsechain.tables import grammars, grids, labels, legends, marks, parameters
from sparsechain.tables.columns import Column, read_columns, sentence_column
from sparsechain.tables.entries import Entries
from sparsechain.tables.layouts import Layout, choose_layout, opens_body
from sparsechain.tables.sheets import Sheet, TableLike, open_sheets
from sparsechain.tables.titles import (
    GRAMMAR_TITLES,
    NAME_TITLES,
    REMARKS,
    SENTENCE_TITLES,
    WEIGHT_TITLES,
    is_force,
    plain,
)


def read_table(path: TableLike, *, count_repeats: bool = False) -> System:
    """Read a language table, in any layout that the manual's page on file formats describes.

    Parameters
    ----------
    path : path or DataFrame
        Delimited text, a workbook, or a DataFrame laid out as either would be.
    count_repeats : bool
        Let repeated rows add up to a frequency. By default they change nothing.

    Returns
    -------
    System

    Examples
    --------
    >>> import pandas as pd
    >>> grid = pd.DataFrame({"sentence": ["S V", "V S"], "00": [1, 0], "01": [1, 1]})
    >>> system = sc.read_table(grid)
    >>> [system.sentences[number] for number in system.language(0b01)]
    ['S V', 'V S']
    """
    sheets = open_sheets(path)
    layout = choose_layout(sheets, (_bits_header, grids.grid_layout, _parameter_header, _no_header))
    if layout is None:
        if named := next(filter(grids.is_grid_of_names, sheets), None):
            raise named.error(1, grammars.NO_SETTINGS)
        raise sheets[0].error(
            1,
            "found no header: name the columns grammar and sentence, and separate cells with tabs, "
            "commas or semicolons. In a grid, put the grammars' settings before the sentences",
        )
    entries = grids.read_grid(layout.sheet) if layout.grid else _read_rows(layout)
    return entries.system(
        "DataFrame" if isinstance(path, Frame) else Path(path).name, count_repeats
    )


def _read_rows(layout: Layout) -> Entries:
    """A table in which each row gives a grammar a sentence."""
    grammar, sentence, weight = map(layout.find, (GRAMMAR_TITLES, SENTENCE_TITLES, WEIGHT_TITLES))
    assert sentence is not None
    if grammar is not None and not _holds_grammars(layout, grammar):
        grammar = None
    force, judge = layout.find_force(), marks.find_judgements(layout)
    legend = set(legends.find_legend(layout))
    read = {grammar, sentence, force, weight, judge}
    others = [p for p in range(len(layout.titles)) if p not in read and p not in legend]
    naming = [place for place in others if plain(layout.titles[place]) in NAME_TITLES]
    unsure = [p for p in others if not layout.colag and marks.may_be_judgements(layout, p)]
    columns = read_columns(layout, [*read, *naming, *(others if grammar is None else unsure)])
    sentences = sentence_column(columns[sentence], columns.get(force))
    if grammar is None:
        _refuse_weight_switch(layout, columns.get(weight))
        patterns, places = _from_parameters([columns[place] for place in others], sentences)
        read |= places
    else:
        patterns = _from_grammars(layout, columns[grammar], has_forces=force is not None)
    unread = [columns[place] for place in unsure if place not in read]
    accepted = _accepted(columns.get(judge), unread, patterns, sentences)
    names: dict[str, int] = {}
    for place in naming:
        if found := grammars.names_of(columns[place], patterns):
            names |= found
            read.add(place)
    if legend:
        space, listed = legends.read_legend(layout, patterns.space)
        patterns, names = replace(patterns, space=space), listed | names
    layout.report_unread(read | legend)
    return Entries(patterns, sentences, accepted, columns.get(weight), names)


def _refuse_weight_switch(layout: Layout, weights: Column | None) -> None:
    if weights and set(weights.texts) == {"0", "1"} and plain(weights.title) == "weight":
        raise layout.sheet.error(
            layout.start,
            "the column weight may be a parameter or frequencies: title it 'weight [0|1]' "
            "for a parameter, or 'weights' for frequencies",
        )


def _from_grammars(layout: Layout, column: Column, has_forces: bool) -> grammars.Patterns:
    is_colag = layout.colag or (has_forces and re.search("[2-9]", "".join(column.texts)))
    return grammars.from_colag(column) if is_colag else grammars.from_bits(column)


def _accepted(
    judgements: Column | None, unread: list[Column], patterns: grammars.Patterns, sentences: Column
) -> Mask | None:
    """The rows that are judged grammatical. Without judgements, nothing may look like one."""
    if judgements is not None and judgements.texts != [""]:
        return marks.grammatical(judgements)
    marks.refuse_stars(sentences)
    for column in unread:
        marks.refuse_untitled(column, labels.settings_of(patterns), sentences)
    return None


def _from_parameters(
    columns: list[Column], sentences: Column
) -> tuple[grammars.Patterns, set[int]]:
    """The same as `parameters.from_columns`, unless the columns may be languages."""
    titled = [c for c in columns if c.title[:1] != "#" and not REMARKS.fullmatch(plain(c.title))]
    seen = {marks.spelled(text) for column in titled for text in column.texts} - {""}
    if (
        not titled
        or len(sentences.texts) < len(sentences.codes)
        or not seen <= marks.MARKS
        or any(grids.is_declared(column.title) for column in titled)
    ):
        return parameters.from_columns(columns, sentences)
    # Each sentence has one row of marks, as in a grid. Parameters usually come before it.
    ticked = not seen.isdisjoint({"x", *marks.TICKS})
    if not ticked and (sentences.place > titled[0].place or ("*" in seen and len(seen) > 2)):
        with suppress(parameters.DoubtError):
            return parameters.from_columns(columns, sentences)
    raise sentences.sheet.error(sentences.lines[0], grammars.NO_SETTINGS)


def _bits_header(sheet: Sheet, place: int) -> Layout | None:
    titles = set(map(plain, sheet.head[place]))
    if titles.isdisjoint(GRAMMAR_TITLES) or titles.isdisjoint(SENTENCE_TITLES):
        return None
    return Layout(sheet, place + 1, sheet.head[place])


def _parameter_header(sheet: Sheet, place: int) -> Layout | None:
    titles = set(map(plain, sheet.head[place]))
    if titles.isdisjoint(SENTENCE_TITLES) or not titles - {"", *SENTENCE_TITLES, *WEIGHT_TITLES}:
        return None
    return Layout(sheet, place + 1, sheet.head[place])


def _no_header(sheet: Sheet, place: int) -> Layout | None:
    """CoLAG's layouts, or just bits and a sentence."""
    if not opens_body(sheet, place):
        return None
    row = sheet.head[place]
    shape = "".join(
        "F" if is_force(cell) else "9" if re.fullmatch(r"[0-9*]+", cell) else "a" if cell else " "
        for cell in row
    ).rstrip()
    if shape.startswith("9Fa"):
        titles = ["grammar", "force", "sentence"]
    elif shape.startswith("99Fa"):
        titles = ["grammar", "", "force", "sentence"]
    elif shape == "999":
        titles = ["grammar", "sentence"]
    elif len(shape) == 2 and re.fullmatch(r"[01*]+", row[0]):
        return Layout(sheet, place, ["grammar", "sentence"], headed=False)
    else:
        return None
    return Layout(sheet, place, titles + [""] * (len(row) - len(titles)), headed=False, colag=True)


def _holds_grammars(layout: Layout, place: int) -> bool:
    """Whether the grammar column is to be read, or only labels what other columns spell out."""
    cells = [grammars.bare_bits(cell) for cell in layout.sample(place)]
    declared = sum(bool(parameters.DECLARATION.fullmatch(title)) for title in layout.titles)
    if declared and all(len(cell) == declared for cell in cells):
        return False
    if cells and all(re.fullmatch("[01*]+", cell) for cell in cells):
        # Refuse too many parameters before the body is read.
        grammars.binary_space(min(map(len, cells)), layout.sheet, layout.start + 1)
    numeric = any(re.fullmatch(r"[\d*.,E+]+", cell) for cell in cells)
    return numeric or sum(map(bool, layout.titles)) <= 2
