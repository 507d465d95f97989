"""Lists with only spaces between a count and its sentence, as `uniq -c` and CLAN's FREQ print."""

import logging
import re
from collections.abc import Iterable

from sparsechain.tables.layouts import Layout
from sparsechain.tables.numbers import readings
from sparsechain.tables.sheets import HEAD_ROWS, Row, Sheet, tidy
from sparsechain.tables.titles import NOTE

log = logging.getLogger(__name__)

_SUMMARY = r"[\d.,]+\s+(Total number of (different|items|words)|Type/Token ratio)"
_CLAN = re.compile(rf"From file <|Speaker: \*|.* is conducting analyses on|{_SUMMARY}")


def is_clan(lines: Iterable[str]) -> bool:
    return any(_CLAN.match(line.strip()) for line in lines)


def _without_notes(lines: list[str], name: str) -> list[str]:
    """The lines, of which comments, notes and CLAN's own messages are made empty."""
    if is_clan(lines):
        speakers = sorted({line[8:].strip(" *:") for line in lines if line.startswith("Speaker:")})
        if len(speakers) > 1:
            log.warning("%s: the counts of %s are added up.", name, " and ".join(speakers))
        lines = [line if line[:1].isdigit() and not _CLAN.match(line) else "" for line in lines]
    return ["" if line.startswith(("# ", "```")) or NOTE.match(line) else line for line in lines]


def count_list(tabbed: Sheet) -> Layout | None:
    """The lines of a text file, which is given as split at tabs, as counts and sentences."""
    raw = ["\t".join(row) for row in tabbed.rows(False)]
    lines = _without_notes([tidy(line) for line in raw], tabbed.name)
    leading = [line.split(None, 1) for line in lines]
    trailing = [line.rsplit(None, 1)[::-1] for line in lines]
    first, last = (
        [len(row) == 2 and bool(readings(row[0])) for row in rows] for rows in (leading, trailing)
    )
    if not 0 < sum(map(bool, lines)) <= 2 * max(sum(first), sum(last)):
        return None
    # Both programs pad their counts on the left.
    if sum(first) == sum(last) and not any(re.match(r" +\d", line) for line in raw):
        raise tabbed.error(
            first.index(True) + 1,
            "the count may be the first number or the last: put a tab between it and the sentence",
        )
    rows, counted = (leading, first) if sum(first) >= sum(last) else (trailing, last)
    start = counted.index(True)
    for place, row in enumerate(rows):
        # `uniq -c` counts the empty lines too.
        if rows is leading and len(row) == 1 and row[0].isdigit():
            rows[place] = []
        elif row and place > start and not counted[place]:
            raise tabbed.error(place + 1, f"{lines[place]!r} has no count: add one, or delete it")
    cells: list[Row] = [[line] for line in lines[:start]] + rows[start:]
    sheet = Sheet(tabbed.name, "\t", cells[: start + HEAD_ROWS], lambda _: iter(cells))
    return Layout(sheet, start, ["count", "sentence"], headed=False)
