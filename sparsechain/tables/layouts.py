"""Finding a table in a file: its sheet or delimiter, the row at which it starts, and its titles."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from sparsechain.runtime.errors import InputError
from sparsechain.tables.sheets import Row, Sheet
from sparsechain.tables.titles import is_force, plain

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """Where the body starts, and the columns' titles, which we supply if there is no header."""

    sheet: Sheet
    start: int
    titles: Row
    headed: bool = True
    colag: bool = False
    grid: bool = False

    def find(self, titles: Collection[str]) -> int | None:
        places = [place for place, title in enumerate(self.titles) if plain(title) in titles]
        if len(places) > 1:
            twins = " and ".join(repr(self.titles[place]) for place in places)
            raise self.sheet.error(self.start, f"the columns {twins} compete: rename all but one")
        return places[0] if places else None

    def sample(self, place: int) -> list[str]:
        """A column's filled cells near the top."""
        body = self.sheet.head[self.start :]
        return [row[place] for row in body if len(row) > place and row[place]]

    def unread(self, read: Collection[int | None]) -> list[int]:
        """The other columns that have a title, or a cell near the top."""
        places = (place for place in range(len(self.titles)) if place not in read)
        return [p for p in places if (self.headed and self.titles[p]) or self.sample(p)]

    def report_unread(self, read: Collection[int | None]) -> None:
        titles = self.titles if self.headed else [""] * len(self.titles)
        report_ignored(self.sheet, [repr(titles[p] or p + 1) for p in self.unread(read)])

    def find_force(self) -> int | None:
        """The column of CoLAG's illocutionary forces."""
        place = self.find(("force", "illoc"))
        return None if place is None or not any(map(is_force, self.sample(place))) else place


def report_ignored(sheet: Sheet, columns: Sequence[str]) -> None:
    if columns:
        plural = "s" * (len(columns) > 1)
        log.warning("%s: ignored the column%s %s.", sheet.name, plural, ", ".join(columns))


def choose_layout(
    sheets: Sequence[Sheet], rules: Iterable[Callable[[Sheet, int], Layout | None]]
) -> Layout | None:
    """The first layout that a rule sees at a row near the top, trying the rules in order."""
    for rule in rules:
        layouts: list[Layout] = []
        for sheet in sheets:
            found = filter(None, (rule(sheet, place) for place in range(len(sheet.head))))
            layouts += islice(found, 1)
        if len(layouts) > 1 and layouts[0].sheet.delimiter is None:
            names = " and ".join(layout.sheet.name for layout in layouts)
            raise InputError(f"{names} each hold a table: save the one you mean as its own file")
        if layouts:
            return layouts[0]
    return None


def opens_body(sheet: Sheet, place: int) -> bool:
    """Whether this is the first row with several cells, and most rows are like it."""
    if not _is_full(sheet.head[place]) or any(map(_is_full, sheet.head[:place])):
        return False
    rows = [row for row in sheet.head if any(row) and not row[0].startswith("# ")]
    return 2 * sum(map(_is_full, rows)) >= len(rows)


def _is_full(row: Row) -> bool:
    return sum(map(bool, row)) > 1 and not row[0].startswith("# ")
