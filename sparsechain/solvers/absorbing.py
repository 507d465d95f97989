"""Any absorbing chain, given as a transition matrix, through the same solvers.

Let Q be the block of the matrix on the transient states, and N = (I - Q)^-1. The mean time to
absorption is N 1. The chance of success is N r, where r holds the chances of a step into the goal.
From a distribution p, the time spent in each state is p N (Kemeny & Snell, Finite Markov Chains).
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from sparsechain.formats.csv_writer import check_table, save_table
from sparsechain.formats.figures import bound, counted, duration, percent, table
from sparsechain.formats.notebook import MOST_ROWS, block, table_html, value_html
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike
from sparsechain.runtime.workspace import using_cores
from sparsechain.solvers.chain_curves import CONFIDENCES, ChainCurve
from sparsechain.solvers.matrices import TransitionMatrix
from sparsechain.solvers.residuals import LOST_MASS, Entrywise
from sparsechain.solvers.routes import Statistics
from sparsechain.solvers.solution import Solution
from sparsechain.solvers.states import ByState, States, StatesLike
from sparsechain.solvers.stationary import DISTRIBUTION_ERROR

FIGURES = ("success", "absorption_mean", "absorption_sd", "learning_mean", "learning_sd")
LISTED_STATES = 10

_Given = ParamSpec("_Given")
_Found = TypeVar("_Found")


def _within_jobs(
    method: Callable[Concatenate["ChainResult", _Given], _Found],
) -> Callable[Concatenate["ChainResult", _Given], _Found]:
    """Figures are solved long after `solve_chain` returns, so each applies its `jobs`."""

    @wraps(method)
    def limited(self: "ChainResult", /, *args: _Given.args, **keywords: _Given.kwargs) -> _Found:
        if self.jobs is None:
            return method(self, *args, **keywords)
        with using_cores(self.jobs):
            return method(self, *args, **keywords)

    return limited


@dataclass(frozen=True, repr=False, eq=False)
class ChainResult:
    """What is known of a chain. Each figure is solved when it is first read.

    A figure by state is an array, or a pandas Series if the states have labels. A method's `start`
    is a state, several with equal chances, or a distribution. By default it is the chain's own.
    """

    solution: Solution
    _states: States
    _start: Floats | None = None  # or any state, with equal chances
    inputs: tuple[str, ...] = ()  # the files that it came from, which are never overwritten
    jobs: int | None = None  # the most cores to use

    def _repr_html_(self) -> str:
        figures = "learnable", "traps", "eigenvalue", "gap", "gap_bounds", "error_bound"
        columns = "success", "absorption_mean", "absorption_sd", "learning_mean", "learning_sd"
        arrays = (getattr(self, name)[:MOST_ROWS].tolist() for name in columns)
        rows = list(zip(self.labels, *arrays, strict=False))
        summary = value_html({name: getattr(self, name) for name in figures})
        return block(summary + table_html(["state", *columns], rows, count=len(self.labels)))

    @property
    def labels(self) -> Sequence[Hashable]:
        """Each state's label, or else its number."""
        return self._states.labels or range(self._states.size)

    @property
    def learnable(self) -> bool:
        """Whether every state surely reaches the goal."""
        return not self.traps

    @property
    def traps(self) -> int:
        """The number of closed classes outside the goal."""
        return self.solution.classes.traps

    @property
    def problem(self) -> ByState:
        """Whether each state can reach a trap."""
        return self._states.labelled(self.solution.classes.problem, "problem")

    @property
    def hopeless(self) -> ByState:
        """Whether each state has no path to the goal."""
        return self._states.labelled(self.solution.classes.hopeless, "hopeless")

    @property
    def component(self) -> ByState:
        """A number for each state, which is equal for those that can reach each other."""
        return self._states.labelled(self.solution.classes.labels, "component")

    @property
    @_within_jobs
    def success(self) -> ByState:
        """The chance of reaching the goal."""
        return self._states.labelled(self.solution.success.chance, "success")

    @property
    @_within_jobs
    def absorption_mean(self) -> ByState:
        """The expected number of steps until the goal or a trap."""
        return self._states.labelled(self.solution.absorption.mean, "absorption_mean")

    @property
    @_within_jobs
    def absorption_sd(self) -> ByState:
        return self._states.labelled(self.solution.absorption.deviation, "absorption_sd")

    @property
    @_within_jobs
    def learning_mean(self) -> ByState:
        """The expected number of steps, given success. It is NaN for a hopeless state."""
        return self._states.labelled(self.solution.success.times.mean, "learning_mean")

    @property
    @_within_jobs
    def learning_sd(self) -> ByState:
        return self._states.labelled(self.solution.success.times.deviation, "learning_sd")

    @property
    @_within_jobs
    def gap(self) -> float:
        """One minus the spectral radius of the transient block."""
        return self.solution.gap.estimate

    @property
    @_within_jobs
    def gap_bounds(self) -> tuple[float, float]:
        return self.solution.gap.low, self.solution.gap.high

    @property
    def eigenvalue(self) -> float:
        return 1 - self.gap

    @property
    @_within_jobs
    def error_bound(self) -> float:
        """A proved bound on the relative error of every chance of success, E[T] and E[T²]."""
        return self.solution.error_bound

    @property
    def statistics(self) -> Statistics:
        """The solvers' routes, sweeps and seconds so far."""
        return self.solution.statistics

    @_within_jobs
    def endings(self, start: StatesLike | None = None) -> ByState:
        """The chance that each state is the first of the goal or of a trap to be reached.

        The errors add up to at most 1e-7.
        """
        return self._states.labelled(self.solution.arrivals(self._from(start)), "ending")

    @_within_jobs
    def visits(self, start: StatesLike | None = None) -> ByState:
        """The expected number of steps spent in each state before absorption, the first included.

        The errors add up to at most 1e-7 of the mean time to absorption.
        """
        solution, chances = self.solution, self._from(start)
        times, tolerance = solution.absorption.mean, DISTRIBUTION_ERROR
        allowed = DISTRIBUTION_ERROR * float(chances @ times)
        while True:
            # Mass that a solve misplaces goes on to spend the absorption time of where it lies.
            visits, error = found = solution.visits(chances, tolerance)
            reached = chances + visits + solution.chain.product(visits, transposed=True) > 0
            longest = times[reached].max() * chances[solution.classes.transient].sum()
            if isinstance(found, Entrywise):
                error = LOST_MASS * visits.max()
            if min(error, tolerance) * longest <= allowed:
                return self._states.labelled(visits, "visits")
            tolerance = allowed / longest / 2

    @_within_jobs
    def long_run(self, start: StatesLike | None = None) -> ByState:
        """The share of all time that is spent in each state. The errors add up to at most 2e-7."""
        return self._states.labelled(self.solution.long_run(self._from(start)), "long_run")

    @_within_jobs
    def curve(
        self,
        steps: float | Iterable[float | Decimal] | None = None,
        *,
        start: StatesLike | None = None,
        confidence: float | Iterable[float] = CONFIDENCES,
    ) -> ChainCurve:
        """The chance of having reached the goal after so many steps, and the steps needed.

        Parameters
        ----------
        steps : int or iterable, optional
            By default they are even, and go on until the curve has all but levelled off.
        start : label or int, optional
            One state, whose curve is given beside those of the worst state and of a uniform draw.
        confidence : float or iterable
            The chances for which to count the steps: 0.5 gives the median.
        """
        (states,) = self._from(start).nonzero()
        if start is not None and len(states) > 1:
            raise InputError("a curve is from one start: choose one state, or none")
        counts = steps if steps is None or isinstance(steps, Iterable) else [steps]
        levels = confidence if isinstance(confidence, Iterable) else [confidence]
        chosen = int(states[0]) if len(states) == 1 else None
        return replace(ChainCurve.of(self.solution, chosen, counts, levels), inputs=self.inputs)

    def _from(self, start: StatesLike | None) -> Floats:
        if start is not None:
            return self._states.distribution(start)
        size = self._states.size
        return np.full(size, 1 / size) if self._start is None else self._start

    def _columns(self, visits: bool) -> dict[str, Array]:
        columns = {name: getattr(self, name) for name in FIGURES}
        if visits:
            columns |= {"ending": self.endings(), "visits": self.visits()}
        return {name: np.asarray(column) for name, column in columns.items()}

    @property
    def states(self) -> Any:
        """A DataFrame with the chance of success and the times from each state."""
        import pandas as pd

        return pd.DataFrame(self._columns(False), pd.Index(self.labels))

    def write_states(self, path: PathLike, *, visits: bool = False) -> None:
        """Write `states` as CSV or .xlsx. `visits` adds the columns `ending` and `visits`."""
        check_table(path, self._states.size, self.inputs)
        labels = self._states.labels
        first = (
            np.arange(self._states.size)
            if labels is None
            else np.array(list(map(str, labels)), object)
        )
        save_table(path, {"state": first, **self._columns(visits)}, self.inputs)

    @_within_jobs
    def to_json(self, *, visits: bool = False, gap: bool = False) -> dict[str, Any]:
        """The means over the start. `visits` adds the likeliest endings and the longest stays."""
        solution, start = self.solution, self._from(None)
        successes = start * solution.success.chance
        success, (starts,) = float(successes.sum()), start.nonzero()
        learning = float(successes @ np.nan_to_num(solution.success.times.mean))
        found: dict[str, Any] = {
            "states": self._states.size,
            "goal_states": int(np.count_nonzero(solution.goal)),
            "start": str(self.labels[starts[0]]) if len(starts) == 1 else None,
            "starts": len(starts),
            "learnable": self.learnable,
            "traps": self.traps,
            "problem_states": int(np.count_nonzero(solution.classes.problem)),
            "hopeless_states": int(np.count_nonzero(solution.classes.hopeless)),
            "success_mean": min(success, 1.0) if solution.classes.problem[starts].any() else 1.0,
            "absorption_mean": float(start @ solution.absorption.mean),
            "learning_mean": learning / success if success else None,
            "error_bound": float(self.error_bound),
        }
        if gap:
            found |= {"eigenvalue": self.eigenvalue, "gap": self.gap, "gap_bounds": self.gap_bounds}
        if visits:
            found |= {
                "endings": self._largest(self.endings()),
                "visits": self._largest(self.visits()),
            }
        return found

    def _largest(self, by_state: ByState) -> dict[str, float]:
        values = np.asarray(by_state)
        states = np.argsort(-values, kind="stable")[:LISTED_STATES].tolist()
        return {
            str(self.labels[state]): float(values[state]) for state in states if values[state] > 0
        }

    def describe(self, *, visits: bool = False, gap: bool = False) -> str:
        """`to_json` in words."""
        found = self.to_json(visits=visits, gap=gap)
        verdict = "Every state surely reaches the goal."
        if self.traps:
            verdict = (
                f"It has {counted(self.traps, 'trap')}, within reach of "
                f"{counted(found['problem_states'], 'state')}. No path leads to the goal from "
                f"{found['hopeless_states']:,}."
            )
        start = f"state {found['start']}"
        if found["start"] is None:
            start = (
                "any state, with equal chances"
                if self._start is None
                else counted(found["starts"], "state")
            )
        learning = found["learning_mean"]
        rows = [
            ["chance of reaching the goal", percent(found["success_mean"])],
            ["mean steps until absorption", _steps(found["absorption_mean"])],
            ["mean steps, given success", "undefined" if learning is None else _steps(learning)],
        ]
        parts = [
            f"A chain of {counted(found['states'], 'state')}, with {found['goal_states']:,} in "
            f"the goal.\n{verdict}",
            f"From {start}\n{table(rows)}",
        ]
        if visits:
            endings = [[state, percent(chance)] for state, chance in found["endings"].items()]
            stays = [[state, _steps(steps)] for state, steps in found["visits"].items()]
            parts.append(f"Likeliest endings\n{table(endings)}")
            parts += [f"Most steps spent\n{table(stays)}"] * bool(stays)
        if gap:
            parts.append(f"The gap is {self.gap:.6g}, and the eigenvalue is 1 minus that.")
        parts.append(
            "Proved relative error of each state's chance and mean time: "
            f"at most {bound(found['error_bound'])}."
        )
        return "\n\n".join(parts)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        goal = np.count_nonzero(self.solution.goal)
        return f"<ChainResult: {counted(self._states.size, 'state')}, {goal:,} in the goal>"


