"""The marks that say whether a language has a sentence: 1/0, x/blank, ✓/* and the like."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from sparsechain.grammars.spelling import fold
from sparsechain.grammars.subcubes import union
from sparsechain.runtime.arrays import Array, Mask
from sparsechain.tables.columns import Column, refuse_errors
from sparsechain.tables.grammars import Patterns
from sparsechain.tables.layouts import Layout
from sparsechain.tables.titles import REMARKS, plain

TICKS = frozenset(["✓", "✔", "√", "✅", "☑", "ok", "good", "grammatical", "acceptable"])
CROSSES = frozenset(["*", "✗", "✘", "❌", "bad", "ungrammatical", "unacceptable"])
# Each of these pairs might also spell a parameter's values.
NO_YES_PAIRS = (("0", "1"), ("-", "+"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"))
YES = TICKS | {yes for _, yes in NO_YES_PAIRS}
NO = CROSSES | {no for no, _ in NO_YES_PAIRS}
MARKS = YES | NO | {"x"}
STARRED = re.compile(r"\?*\*")
_DECIMAL = re.compile(r"[01]([.,]0+)?(e\+0+)?")
_GOOD = re.compile(
    r"(is )?(grammatical(ity)?|acceptable|acceptability|well ?formed|ok|good|in language)\??"
    r"|((grammaticality|acceptability) )?judge?ments?"
)
_BAD = re.compile(r"(is )?(ungrammatical|unacceptable|ill ?formed|star(red)?|bad)\??")


def spelled(text: str) -> str:
    """A mark in the form that the sets above hold."""
    mark = fold(text).removeprefix("'").replace("\ufe0f", "")
    if _DECIMAL.fullmatch(mark):
        return mark[0]
    return {"×": "x", "**": "*", "∗": "*"}.get(mark, mark)


def are_marks(cells: Iterable[str]) -> bool:
    return all(spelled(cell) in MARKS for cell in set(cells))


def yes_marks(seen: Collection[str], refuse: Callable[[str, str], Exception]) -> set[str]:
    """Which of the marks of one table mean yes. The others settle what `x` and a blank mean."""
    for mark in seen:
        if mark and mark not in MARKS:
            raise refuse(mark, f"{mark!r} is neither yes nor no: write 1 or 0, ✓ or *")
    yes, no = set(YES.intersection(seen)), set(NO.intersection(seen))
    if "x" in seen:
        if yes and (no or not yes <= TICKS):
            raise refuse("x", "an x among these marks may mean yes or no: write 1 or 0, ✓ or *")
        (no if yes else yes).add("x")
    if "" in seen and no:
        raise refuse("", "an empty cell may mean yes or no: mark every cell, or only each yes")
    return yes


def is_judgement(title: str) -> bool:
    """Whether a title says that its column holds grammaticality judgements."""
    return title[:1] != "#" and any(kind.fullmatch(plain(title)) for kind in (_GOOD, _BAD))


def find_judgements(layout: Layout) -> int | None:
    titles = [title if is_judgement(title) else "" for title in layout.titles]
    return replace(layout, titles=titles).find({*map(plain, titles)} - {""})


def grammatical(column: Column) -> Mask:
    """Which rows a column of judgements accepts."""
    refuse_errors([column])
    column, title = column.mapped(spelled), plain(column.title)
    seen = set(column.texts)
    if seen <= {"", "*"}:
        # Linguists star what is out, and leave the rest unmarked.
        return column.holds("")
    if seen <= {"", "x"} and "judg" in title:
        raise column.error("x", "an x may mean yes or no: write 1 or 0, ✓ or *")
    if not _BAD.fullmatch(title):
        return ticked(column)
    if unclear := seen & (TICKS - {"✓", "✔", "√"} | CROSSES):
        raise column.error(min(unclear), f"title the column {column.title!r} 'grammatical'")
    return ~ticked(column)


def ticked(column: Column) -> Mask:
    """Which rows of a column of marks say yes."""
    column = column.mapped(spelled)
    yes = yes_marks(column.texts, lambda mark, why: column.error(mark, f"in {column.title}, {why}"))
    found: Mask = np.array([text in yes for text in column.texts])[column.codes]
    return found


def may_be_judgements(layout: Layout, place: int) -> bool:
    """Whether a column with an unknown title holds nothing but marks near the top."""
    title, cells = layout.titles[place], layout.sample(place)
    known = title[:1] == "#" or plain(title) == "force" or REMARKS.fullmatch(plain(title) or "-")
    return bool(cells) and are_marks(cells) and not known


def refuse_untitled(column: Column, settings: Array, sentences: Column) -> None:
    """Stop at marks that describe neither the grammars nor the sentences, and so may judge."""
    column = column.mapped(spelled)

    def describes(keys: Array) -> bool:
        pairs = np.unique(keys.astype(np.int64) * len(column.texts) + column.codes)
        return len(pairs) == len(np.unique(keys)) < len(keys)

    judges = not (TICKS | CROSSES).isdisjoint(column.texts)
    if len(column.texts) > 1 and (judges or not any(map(describes, (settings, sentences.codes)))):
        raise column.sheet.error(
            column.lines[0],
            f"the column {column.title or column.place + 1!r} may hold judgements: title it "
            f"'grammatical' if it does, or '# {column.title or 'remarks'}' if not",
        )


def refuse_stars(sentences: Column) -> None:
    """A leading star judges a sentence, unless stars are part of the notation."""
    starred = list(filter(STARRED.match, sentences.texts))
    if starred and not any("*" in text.lstrip("?*") for text in sentences.texts):
        raise sentences.error(
            starred[0],
            f"the star may say that {starred[0]!r} is ungrammatical: delete the row, or add a "
            "column 'grammatical' with 1 for each sentence to keep as it is written, and 0 if not",
        )


def refuse_contradictions(patterns: Patterns, sentences: Column, accepted: Mask) -> None:
    """No grammar may match both a row that accepts a sentence and a row that rejects it."""
    masks, values, owners = patterns.masks, patterns.values, sentences.codes
    whole = masks == sum(patterns.space.fields)
    keys = owners.astype(np.int64) << 32 | values
    clashes = np.flatnonzero(whole & ~accepted & np.isin(keys, keys[whole & accepted])).tolist()
    order = np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(len(sentences.texts) + 1))
    for sentence in np.intersect1d(owners[~whole], owners[~accepted]).tolist():
        rows = order[starts[sentence] : starts[sentence + 1]]
        clashes += rows[_first_clash(patterns.only(rows), accepted[rows])].tolist()
    if clashes:
        row = min(clashes)
        text = patterns.space.texts(values[[row]], masks[[row]])[0].decode()
        raise sentences.sheet.error(
            sentences.lines[row],
            f"{sentences.cell(row)!r} is marked both in and out of the language of {text}: "
            "correct one mark, or give different languages different settings",
        )


def _first_clash(patterns: Patterns, accepted: Mask) -> list[int]:
    """Of one sentence's rows, the first with a `*` that meets a row of the other verdict."""
    masks, values, bits = patterns.masks, patterns.values, patterns.space.bits
    # With many rows, the two sets of grammars are compared sooner than all pairs of rows.
    if len(masks) ** 2 > max(2**12, 2**bits / 64):
        yes, no = (union(masks[rows], values[rows], bits) for rows in (accepted, ~accepted))
        if not (yes & no).any():
            return []
    for row in np.flatnonzero(masks != sum(patterns.space.fields)).tolist():
        meets = (values ^ values[row]) & masks & masks[row] == 0
        if (meets & (accepted != accepted[row])).any():
            return [row]
    return []
