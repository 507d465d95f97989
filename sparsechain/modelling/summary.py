"""One target's figures. docs/reference/model.md defines each."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sparsechain.runtime.arrays import Integers

Count = TypeVar("Count", int, Integers)

# What success and the times measure when the input can draw the learner out of the goal again.
FIRST_REACHING = "first_reaching"
# The fields of a summary that every table has as columns, in order.
COLUMNS = (
    "target",
    "grammars",
    "heard",
    "learnable",
    "traps",
    "problem_states",
    "hopeless_states",
    "success_mean",
    "success_min",
    "absorption_mean",
    "absorption_max",
    "absorption_sd_max",
    "learning_mean",
    "learning_max",
    "eigenvalue",
    "gap",
    "gap_low",
    "gap_high",
    "error_bound",
    "sentences",
    "weight_outside",
)
# Each ending is outside the ones before it. `sweep --endings` gives their chances.
ENDINGS = ("target", "equivalent", "superset", "elsewhere")
ENDING_COLUMNS = tuple(f"ends_{name}" for name in ENDINGS)


@dataclass(frozen=True)
class Summary:
    """Means, least and largest values run over the starts. Undefined figures are NaN."""

    target: str
    grammars: int
    heard: int
    learnable: bool
    traps: int
    problem_states: int
    hopeless_states: int
    success_mean: float
    success_min: float
    absorption_mean: float
    absorption_max: float
    absorption_sd_max: float
    learning_mean: float
    learning_max: float
    eigenvalue: float
    gap: float
    gap_low: float
    gap_high: float
    error_bound: float
    sentences: int
    weight_outside: float
    start: str | None = None  # or any legal grammar, with equal chances
    # Figures that an option asks for. One question gives the same names for every target.
    extras: dict[str, Any] = field(default_factory=dict)

    def row(self) -> dict[str, Any]:
        """One value for each column of a table. There is a column `start` if one was chosen."""
        chosen = {} if self.start is None else {"start": self.start}
        return {name: getattr(self, name) for name in COLUMNS} | chosen | self.extras

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Summary":
        """Text may be bytes, as a table holds it."""
        extras: dict[str, Any] = row | {
            name: v.decode() for name, v in row.items() if isinstance(v, bytes)
        }
        figures = {name: extras.pop(name) for name in COLUMNS}
        return cls(**figures, start=extras.pop("start", None), extras=extras)

    def to_json(self) -> dict[str, Any]:
        """The row as strict JSON can hold it, with None for what is undefined or never happens."""
        row = {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in self.row().items()
        }
        row["gap_bounds"] = [row.pop("gap_low"), row.pop("gap_high")]
        return row | {"start": self.start}


def needed_column(start: str, confidence: float) -> str:
    """The name of the extra that counts the sentences needed, which is infinite for never."""
    return f"needed_{start}_{confidence}"


def hears_little(heard: Count, sentences: Count) -> Any:
    """Whether under half of a target's sentences are heard. Columns of a table give a mask."""
    return 2 * heard < sentences
