"""The outcome by parameter: the chance that each is set as in the target.

The goal does not stop the learner, so with impure input the end is a long-run share of time.
"""

from typing import Unpack

import numpy as np

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import SentenceCounts, sentence_counts
from sparsechain.modelling.weighted.analysis import analysing_weights
from sparsechain.modelling.weighted.question import AnyOptions, WeightQuestion, ask_any
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.solvers.powers.evolution import WINDOW_PRODUCTS, Powers
from sparsechain.solvers.stationary import DISTRIBUTION_ERROR
from sparsechain.studies.outcome_results import Outcomes, ParameterChances
from sparsechain.studies.results import warn_of_unused
from sparsechain.studies.weights.courses import weight_outcomes

POINTS = 40  # of a time course
LEVELLED = 0.005  # from its end


@checked_keywords
def parameters(
    system: SystemLike,
    target: GrammarLike,
    *,
    sentences: SentenceCounts = (),
    jobs: int | None = None,
    **options: Unpack[AnyOptions],
) -> Outcomes:
    """Find the chance that each parameter has the target's value, in the end and on the way.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping
        The grammar to be learned.
    sentences : int, str or iterable, optional
        Also give the chances after each of these numbers of sentences.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. `goal` and `confidence` play no part. A learner with weights is
        simulated, and also takes `rate`, `runs`, `seed` and `level`: see `simulate`.

    Returns
    -------
    Outcomes
        For a learner with weights, `WeightOutcomes`: the mean weight on the target's value.

    Examples
    --------
    >>> v2 = sc.parameters("gw3", "SVO-V2", sentences=[10]).parameters[2]
    >>> v2.name, round(v2.after[0], 4), round(v2.end, 4)
    ('v2', 0.5433, 0.6333)
    """
    question = ask_any(load(system, jobs=jobs), options)
    if isinstance(question, WeightQuestion):
        return weight_outcomes(question, target, sentences, jobs)
    with analysing(question, target, jobs) as analysis:
        warn_of_unused(question, "the outcome by parameter", "goal", "confidence")
        return outcomes_of(analysis, sentences)


def time_course(outcomes: Outcomes, until: int | None = None, jobs: int | None = None) -> Outcomes:
    """The same outcomes at many numbers of sentences, by default until all have levelled off."""

    def up_to(last: int) -> list[int]:
        return sorted({round(m) for m in np.geomspace(1, float(max(last, 2)), POINTS)})

    question, target = outcomes.question, outcomes.target
    if isinstance(question, WeightQuestion):
        with analysing_weights(question, target, jobs) as simulated:
            last = simulated.span if until is None else until
        return weight_outcomes(question, target, up_to(last), jobs)
    with analysing(question, target, jobs) as analysis:
        last = until or 0
        if until is None:
            powers, ends = _powers(analysis), [each.end for each in outcomes.parameters]
            for last in (4**k for k in range(2, 21)):
                # Two steps together, as a learner may alternate for ever.
                now = agreement(analysis, (powers.at(last) + powers.at(last + 1)) / 2)
                if np.allclose(now, ends, rtol=0, atol=LEVELLED):
                    break
        return outcomes_of(analysis, up_to(last))


def _powers(analysis: Analysis) -> Powers:
    return Powers(analysis.roaming.chain, analysis.start, True, products=WINDOW_PRODUCTS)


def outcomes_of(analysis: Analysis, sentences: SentenceCounts = ()) -> Outcomes:
    question, space = analysis.question, analysis.question.system.space
    counts, end = sentence_counts(sentences), agreement(analysis, analysis.long_run)
    after, error, proved = {}, 0.0, True
    if counts:
        powers = _powers(analysis)
        # The work for a large count serves the smaller ones too.
        after = {m: agreement(analysis, powers.at(m)) for m in sorted(counts, reverse=True)}
        error, proved = powers.error, powers.proved
    return Outcomes(
        question,
        space.text(analysis.target),
        question.start_text,
        counts,
        [
            ParameterChances(name, value, [after[m][index] for m in counts], end[index])
            for index, (name, value) in enumerate(space.spell(analysis.target).items())
        ],
        # The end has the error of the arrivals and that of the shares within cycles.
        max(error, 2 * DISTRIBUTION_ERROR),
        proved,
    )


def agreement(analysis: Analysis, distribution: Floats) -> list[float]:
    """For a distribution by state, the chance that each parameter has the target's value."""
    space, differences = analysis.question.system.space, analysis.model.codes ^ analysis.target
    # Two passes over the states leave small tables, for the high parameters and for the low.
    split = space.shifts[len(space) // 2]
    high = np.bincount(differences >> split, distribution)
    low = np.bincount(differences & (1 << split) - 1, distribution)
    halves = [(high, field >> split) if field >> split else (low, field) for field in space.fields]
    return [min(1.0, float(half[np.arange(len(half)) & bits == 0].sum())) for half, bits in halves]
