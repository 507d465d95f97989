"""The frequencies of a target's sentences that teach it best.

Sentence j has the weight w_j m_j, where w_j is its weight as given, and 1/factor <= m_j <= factor.
So every sentence is still heard, and the traps stay what they were. If some start may end either in
the goal or in a trap, the chance of success is maximised. If none may, no weights change that
chance, and the mean learning time is minimised.

With p_j a sentence's chance and d_j the derivative of the figure F (`explanation.derivatives`), the
derivative of ln F by ln m_j is p_j d_j / F. SciPy's L-BFGS-B follows it to a local optimum.

Sentences that the same grammars parse are **alike**: the chain depends only on their total weight.
So they share one m, and the search hears only the first of them, with that total. Its variables are
the square roots of the totals, with which it takes fewer steps than with their logarithms.
"""

import io
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.csv_writer import FORMULA_SIGNS, save_table
from sparsechain.formats.figures import bound, counted, duration, percent, table
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.narrative import start_phrase
from sparsechain.modelling.question import Options, SystemLike, ask
from sparsechain.runtime.arrays import Floats, Integers
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike, output
from sparsechain.studies.explanation.derivatives import derivatives
from sparsechain.studies.results import TargetStudy
from sparsechain.tables.writer import cell, write_rows

FACTOR, LARGEST_FACTOR, STEPS = 10.0, 1e6, 200
SHOWN = 12
# A rare sentence may still decide the outcome, so its variable keeps this share of the usual range.
LEAST_SCALE = 0.3


@dataclass(frozen=True)
class BestInput(TargetStudy):
    """The best frequencies found for a target's sentences.

    Attributes
    ----------
    objective : str or None
        "success" or "time", or None if the input can change neither.
    weights, baseline_weights : dict
        Each sentence's share of the best input, commonest first, and of the input as given.
    success_mean, baseline_success : float
        The chance of reaching the goal with each.
    learning_mean, baseline_learning_mean : float or None
        The sentences that the successes take.
    error_bound : float
        A proved bound on the relative error of those four.
    factor : float
        The most by which a weight was multiplied or divided.
    converged : bool
        Whether the optimiser reached a local optimum.
    exhaustive : bool
        False unless there is nothing to improve: other weights may be better still.
    """

    objective: str | None
    weights: dict[str, float] = field(repr=False)
    baseline_weights: dict[str, float] = field(repr=False)
    success_mean: float
    baseline_success: float
    learning_mean: float | None
    baseline_learning_mean: float | None
    error_bound: float
    factor: float
    converged: bool
    exhaustive: bool

    def write_weights(self, path: PathLike) -> None:
        """Write a file for `weights=`: with tabs, unless its name ends with .csv or .xlsx."""
        if Path(path).suffix.lower() in (".csv", ".xlsx"):
            # As in `cell`, a space keeps a sentence from being a formula. Readers ignore it.
            texts = [" " * text.startswith(FORMULA_SIGNS) + text for text in self.weights]
            shares = np.array(list(self.weights.values()))
            save_table(path, {"sentence": np.array(texts, "O"), "weight": shares}, self.inputs)
            return
        rows = [(cell(text), repr(share)) for text, share in self.weights.items()]
        write_rows(lines := io.StringIO(), [("sentence", "weight"), *rows])
        with output(path, self.inputs) as stream:
            stream.write(lines.getvalue().encode())

    def __str__(self) -> str:
        start = start_phrase(self.question)
        if self.objective is None:
            ending = "begins in the goal or " * (self.success_mean > 0) + "can never reach it"
            ending = "begins in the goal" if self.success_mean == 1 else ending
            return f"{self.heading}\n\nFrom {start}, no weights help: the learner {ending}."
        before, after = (
            duration(time or 0.0) for time in (self.baseline_learning_mean, self.learning_mean)
        )
        verdict = (
            f"raises success from {percent(self.baseline_success)} to "
            f"{percent(self.success_mean)}.\nThe successes then take {after} sentences on average, "
            f"instead of {before}."
            if self.objective == "success"
            else f"cuts the mean learning time from {before} to {after} sentences.\n"
            f"Success is {percent(self.success_mean)} whatever the weights."
        )
        rows = [
            [percent(share), percent(self.baseline_weights[text]), text]
            for text, share in list(self.weights.items())[:SHOWN]
        ]
        rest = len(self.weights) - len(rows)
        search = (
            "This is a local optimum"
            if self.converged
            else "The optimiser stopped short of a local optimum"
        )
        return "\n\n".join(
            [
                self.heading,
                f"From {start}, the best input found {verdict}",
                table(rows, ("share", "before", "sentence"))
                + f"\n  and {counted(rest, 'other sentence')}" * (rest > 0),
                f"{search}, with each weight changed by a factor of at most {self.factor:g}.\n"
                "The search was not exhaustive. Proved relative error of the figures: at most "
                f"{bound(self.error_bound)}.",
            ]
        )