def _steps(mean: float) -> str:
    return f"{mean:.4g}" if mean < 1000 else duration(mean)


def solve_chain(
    matrix: Any,
    goal: StatesLike,
    *,
    start: StatesLike | None = None,
    labels: Sequence[Hashable] | None = None,
    normalize: bool = False,
    jobs: int | None = None,
) -> ChainResult:
    """Analyse any Markov chain, which stops when it reaches the goal.

    Parameters
    ----------
    matrix : sparse matrix, array, nested sequences, DataFrame or mapping of mappings
        Row s holds the chances of stepping from s to each state, and sums to 1. An empty row is
        an absorbing state. A DataFrame's rows and columns are matched by their labels.
    goal : labels, state numbers or a mask
    start : label, number, several of them or a distribution, optional
        Where the chain starts, for the summary and the methods. By default it is any state.
    labels : sequence, optional
        A name for each state.
    normalize : bool
        Divide each row by its sum, as counts and rounded entries need.
    jobs : int, optional
        The most cores to use. Most of the work on a general chain takes only one.

    Returns
    -------
    ChainResult

    Examples
    --------
    >>> steps = {"new": {"trial": 0.6, "lost": 0.4}, "trial": {"paid": 0.5, "new": 0.5}}
    >>> chain = sc.solve_chain(steps, "paid")
    >>> round(float(chain.success["new"]), 4)
    0.4286
    """
    cores = None if jobs is None else machine.cores(jobs)
    transitions = TransitionMatrix.of(matrix, labels)
    states = transitions.states
    ends = states.mask(goal, "goal")
    solution = Solution(transitions.chain(ends, normalize), np.ones(states.size, np.bool_), ends)
    first = None if start is None else states.distribution(start)
    return ChainResult(solution, states, first, jobs=cores)
