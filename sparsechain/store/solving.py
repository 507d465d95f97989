"""One target's result, taken from the store where it is there and computed where it is not.

The solvers are imported only to compute, as loading them takes longer than reading a result.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, cast

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.categories import Columns, data_frame
from sparsechain.formats.notebook import block, value_html
from sparsechain.formats.text import visible
from sparsechain.grammars.targets import GrammarLike, find_target, label
from sparsechain.modelling.account import Account
from sparsechain.modelling.narrative import headline, narrate, start_titles
from sparsechain.modelling.question import Options, Question, SystemLike, ask
from sparsechain.modelling.summary import Summary, needed_column
from sparsechain.runtime import machine
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.routes import Route, Statistics, closing
from sparsechain.store import files
from sparsechain.store.files import Content
from sparsechain.store.folder import Store
from sparsechain.store.naming import naming_columns
from sparsechain.store.plans import Plan
from sparsechain.store.rows import Rows
from sparsechain.store.run import Run
from sparsechain.store.states import read_states, save_states, swept_states

if TYPE_CHECKING:
    import pandas

    from sparsechain.modelling.analysis import Analysis

log = logging.getLogger(__name__)
# A solve of fewer grammars gains nothing from threads, and need not count the cores.
THREADED_GRAMMARS = 2**13
# Up to this size one target is soon solved as a sparse matrix, whose kernels compile far sooner.
SPARSE_BITS = 13


Figure = TypeVar("Figure")


class _SummaryField(Generic[Figure]):
    """An attribute that is the summary's figure of the same name, or None if it has none."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "Result | None", owner: type | None = None) -> Figure:
        return cast(Figure, self if result is None else result.summary.row().get(self.name))


