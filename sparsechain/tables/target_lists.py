"""Reading a sweep's targets from a file: a list, or a column of a table."""

from functools import partial
from pathlib import Path

from sparsechain.grammars.spelling import fold, match
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import find_grammar
from sparsechain.runtime.errors import InputError
from sparsechain.tables.columns import with_quotes
from sparsechain.tables.sheets import HEAD_ROWS, Row, Sheet, open_sheets, tidy

# The first of these that a table has is read.
TITLES = ("target", "targets", "grammar", "grammars", "name", "language", "id")


def read_targets(system: System, path: Path) -> list[int]:
    """The codes. Without a titled column, every cell is a target. `#` begins a comment line."""
    titles = [title for title in TITLES if match(title, list(system.names)) is None]
    sheet = max(open_sheets(path), key=partial(_fitness, system, titles))
    read = with_quotes(sheet, lambda quoted: [[*map(tidy, row)] for row in sheet.rows(quoted)])
    rows = [(line, row) for line, row in enumerate(read, 1) if _is_filled(system, row)]
    cells, prefix = slice(None), ""
    for number, (_, row) in enumerate(rows[:HEAD_ROWS]):
        if (place := _titled(titles, row)) is not None:
            cells, prefix = slice(place, place + 1), "id:" * (fold(row[place]) == "id")
            rows = rows[number + 1 :]
        # Only a heading may stand above the titles.
        if place is not None or _is_grammar(system, row[0]):
            break
    codes = []
    for line, row in rows:
        try:
            if not any(row[cells]):
                raise InputError("the target's cell is empty: fill it, or drop the row")
            codes += [find_grammar(system, prefix + cell) for cell in row[cells] if cell]
        except InputError as error:
            raise sheet.error(line, str(error)) from None
    return codes


def _fitness(system: System, titles: list[str], sheet: Sheet) -> tuple[bool, int]:
    """The best sheet or delimiter shows a title, or else has the most cells in a row."""
    rows = [row for row in sheet.head if _is_filled(system, row)]
    if sheet.delimiter:
        # A name may have a comma in it.
        rows = [row for row in rows if sheet.delimiter.join(row) not in system.names]
    is_titled = any(_titled(titles, row) is not None for row in rows)
    return is_titled, max(map(len, rows), default=bool(sheet.head))


def _titled(titles: list[str], row: Row) -> int | None:
    """The place of the first of these titles that the row has."""
    folded = [fold(cell) for cell in row]
    return next((folded.index(title) for title in titles if title in folded), None)


def _is_filled(system: System, row: Row) -> bool:
    return any(row) and not (row[0].startswith(("#", "sep=", "```")) and row[0] not in system.names)


def _is_grammar(system: System, text: str) -> bool:
    try:
        find_grammar(system, text)
    except InputError:
        return False
    return True
