"""A convergence curve, as figures and in words."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import accuracy, sentence_count, table
from sparsechain.formats.notebook import block, table_html, value_html
from sparsechain.modelling.narrative import start_titles
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.powers.convergence import Needed
from sparsechain.studies.results import TargetStudy


@dataclass(frozen=True)
class Curve(TargetStudy):
    """The chance of being in the goal, by the number of sentences heard.

    Attributes
    ----------
    start : str or None
        The digits of the chosen start, if there is one.
    sentences : list of int
    chances : dict
        A chance for each number of sentences, from each start: "worst", "uniform" (a random one)
        and, if one was given, "chosen".
    needed : list of Needed
        One for each `start` and `confidence`. `sentences` is the fewest that give the confidence,
        or None for never, `within` is how far off that count may be, and `ceiling` is the chance
        in the end.
    error : float
        The most that any chance or ceiling is off by.
    proved : bool
        Whether that error is proved, or else estimated.
    reports : str
        "in_goal" or, if the input can draw the learner out of the goal again, "first_reaching".
    """

    start: str | None
    sentences: list[int]
    chances: dict[str, list[float]]
    needed: list[Needed]
    error: float
    proved: bool
    reports: str

    def _repr_html_(self) -> str:
        rows = list(zip(self.sentences, *self.chances.values(), strict=True))
        needed = value_html([asdict(each) for each in self.needed])
        return block(table_html(["sentences", *self.chances], rows) + needed)

    def sentences_needed(self, confidence: float, start: str = "worst") -> float:
        """The count for a confidence that was asked for. It is infinite for never."""
        count = {(n.start, n.confidence): n.sentences for n in self.needed}[start, confidence]
        return math.inf if count is None else count

    def write_csv(self, path: PathLike) -> None:
        """Write one row for each number of sentences."""
        save_table(path, self._columns(), self.inputs)

    def _columns(self) -> dict[str, Array]:
        chances = {start: np.array(each) for start, each in self.chances.items()}
        return {"sentences": np.array(self.sentences, object), **chances}

    def __str__(self) -> str:
        titles = start_titles(self.question)
        chances = [
            [sentence_count(count), *(f"{chance:.6f}" for chance in row)]
            for count, *row in zip(self.sentences, *self.chances.values(), strict=True)
        ]
        needed = [
            [
                titles[each.start],
                str(each.confidence),
                sentence_count(each.sentences)
                + (f" ± {sentence_count(each.within)}" if each.within else ""),
                f"{each.ceiling:.6f}",
            ]
            for each in self.needed
        ]
        event = "being in the goal"
        if not self.question.is_pure:
            event = "first reaching the goal within so many sentences"
        return (
            f"{self.heading}\n\n"
            f"Chance of {event}\n{table(chances, ('sentences', *titles.values()))}\n\n"
            f"Sentences needed\n{table(needed, ('from', 'confidence', 'sentences', 'ceiling'))}\n\n"
            f"{accuracy(self.error, self.proved)} The counts follow from that."
        )
