"""What a page is made of."""

import base64
import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sparsechain.formats.notebook import cell_text
from sparsechain.grammars.space import Space
from sparsechain.grammars.targets import differences, first_names
from sparsechain.output.plots.style import image
from sparsechain.runtime.arrays import Array, Integers
from sparsechain.store.plans import Plan

# A browser lays out and sorts this many rows at once without a pause.
MOST_ROWS = 2000
EXTREME_ROWS = 100


@dataclass(frozen=True)
class SortableTable:
    """A cell is its text, and the key by which it sorts: None for text, empty for undefined."""

    head: list[str]
    rows: list[list[tuple[str, str | None]]]


@dataclass(frozen=True)
class PageSection:
    title: str
    verdict: str = ""
    notes: list[str] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)  # by what they show
    table: SortableTable | None = None
    text: str = ""  # laid out with spaces


def picture(axes: Axes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(image(axes, 'svg')).decode()}"


def shown_rows(count: int, figures: list[Array], kept: Integers | None = None) -> Integers:
    """All rows if they are few, or else both extremes of each figure and an even spread.

    The rows that are `kept` come first, and are never left out.
    """
    first = np.empty(0, int) if kept is None else kept
    if count <= MOST_ROWS:
        return np.append(first, np.setdiff1d(np.arange(count), first))
    chosen = [
        np.argpartition(sign * figure, EXTREME_ROWS)[:EXTREME_ROWS]
        for figure in figures
        for sign in (1.0, -1.0)
    ]
    room = MOST_ROWS - EXTREME_ROWS * len(chosen) - len(first)
    spread = np.linspace(0, count - 1, max(room, 2), dtype=int)
    return np.append(first, np.setdiff1d(np.concatenate([*chosen, spread]), first))


@dataclass(frozen=True)
class RowGrammars:
    """Each row's grammar. With a `target`, a row also says how it differs from that."""

    space: Space
    names: Mapping[str, int]
    codes: Integers
    target: int | None = None

    @property
    def named(self) -> Integers:
        return np.flatnonzero(np.isin(self.codes, list(self.names.values())))

    def name_column(self, rows: Integers) -> Iterator[tuple[str, Array]]:
        if len(self.named):
            names = first_names(self.names)
            yield "name", np.array([names.get(code, "") for code in self.codes[rows]], object)

    def difference_column(self, rows: Integers) -> Iterator[tuple[str, Array]]:
        if self.target is not None:
            texts = [differences(self.space, int(code), self.target) for code in self.codes[rows]]
            yield "where it differs from the target", np.array(texts, object)


def table_section(
    title: str, columns: Mapping[str, Array], grammars: RowGrammars, remedy: str
) -> PageSection:
    """Keys are the columns' titles, and the first column has the grammars' digits."""
    count, figures = len(grammars.codes), [c for c in columns.values() if c.dtype.kind in "if"]
    rows = shown_rows(count, figures, grammars.named)
    first, *rest = ((name, column[rows]) for name, column in columns.items())
    columns = dict([first, *grammars.name_column(rows), *rest, *grammars.difference_column(rows)])
    cells = zip(*(map(_cell, column.tolist()) for column in columns.values()), strict=True)
    notes = ["Click a heading to sort by it."]
    if len(rows) < count:
        notes.append(
            f"The table has {len(rows):,} of the {count:,} rows: every grammar with a name, the "
            f"{EXTREME_ROWS} least and greatest in each column of numbers, and an even spread of "
            f"the rest. {remedy}"
        )
    return PageSection(
        title, notes=notes, table=SortableTable(list(columns), list(map(list, cells)))
    )


def _cell(value: Any) -> tuple[str, str | None]:
    if isinstance(value, bytes | str):
        return cell_text(value), None
    key = "" if math.isnan(value) else repr(float(value)).replace("inf", "Infinity")
    return cell_text(value), key


def reproduction(plans: list[Plan], scopes: list[list[str]], command: str | None) -> PageSection:
    """Without the command that was typed, one is made for each plan from its first words."""
    commands, facts = [], []
    for plan, (verb, *scope) in zip(plans, scopes, strict=True):
        about, words = plan.about, ["sparsechain", verb, plan.about["system"], *scope]
        options = plan.options
        if about["input"] in ("weights", "corpus"):
            options[about["input"]] = about["input"].upper()
        for name, value in options.items():
            values = value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", ",".join(map(str, values))]
        commands.append(shlex.join(words))
        facts.append(
            f"Computed by sparsechain {about['sparsechain_version']}. The system's digest is "
            f"{about['system_digest'][:24]} and the question's is {about['digest'][:24]}."
        )
    if command is None:
        facts.append("Give the path of a system that is a file, and fill in any word in capitals.")
    return PageSection("How to reproduce it", notes=facts, text=command or "\n".join(commands))
