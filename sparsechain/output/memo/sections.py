"""The parts of a reproduction, and their text."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any

from sparsechain.formats.figures import table

VERDICTS = {True: "agrees", False: "DIFFERS", None: ""}


@dataclass(frozen=True)
class Item:
    """A value as the memo prints it, beside the computed one."""

    name: str
    memo: str
    computed: str
    agrees: bool | None  # None where the memo gives no value
    cause: str = ""  # of a difference


def compared(name: str, memo: str, computed: str, agrees: bool, cause: str = "unknown") -> Item:
    return Item(name, memo, computed, agrees, "" if agrees else cause)


def prints_as(number: float, printed: str) -> bool:
    """Whether rounding the number, or cutting it short, gives the printed digits."""
    digits = Decimal(printed)
    return any(Decimal(number).quantize(digits, way) == digits for way in (None, "ROUND_DOWN"))


@dataclass(frozen=True)
class Section:
    """One matrix, table or figure of the memo."""

    title: str
    items: list[Item]
    table: list[list[str]] = field(default_factory=list)  # computed numbers; its head is first

    def __str__(self) -> str:
        parts = [table(self.table[1:], tuple(self.table[0]))] if self.table else []
        if rows := [[i.name, i.memo, i.computed, VERDICTS[i.agrees]] for i in self.items]:
            parts.append(table(rows, ("", "memo", "computed", "")))
        if causes := [f"  Cause ({item.name}): {item.cause}." for item in self.items if item.cause]:
            parts.append("\n".join(causes))
        return f"{self.title}\n" + "\n\n".join(parts)


@dataclass(frozen=True)
class Plot:
    """p(m), the chance that the worst start has reached the target after m sentences."""

    title: str
    sentences: list[int]
    chances: dict[str, list[float]]
    logarithmic: bool


@dataclass(frozen=True)
class Reproduction:
    """The memo's results, computed again. `str` gives them as the command prints them.

    Attributes
    ----------
    sections : list of Section
        Each has a `title`, its `items`, and a `table` of computed numbers whose first row is
        its head.
    items : list of Item
        The comparisons of all the sections. Each has a `name`, the value in the `memo` and the
        `computed` one as text, whether it `agrees` (None if the memo gives no value), and the
        `cause` of a difference.
    arrows, rings : dict
        Figure 1: each grammar's moves with their chances, and its distance from the target.
    plots : dict
        Figures 2 to 4, by number. Each has a `title`, numbers of `sentences`, and each line's
        `chances` from the worst start.
    """

    sections: list[Section]
    arrows: dict[str, dict[str, str]]
    rings: dict[str, int]
    plots: dict[int, Plot]

    @property
    def items(self) -> list[Item]:
        return [item for section in self.sections for item in section.items]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def _tally(self) -> str:
        verdicts = [item.agrees for item in self.items]
        return f"{verdicts.count(True)} items agree and {verdicts.count(False)} differ"

    def __repr__(self) -> str:
        return f"<Reproduction of Niyogi & Berwick (1993): {self._tally()}>"

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.sections), f"{self._tally()}."])
