"""Convergence curves: the chance of being in the goal after m sentences."""

from typing import Unpack

from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import SentenceCounts, sentence_counts
from sparsechain.modelling.summary import FIRST_REACHING
from sparsechain.modelling.weighted.question import AnyOptions, WeightQuestion, ask_any
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.solvers.chain_curves import CONFIDENCES, even_steps
from sparsechain.studies.curve_results import Curve
from sparsechain.studies.weights.courses import weight_curve


@checked_keywords
def curve(
    system: SystemLike,
    target: GrammarLike,
    *,
    sentences: SentenceCounts | None = None,
    jobs: int | None = None,
    **options: Unpack[AnyOptions],
) -> Curve:
    """Find the chance of being in the goal after m sentences, and the sentences needed.

    Parameters
    ----------
    system : str, path, DataFrame or System
    target : str, int or mapping
        The grammar to be learned.
    sentences : int, str or iterable, optional
        The values of m. By default they are even steps, until the curve has all but levelled off.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. The confidences are 0.95 and 0.99 unless given. A learner with weights is
        simulated, and also takes `rate`, `runs`, `seed` and `level`: see `simulate`.

    Returns
    -------
    Curve
        For a learner with weights, a `WeightCurve`: the chance of drawing a grammar in the goal.

    Examples
    --------
    >>> found = sc.curve("gw3", "VOS-V2", sentences=[50])
    >>> round(found.chances["worst"][0], 4), found.sentences_needed(0.99)
    (0.8356, 101)
    """
    question = ask_any(load(system, jobs=jobs), options)
    if isinstance(question, WeightQuestion):
        return weight_curve(question, target, sentences, jobs)
    with analysing(question, target, jobs) as analysis:
        return curve_of(analysis, sentences)


def curve_of(analysis: Analysis, sentences: SentenceCounts | None = None) -> Curve:
    question, space = analysis.question, analysis.question.system.space
    counts = None if sentences is None else sentence_counts(sentences)
    convergence = analysis.convergence()
    needed = convergence.needed(question.confidence or CONFIDENCES)
    if counts is None:
        counts = even_steps(convergence, needed)
    return Curve(
        question,
        space.text(analysis.target),
        question.start_text,
        counts,
        convergence.chances(counts),
        needed,
        convergence.error,
        convergence.proved,
        "in_goal" if question.is_pure else FIRST_REACHING,
    )
