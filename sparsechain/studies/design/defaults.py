"""The default start from which the learner does best, on average over the targets.

With h_t(s) the chance of reaching target t's goal from the start s, and m_t(s) the mean time that
this takes, a start has the success Σ h_t(s) / n over the n targets, and the learning time
Σ h_t(s) m_t(s) / Σ h_t(s). One solve gives h_t and m_t for every start, and serves every target
whose chain is equal. Only the sums are kept. Their terms are positive, so they have the relative
error of a solve, and that of rounding.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import bound, counted, duration, percent, table
from sparsechain.grammars.targets import find_grammar, label, label_of
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.narrative import start_phrase
from sparsechain.modelling.question import Options, Question, SystemLike, ask
from sparsechain.modelling.starts import starting_grammars
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.moments import ERROR_BOUND
from sparsechain.solvers.residuals import ROUNDING
from sparsechain.store.mirrors import seen_from, wide_fields
from sparsechain.studies.design.coverage import SystemStudy, coverage, reading
from sparsechain.studies.many_targets import for_each
from sparsechain.sweeps.equal_chains import equal_chains
from sparsechain.sweeps.scope import Targets, choose_targets

if TYPE_CHECKING:
    import pandas as pd

TOP = 5


@dataclass(frozen=True)
class StartFigures:
    """A start's mean success, the mean time of its successes, and the targets it cannot miss."""

    start: str
    success_mean: float
    learning_mean: float | None
    sure_targets: int