@checked_keywords
def best_input(
    system: SystemLike,
    target: GrammarLike,
    *,
    factor: float = FACTOR,
    steps: int = STEPS,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> BestInput:
    """Search for the frequencies of a target's sentences that teach it best.

    They maximise the chance of success or, where weights cannot change that, minimise its time.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping
        The grammar to be learned.
    factor : float
        The most by which a sentence's weight may be multiplied or divided.
    steps : int
        The most steps for the optimiser to take.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. The search begins at `weights`. Noise, a mixture, a corpus and `confidence` are
        refused.

    Returns
    -------
    BestInput

    Examples
    --------
    >>> found = sc.best_input("gw3", "SVO-V2", start="OVS-V2")
    >>> round(found.baseline_success, 2), round(found.success_mean, 2)
    (0.4, 0.97)
    """
    with analysing(ask(load(system, jobs=jobs), **options), target, jobs) as analysis:
        return best_input_of(analysis, factor, steps)


def best_input_of(given: Analysis, factor: float, steps: int) -> BestInput:
    question, heard, classes = given.question, given.heard, given.solution.classes
    question.require_pure("the search for the best input")
    if question.confidence:
        raise InputError("the best input does not count the sentences needed: drop the confidence")
    if not 1 < factor <= LARGEST_FACTOR:
        raise InputError(f"the factor is {factor}: give more than 1, up to {LARGEST_FACTOR:.0e}")
    if steps < 1:
        raise InputError(f"steps is {steps}: give 1 or more")
    moving = (given.start > 0) & classes.transient & ~classes.hopeless
    objective = "success" if (moving & classes.problem).any() else "time" if moving.any() else None
    shares, converged = heard.chances, True
    if objective is not None:
        shares, converged = _optimise(given, objective, factor, steps)
    before, after = given.summary, _hearing(given, heard.sentences, shares).summary
    texts = [question.system.sentences[number] for number in heard.sentences.tolist()]
    order = np.argsort(-shares, kind="stable").tolist()
    return BestInput(
        question,
        target=before.target,
        objective=objective,
        weights={texts[j]: float(shares[j]) for j in order},
        baseline_weights=dict(zip(texts, heard.chances.tolist(), strict=True)),
        success_mean=after.success_mean,
        baseline_success=before.success_mean,
        learning_mean=after.learning_mean if after.success_mean else None,
        baseline_learning_mean=before.learning_mean if before.success_mean else None,
        error_bound=max(before.error_bound, after.error_bound),
        factor=factor,
        converged=converged,
        exhaustive=objective is None,
    )


def _hearing(given: Analysis, sentences: Integers, shares: Floats) -> Analysis:
    weights = np.zeros(len(given.question.system.sentences))
    weights[sentences] = shares
    return Analysis(replace(given.question, weights=weights), given.target)


def _loss(analysis: Analysis, objective: str) -> tuple[float, Floats]:
    """ln(time) or -ln(success), and its derivative by the logarithm of each weight."""
    solution = analysis.solution
    # The time is that of the starts that succeed, and the others add nothing to the success.
    start = analysis.start * ~solution.classes.hopeless
    start /= start.sum()
    sign, figure = (
        (-1, solution.success.chance) if objective == "success" else (1, solution.absorption.mean)
    )
    if not (value := float(start @ figure)) > 0:
        raise ComputeError("the chance of success is too small for double precision")
    (slopes,) = derivatives(analysis, solution.visits(start), [figure]).values
    return sign * math.log(value), sign * analysis.heard.chances * slopes / value


def _alike(given: Analysis) -> tuple[Integers, Integers]:
    """The first of each group of alike sentences, in order, and each sentence's group.

    A group has equal sums of random marks over its grammars. The sums are whole, and so exact.
    """
    parses, random = given.goals.heard, np.random.default_rng(0)
    marks = (random.integers(2**24, size=64 * parses.legal.size) for _ in range(3))
    sums = np.column_stack([parses.held_by(each.astype(np.float64)) for each in marks])
    _, firsts, groups = np.unique(sums, axis=0, return_index=True, return_inverse=True)
    return np.unique(firsts[groups.ravel()], return_inverse=True)


def _optimise(given: Analysis, objective: str, factor: float, steps: int) -> tuple[Floats, bool]:
    """The best shares that were tried, and whether they are a local optimum."""
    from scipy.optimize import Bounds, minimize

    heard, (firsts, groups) = given.heard, _alike(given)
    totals = np.bincount(groups, heard.chances)
    scales = np.maximum(np.sqrt(totals * len(totals)), LEAST_SCALE)
    best, least, converged = np.ones(len(totals)), math.inf, False

    def loss(roots: Floats) -> tuple[float, Floats]:
        nonlocal best, least
        multiples = (roots / scales) ** 2
        analysis = _hearing(given, heard.sentences[firsts], totals * multiples)
        value, slopes = _loss(analysis, objective)
        if value < least:
            best, least = multiples, value
        return value, 2 * slopes / roots

    try:
        converged = minimize(
            loss,
            scales,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(scales / math.sqrt(factor), scales * math.sqrt(factor)),
            options={"maxiter": steps, "gtol": 1e-5 / len(totals), "ftol": 1e-9, "maxcor": 30},
        ).success
    except ComputeError:
        # Weights too skewed to solve end the search, and what it has found stands.
        if least == math.inf:
            raise
    shares = heard.chances * best[groups]
    return shares / shares.sum(), bool(converged)
