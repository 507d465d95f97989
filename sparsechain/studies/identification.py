"""How many sentences identify a target, for a learner that remembers them all.

A rival is a legal grammar outside the goal. It survives m sentences with chance p^m, where p is
the share of the input that it parses. For a doubt δ, Niyogi & Berwick's Theorem 4 asks that the
closest rival survive with chance at most δ, which is necessary. Their Theorem 5 asks that some
sentence which no rival has be heard, which is sufficient. So is Σ p^m ≤ δ, the union bound.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import counted, duration, table
from sparsechain.grammars.targets import GrammarLike, label_of
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.confidence import doubt_of
from sparsechain.modelling.narrative import input_line
from sparsechain.modelling.question import Options, ask
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.chain_curves import CONFIDENCES
from sparsechain.studies.results import TargetStudy, warn_of_unused

# Keeps a bound that is a whole number, such as log 8 / log 2, from being rounded past itself.
SLACK = 1e-13


@dataclass(frozen=True)
class Bounds:
    """Whole numbers of sentences, or None where the bound does not exist."""

    confidence: float
    necessary: int | None  # Theorem 4; None means never
    sufficient: int | None  # Theorem 5; None when no sentence is unique
    union: int | None  # None means never


@dataclass(frozen=True)
class Batch(TargetStudy):
    """Bounds on the sentences that identify a target.

    Attributes
    ----------
    heard : int
        The number of sentences in the input.
    rivals, unbeaten_rivals : int
        The legal grammars outside the goal, and those of them that parse everything heard.
    closest_rival : str or None
        The rival that parses most of the input.
    closest_share : float
        The share that it parses, p.
    unique_sentences : int
        The sentences that no rival has.
    unique_share : float
        Their share of the input, b.
    bounds : list of Bounds
        One for each `confidence`. `necessary` is the memo's Theorem 4, and `sufficient` its
        Theorem 5, which is None if no sentence is unique. `union` is the union bound over the
        rivals, which is also sufficient. All three are None if a rival parses everything heard.
    """

    heard: int
    rivals: int
    unbeaten_rivals: int
    closest_rival: str | None
    closest_share: float
    unique_sentences: int
    unique_share: float
    bounds: list[Bounds]

    def write_csv(self, path: PathLike) -> None:
        """Write one row for each confidence. A bound that does not exist is an empty cell."""
        columns = {
            each.name: np.array([getattr(row, each.name) for row in self.bounds], object)
            for each in fields(Bounds)
        }
        save_table(path, columns, self.inputs)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        system = self.question.system

        def count(sentences: int | None) -> str:
            return "no bound" if sentences is None else duration(sentences).removesuffix(".0")

        yield (
            f"Target {label_of(system, self.target)}: {counted(self.heard, 'sentence')} heard, "
            f"{counted(self.rivals, 'rival')} outside the goal."
        )
        if self.question.weights is not None:
            yield input_line(self.question)
        if self.closest_rival is None:
            yield "With no rival, no sentence is needed."
            return
        rival = label_of(system, self.closest_rival)
        yield f"Closest rival: {rival}, with p = {self.closest_share:.6g}."
        if self.unbeaten_rivals:
            rivals = counted(self.unbeaten_rivals, "rival")
            yield f"Never identified: all that is heard is parsed by {rivals}."
            return
        if self.unique_sentences:
            unique = counted(self.unique_sentences, "sentence")
            yield f"No rival has {unique}, with b = {self.unique_share:.6g}.\n"
        else:
            yield (
                "No sentence is unique to the target, so only the union bound says what suffices.\n"
            )
        rows = [
            [str(each.confidence), *map(count, (each.necessary, each.sufficient, each.union))]
            for each in self.bounds
        ]
        titles = "necessary (Theorem 4)", "sufficient (Theorem 5)", "sufficient (union bound)"
        yield table(rows, ("confidence", *titles))


@checked_keywords
def batch(
    system: SystemLike, target: GrammarLike, *, jobs: int | None = None, **options: Unpack[Options]
) -> Batch:
    """Bound the sentences that identify a target, for a learner that remembers them all.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping
        The grammar to be identified.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. The confidences are 0.95 and 0.99 unless given. `learner` and `start` play no
        part, and `noise`, `mixture` and `corpus` are refused.

    Returns
    -------
    Batch
        The bounds of Niyogi and Berwick's Theorems 4 and 5, and the union bound.

    Examples
    --------
    >>> sc.batch("gw3", "VOS-V2", confidence=0.99).bounds
    [Bounds(confidence=0.99, necessary=7, sufficient=9, union=7)]
    """
    question = ask(load(system, jobs=jobs), **options)
    question.require_pure("batch, whose learner drops a grammar at its first failure")
    warn_of_unused(question, "the batch bounds", "learner", "start")
    with analysing(question, target, jobs) as analysis:
        return _batch_of(analysis)


def _batch_of(analysis: Analysis) -> Batch:
    confidences = analysis.question.confidence or CONFIDENCES
    doubts = [doubt_of(confidence) for confidence in confidences]
    system, parses = analysis.question.system, analysis.goals.heard
    weights, total = parses.weights, parses.weights.sum()
    outside = system.legal & ~getattr(analysis.goals, analysis.question.goal)
    is_rival = bitset.unpack(parses.by_position(outside).ravel(), 64 * parses.legal.size)
    parsed, missed = parses.held(weights)[is_rival], parses.missed(weights)[is_rival]
    rates = _rates(parsed, missed)
    unique = parses.held_by(is_rival.astype(np.float64)) == 0
    unique_rate = _rates(weights[~unique].sum(keepdims=True), weights[unique].sum(keepdims=True))
    distinct, counts = np.unique(rates, return_counts=True)
    closest, share = None, 0.0
    if len(rates):
        codes = parses.states[is_rival[parses.places]] ^ parses.origin
        closest = system.space.text(int(codes[rates == distinct[0]].min()))
        share = float(parsed[rates.argmin()] / (parsed + missed)[rates.argmin()])
    one = np.ones(1)
    return Batch(
        analysis.question,
        target=system.space.text(analysis.target),
        heard=len(weights),
        rivals=len(rates),
        unbeaten_rivals=int(np.count_nonzero(missed == 0)),
        closest_rival=closest,
        closest_share=share,
        unique_sentences=int(unique.sum()),
        unique_share=float(weights[unique].sum() / total),
        bounds=[
            Bounds(
                confidence,
                _sentences(distinct[:1], one, doubt),
                _sentences(unique_rate[: len(rates)], one, doubt),
                _sentences(distinct, counts, doubt),
            )
            for confidence, doubt in zip(confidences, doubts, strict=True)
        ],
    )


def _rates(parsed: Floats, missed: Floats) -> Floats:
    """ln(1/p), accurate whether p is near 0 or near 1."""
    with np.errstate(divide="ignore"):
        rates: Floats = np.log1p(missed / parsed)
    return rates


def _sentences(rates: Floats, counts: Array, doubt: float) -> int | None:
    """The least m with Σ count · exp(-rate · m) ≤ doubt. The rates are in ascending order."""
    if not len(rates):
        return 0
    if rates[0] == 0:
        return None

    def alone(count: float) -> int:
        return max(1, math.ceil(math.log(count / doubt) / rates[0] * (1 - SLACK)))

    low, high = alone(1), alone(counts.sum())
    while high - low > SLACK * high:
        middle = (low + high) // 2
        if counts @ np.exp(-rates * (middle * (1 + SLACK))) <= doubt:
            high = middle
        else:
            low = middle + 1
    return high