@dataclass(frozen=True)
class BestStart(SystemStudy):
    """The best default start.

    Attributes
    ----------
    best : StartFigures
        The start with the highest mean success, and of those that tie, the quickest.
    ranking : list of StartFigures
        The leading starts, best first.
    ties : int
        The other starts whose success cannot be told from the best's.
    baseline_success, baseline_learning_mean : float
        The same figures for the question's own start, which is by default a random one.
    error_bound : float
        A proved bound on the relative error of every figure.
    exhaustive : bool
        Always true, as every legal grammar is tried.
    """

    best: StartFigures
    ranking: list[StartFigures] = field(repr=False)
    ties: int
    baseline_success: float
    baseline_learning_mean: float | None
    error_bound: float
    exhaustive: bool
    _columns: dict[str, Array] = field(repr=False, compare=False)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for every start, with the fields of `StartFigures`."""
        import pandas as pd

        return pd.DataFrame(self._columns | {"start": self._columns["start"].astype(str)})

    def write_csv(self, path: PathLike) -> None:
        """Write `table`."""
        save_table(path, self._columns, self.inputs)

    def __str__(self) -> str:
        system, best = self.question.system, self.best
        code = find_grammar(system, best.start)
        rows = [
            [
                label_of(system, each.start),
                f"{each.success_mean:.6f}",
                duration(np.nan if each.learning_mean is None else each.learning_mean),
                f"{each.sure_targets:,}",
            ]
            for each in self.ranking
        ]
        ties = f"\nIt ties on success with {counted(self.ties, 'other')}, and none is quicker."
        return "\n\n".join(
            [
                self.heading,
                f"The best default start is {label(system, code)}, with a mean success of "
                f"{percent(best.success_mean)}.\nFrom {start_phrase(self.question)} it is "
                f"{percent(self.baseline_success)}.{ties * (self.ties > 0)}",
                table([list(pair) for pair in system.space.spell(code).items()]),
                table(rows, ("start", "mean success", "sentences to succeed", "sure targets")),
                f"The search was exhaustive: it tried all {system.grammar_count:,} starts. "
                f"Proved relative error: at most {bound(self.error_bound)}.",
            ]
        )


@checked_keywords
def best_start(
    system: SystemLike,
    targets: Targets | None = None,
    *,
    sample: int | None = None,
    seed: int | None = None,
    top: int = TOP,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> BestStart:
    """Find the first grammar that gives the highest mean success over the targets.

    Parameters
    ----------
    system : str, path, DataFrame or System
    targets, sample, seed, jobs, progress
        See `sweep`. By default every legal grammar is a target.
    top : int
        The number of starts to rank.
    **options
        See `ask`. `start` is what the best is compared with, and `confidence` is refused.

    Returns
    -------
    BestStart

    Examples
    --------
    >>> found = sc.best_start("gw3")
    >>> found.best.start, round(found.best.success_mean, 3), found.best.sure_targets
    ('000', 0.982, 7)
    """
    question = ask(load(system, jobs=jobs), **options)
    return best_start_of(question, targets, sample, seed, top, jobs, progress)


def best_start_of(
    question: Question,
    targets: Targets | None,
    sample: int | None,
    seed: int | None,
    top: int,
    jobs: int | None,
    progress: bool = True,
) -> BestStart:
    loaded, grammars = question.system, question.system.grammars
    if question.confidence:
        raise InputError("the best start does not count the sentences needed: drop the confidence")
    if question.starts_anywhere:
        raise InputError("the best start is a legal grammar: compare it with one, or a pattern")
    if top < 1:
        raise InputError(f"top is {top}: give 1 or more")
    chosen = choose_targets(loaded, targets, sample, seed)
    sums, heard = _sums(replace(question, start=None, start_pattern=None), chosen, jobs, progress)
    covered = coverage(reading(question, targets), len(chosen), heard, sample)
    success, error = sums[0] / heard, 3 * ERROR_BOUND + 4 * (heard + 64) * ROUNDING
    times = np.divide(sums[1], sums[0], out=np.full(len(success), np.nan), where=success > 0)
    tied = success >= success.max() * (1 - 2 * error)
    # Rounding must not decide between starts that are equal.
    order = np.lexsort((times.astype(np.float32), -np.where(tied, 2, success.astype(np.float32))))
    texts, sure = loaded.space.texts(grammars), sums[2].astype(np.int64)
    ranking = [
        StartFigures(texts[s].decode(), float(success[s]), _time(sums[:, s]), int(sure[s]))
        for s in order[:top]
    ]
    own = sums
    if question.start_text is not None:
        own = sums[:, grammars.searchsorted(starting_grammars(loaded, question.start_text))]
    baseline = np.ascontiguousarray(own).mean(axis=1)
    return BestStart(
        *covered,
        best=ranking[0],
        ranking=ranking,
        ties=int(tied.sum()) - 1,
        baseline_success=float(baseline[0] / heard),
        baseline_learning_mean=_time(baseline),
        error_bound=error,
        exhaustive=True,
        _columns={
            "start": texts,
            "success_mean": success,
            "learning_mean": times,
            "sure_targets": sure,
        },
    )


def _time(sums: Floats) -> float | None:
    return float(sums[1] / sums[0]) if sums[0] else None


def _sums(
    question: Question, targets: Integers, jobs: int | None, progress: bool
) -> tuple[Floats, int]:
    """For each start, Σ h, Σ h m and the targets with h = 1; and the targets that have input."""
    classes = equal_chains(question, targets)
    triples = np.column_stack([classes.leaders, classes.origins, classes.images])
    triples, counts = np.unique(triples, axis=0, return_counts=True)
    leaders, firsts = np.unique(triples[:, 0], return_index=True)
    mirrors = np.split(np.column_stack([triples[:, 1:], counts]), firsts[1:])
    parts = list(zip(leaders.tolist(), mirrors, strict=True))
    sums, heard = np.zeros((3, question.system.grammar_count)), 0
    for place, found in enumerate(for_each(_class_sums, question, parts, jobs, progress)):
        if found is not None:
            sums += found
            heard += int(mirrors[place][:, 2].sum())
    return sums, heard


def _class_sums(question: Question, leader: int, mirrors: Integers) -> Floats:
    """Each row of `mirrors` is an origin, its image, and the number of targets with them."""
    analysis, system = Analysis(question, leader), question.system
    success, sure = analysis.solution.success, ~analysis.solution.classes.problem
    figures = np.array([success.chance, np.nan_to_num(success.chance * success.times.mean), sure])
    figures = figures.take(analysis.model.states, axis=1)
    if (mirrors[:, 0] == mirrors[:, 1]).all():
        figures *= mirrors[:, 2].sum()
        return figures
    # Mirror images are sought only in spaces that are small enough for a table of every code.
    places, sums = np.zeros(1 << system.space.bits, np.int32), np.zeros_like(figures)
    places[system.grammars] = np.arange(system.grammar_count)
    _add_mirrored(mirrors, wide_fields(system.space), system.grammars, places, figures, sums)
    return sums


@kernel
def _add_mirrored(
    mirrors: Integers, wide: Integers, codes: Integers, places: Array, figures: Floats, sums: Floats
) -> None:
    for row in range(len(mirrors)):
        origin, image, count = mirrors[row, 0], mirrors[row, 1], mirrors[row, 2]
        for start in range(len(codes)):
            code = codes[start] ^ origin ^ image
            if len(wide):
                code = seen_from(image, seen_from(origin, codes[start], wide), wide)
            place = np.uint64(places[np.uint64(code)])
            for figure in range(3):
                sums[figure, start] += count * figures[figure, place]