@dataclass(eq=False, repr=False)
class Result:
    """One target's figures, as `solve` returns them. `str` gives them in words.

    Means, least and largest values run over the starts. A figure that is undefined is NaN, and
    one that the question did not ask for is None.

    Attributes
    ----------
    target, start : str
        The grammars' digits. `start` is None for a random start.
    grammars, sentences, heard : int
        The numbers of legal grammars, of the target's sentences, and of those that are heard.
    learnable, learnable_from_start : bool
        Whether no trap can be reached from any start, and from the given one.
    traps, problem_states, hopeless_states : int
        Closed classes outside the goal, starts that can reach one, and those that must fail.
    success_mean, success_min : float
        The chance of reaching the goal.
    absorption_mean, absorption_max, absorption_sd_max : float
        The sentences until the learner is in the goal or a trap.
    learning_mean, learning_max : float
        The same, for the learners that succeed.
    eigenvalue, gap, gap_low, gap_high, gap_bounds
        The spectral radius of the transient block, 1 minus it, and a proved enclosure of that.
    error_bound : float
        A proved bound on the relative error of every start's chance and moments.
    weight_outside, weight_unknown : float
        The shares of the input's weight outside the target's language, and in no language.
    long_run_goal : float
        With noise, a mixture or a corpus, the share of all time that is spent in the goal. Then
        `reports` is "first_reaching", which is what the chances and times above are of.
    compatibility, compatibility_max : float
        The share of such input that the target parses, and the most that any grammar does.
    needed : dict
        With `confidence`, the sentences needed. See the property.
    states : pandas.DataFrame
        The figures of every start.
    statistics : Statistics
        How the solvers got there. See the property.
    """

    question: Question
    code: int
    run: Run
    jobs: int | None = None
    _seconds = 0.0

    target = _SummaryField[str]()
    start = _SummaryField[str | None]()
    grammars = _SummaryField[int]()
    sentences = _SummaryField[int]()
    heard = _SummaryField[int]()
    learnable = _SummaryField[bool]()
    learnable_from_start = _SummaryField[bool | None]()
    traps = _SummaryField[int]()
    problem_states = _SummaryField[int]()
    hopeless_states = _SummaryField[int]()
    success_mean = _SummaryField[float]()
    success_min = _SummaryField[float]()
    absorption_mean = _SummaryField[float]()
    absorption_max = _SummaryField[float]()
    absorption_sd_max = _SummaryField[float]()
    learning_mean = _SummaryField[float]()
    learning_max = _SummaryField[float]()
    eigenvalue = _SummaryField[float]()
    gap = _SummaryField[float]()
    gap_low = _SummaryField[float]()
    gap_high = _SummaryField[float]()
    error_bound = _SummaryField[float]()
    weight_outside = _SummaryField[float]()
    weight_unknown = _SummaryField[float | None]()
    long_run_goal = _SummaryField[float | None]()
    compatibility = _SummaryField[float | None]()
    compatibility_max = _SummaryField[float | None]()
    reports = _SummaryField[str | None]()

    def _repr_html_(self) -> str:
        question, row = self.question, self.summary.row()
        asked = {"system": question.system.name, "input": question.input_name, **question.options}
        given = {name: value for name, value in asked.items() if value is not None}
        leading = {key: row[key] for key in ("long_run_goal", "learnable_from_start") if key in row}
        return block(value_html(given | leading | row))

    @classmethod
    def of(
        cls,
        question: Question,
        target: GrammarLike,
        store: PathLike | None = None,
        jobs: int | None = None,
    ) -> "Result":
        """Check the request, and compute nothing yet."""
        run = Run.answering(question.digest, Store.at(store))
        return cls(question, find_target(question.system, target), run, jobs)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.question.inputs

    @cached_property
    def analysis(self) -> "Analysis":
        from sparsechain.modelling.analysis import Analysis

        return Analysis(self.question, self.code)

    @cached_property
    def summary(self) -> Summary:
        def find() -> Rows:
            swept = Rows.join(self.run.batches(np.array([self.code])).values())
            return swept if swept.solved else Rows.of(self.code, self.analysis.summary)

        summary = self._part("summary", find, Rows.read, Rows.save).summary(self.code)
        assert summary is not None
        # The names of these columns depend on the confidence, so the class cannot declare them.
        vars(self).update({n: v for n, v in summary.extras.items() if not hasattr(Result, n)})
        return summary

    @property
    def gap_bounds(self) -> tuple[float, float]:
        return self.gap_low, self.gap_high

    @property
    def needed(self) -> dict[tuple[str, float], float]:
        """The sentences needed, by start ("worst", "uniform", "chosen") and confidence.

        A count is infinite if the chance never gets that high.
        """
        return {
            (start, level): self.summary.extras[needed_column(start, level)]
            for start in start_titles(self.question)
            for level in self.question.confidence or ()
        }

    @property
    def statistics(self) -> Statistics | None:
        """The solvers' routes, sweeps and seconds so far, or None if all came from the store."""
        return self.analysis.solution.statistics if "analysis" in vars(self) else None

    @property
    def extras(self) -> dict[str, Any]:
        """The figures that only some questions have, by the names of their columns."""
        return self.summary.extras

    def row(self) -> dict[str, Any]:
        """The figures, as a row of a sweep's table."""
        return self.summary.row()

    def to_json(self) -> dict[str, Any]:
        """The figures, as `sparsechain solve --json` prints them."""
        return self.summary.to_json()

    @cached_property
    def account(self) -> Account:
        def find() -> Account:
            from sparsechain.modelling.accounting import account_of

            return account_of(self.analysis)

        return self._part(
            "account",
            find,
            lambda file: Account.loads(file.attrs["account"]),
            lambda account, path: files.save(path, {}, account=account.dumps()),
        )

    @cached_property
    def _state_columns(self) -> Columns:
        system = self.question.system
        figures = swept_states(self.run, system.space, self.code) or self._part(
            "states",
            lambda: self.analysis.states,
            read_states,
            lambda states, path: save_states(path, states),
        )
        naming = naming_columns([(Plan.of(self.question, np.array([self.code])), system.grammars)])
        return {"grammar": system.space.texts(system.grammars), **figures, **naming}

    @cached_property
    def states(self) -> "pandas.DataFrame":
        """One row for each legal grammar: its figures, its name and its parameters' values."""
        return data_frame(self._state_columns)

    def write_states(self, path: PathLike) -> None:
        """Write `states` as CSV, or by the name's ending as a workbook (.xlsx) or LaTeX (.tex)."""
        from sparsechain.formats.csv_writer import check_table, is_latex, save_table

        check_table(path, self.question.system.grammar_count, self.inputs)
        columns = self._state_columns
        if is_latex(path):
            # A page has no room for the parameters, and the rest is the same in every row.
            figures = list(columns)[1 : list(columns).index("name")]
            columns = {name: columns[name] for name in ("grammar", "name", *figures)}
        save_table(path, columns)

    def _part(
        self,
        part: str,
        compute: Callable[[], Content],
        read: Callable[[Any], Content],
        save: Callable[[Content, Path], None],
    ) -> Content:
        system, is_default = self.question.system, self.run.store.cap is not None
        target = system.space.text(self.code)
        if (content := self.run.part(target, part, read)) is not None:
            return content
        from sparsechain.runtime.workspace import using_cores

        if not is_default:
            self.run.store.require_writable()
        began = time.monotonic()
        jobs = self.jobs if system.grammar_count >= THREADED_GRAMMARS else min(self.jobs or 1, 1)
        needless = [Route.CUBE] if system.space.bits <= SPARSE_BITS else []
        with using_cores(machine.cores(jobs)), closing(*needless):
            computed = compute()
        # A later part rests on the work of the earlier ones, and would cost as much again.
        self._seconds += time.monotonic() - began
        try:
            self.run.keep_part(target, part, lambda path: save(computed, path), self._seconds)
        except ComputeError as error:
            if not is_default:
                raise
            log.warning("The %s is not cached: %s.", part, error)
        return computed

    def __repr__(self) -> str:
        answer = headline(self.question, self.summary)
        system = self.question.system
        return visible(f"<Result for {label(system, self.code)} of {system.name}. {answer}>")

    def __str__(self) -> str:
        return visible(narrate(self.question, self.code, self.summary, self.account))


@checked_keywords
def solve(
    system: SystemLike,
    target: GrammarLike,
    *,
    store: PathLike | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Find whether, how surely and how fast one target is learned.

    A result that the store already has is not computed again.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping
        A grammar's digits, its name, its number or its parameters' values.
    store : path, optional
        The folder in which to keep results, instead of the user's cache folder.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = sc.solve("gw3", "SVO-V2")
    >>> result
    <Result for 010 (SVO-V2) of gw3. Not learnable: 1 trap>
    >>> round(result.success_mean, 4)
    0.6333
    >>> sc.solve("gw3", "SVO-V2", start="SVO+V2").learnable_from_start
    True
    """
    if jobs is not None:
        machine.cores(jobs)
    question = ask(load(system, jobs=jobs), **options)
    result = Result.of(question, target, store, jobs)
    _ = result.summary
    return result
