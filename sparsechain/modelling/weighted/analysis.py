"""One target under a learner with weights: its runs and its drift, each made on demand."""

import bisect
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsechain.formats.text import visible
from sparsechain.grammars.space import DIGITS
from sparsechain.grammars.targets import GrammarLike
from sparsechain.learners.weighted.diagrams import Diagrams
from sparsechain.learners.weighted.drift import END_TIME, FAINT, LIVE, NUDGE, DriftPaths
from sparsechain.learners.weighted.evidence import TABLE_BYTES, Evidence
from sparsechain.learners.weighted.runs import WeightRunner
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.intervals import chance_interval, mean_interval, share_interval
from sparsechain.modelling.model import bytes_needed, parses_of
from sparsechain.modelling.weighted.figures import (
    Drift,
    ParameterSettling,
    RunFigures,
    Settling,
    Simulated,
)
from sparsechain.modelling.weighted.question import WeightQuestion
from sparsechain.runtime.arrays import Floats, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.machine import require_memory

MOST_WORK = 10**13  # sentences that are sure to be simulated: some hours
TIPPING = 0.01  # two nudged paths that end further apart have left a ridge
LEVELLED = 0.01  # a chance this near its end has levelled off


@dataclass(frozen=True)
class Course:
    """Figures of the weights, by figure and number of sentences.

    `mean` is over the runs, with its interval. With no runs it is the drift, with its error.
    """

    mean: Floats
    low: Floats
    high: Floats
    drift: Floats

    @property
    def error(self) -> float:
        return float(np.maximum(self.high - self.mean, self.mean - self.low).max(initial=0))


@dataclass(frozen=True)
class WeightAnalysis:
    question: WeightQuestion
    target: int
    shows_progress: bool = True

    @cached_property
    def setting(self) -> Analysis:
        """For the input and the goals. It has no chain."""
        return Analysis(self.question, self.target)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(parses_of(self.question.system, self.setting.heard, origin=0))

    @cached_property
    def runner(self) -> WeightRunner:
        # Targets with one input get the same runs, and others get independent ones.
        question, heard = self.question, self.setting.heard
        key = hashlib.sha256(f"{question.seed} {heard.digest}".encode()).digest()[:8]
        return WeightRunner(
            self.evidence, question.rule, question.rate, int.from_bytes(key), self.shows_progress
        )

    @cached_property
    def _paths(self) -> DriftPaths:
        return DriftPaths(self.evidence, self.question.rule)

    @cached_property
    def _goal_and_legal(self) -> Diagrams:
        system, goal = self.question.system, getattr(self.setting.goals, self.question.goal)
        return Diagrams.of(system.space, [goal, system.legal])

    def goal_chance(self, weights: Floats) -> Floats:
        """For weights on the last axis, the chance of drawing a grammar in the goal."""
        rows = np.ascontiguousarray(weights).reshape(-1, weights.shape[-1])
        return self._goal_and_legal.shares(0, 1, rows).reshape(*weights.shape[:-1], 1)

    def target_weights(self, weights: Floats) -> Floats:
        """For weights on the last axis, those of the target's values."""
        values = self.question.system.space.decode(self.target)
        return weights[..., self.evidence.slots.starts[:-1] + values]

    @cached_property
    def drift(self) -> Drift:
        space, slots = self.question.system.space, self.evidence.slots
        paths = self._paths.at(np.array([END_TIME / 10, END_TIME]))
        ends, pulls = paths[:, -1], self._paths.pulls(paths[:, -1])
        apart = slots.per_parameter(np.maximum, np.ptp(ends, axis=0))
        moving = slots.per_parameter(np.maximum, np.ptp(paths, axis=1).max(axis=0))
        faint, tipping = (pulls > 0) & (pulls < FAINT), apart > TIPPING
        weights = np.split(ends.mean(axis=0), slots.starts[1:-1])
        chance = float(self.goal_chance(ends).mean())

        def names(chosen: Mask) -> list[str]:
            return [space.parameters[index].name for index in np.flatnonzero(chosen)]

        return Drift(
            "".join(DIGITS[own.argmax()] if own.max() > 1 - LIVE else "*" for own in weights),
            {
                parameter.name: dict(zip(parameter.values, own.tolist(), strict=True))
                for parameter, own in zip(space.parameters, weights, strict=True)
            },
            chance,
            None if faint.any() and chance <= 1 - LIVE else chance > 1 - LIVE,
            names((pulls == 0) & ~tipping),
            names(faint),
            names(tipping),
            float(np.maximum(apart, moving)[~(faint | tipping)].max(initial=NUDGE)),
        )

    @cached_property
    def span(self) -> int:
        """A round number of sentences by which the drift has all but levelled off, or the cap."""
        question = self.question
        times = np.append(np.geomspace(1, max(1, question.rate * question.cap), 100), END_TIME)
        path = self._paths.at(np.minimum(times, END_TIME)).mean(axis=0)
        figures = np.hstack([path, self.goal_chance(path)])
        far = np.flatnonzero(np.abs(figures - figures[-1]).max(axis=1) > LEVELLED)
        time = float(times[min(far.max(initial=-1) + 1, len(times) - 2)])
        unit = 10 ** math.floor(math.log10(time / question.rate))
        return int(unit * math.ceil(time / question.rate / unit))

    def course(self, counts: Sequence[int], figures: Callable[[Floats], Floats]) -> Course:
        """Runs that do not stop for settling. `figures` is `goal_chance` or `target_weights`."""
        question, marks = self.question, sorted(set(counts))
        if question.runs * marks[-1] > MOST_WORK:
            raise InputError(
                f"{question.runs:,} runs of {marks[-1]:.3g} sentences are more than the "
                f"{MOST_WORK:.0e} that are simulated at once: give fewer, or --runs 0 for the drift"
            )
        places = np.array([bisect.bisect_left(marks, count) for count in counts])
        paths = figures(
            self._paths.at(np.minimum(question.rate * np.array(marks, float), END_TIME))
        )
        drift = paths.mean(axis=0)
        if question.runs:
            require_memory(16 * question.runs * drift.size, f"simulating {question.runs:,} runs")
            groups = self.runner.run(question.runs, np.array(marks))
            found = np.concatenate([figures(group.recorded) for group in groups])
            mean, low, high = np.apply_along_axis(chance_interval, 0, found, question.tail)
            if not marks[0]:
                low[0] = high[0] = mean[0] = found[0, 0]
        else:
            error = np.maximum(np.ptp(paths, axis=0), NUDGE)
            mean, low, high = drift, np.maximum(0, drift - error), np.minimum(1, drift + error)
        return Course(*(each[places].T for each in (mean, low, high, drift)))

    def run_figures(self, drift: Drift | None) -> RunFigures:
        """Simulate until all parameters have settled, or to the cap."""
        question, space = self.question, self.question.system.space
        require_memory(48 * question.runs * len(space), f"simulating {question.runs:,} runs")
        groups = []
        for each in self.runner.run(question.runs, np.array([question.cap]), watches=True):
            # A parameter that has not settled has no value yet, so its value is drawn.
            chances = self.goal_chance(
                self.evidence.slots.decided(each.weights, each.settled_at > 0)
            )
            groups.append(
                (each.last_draws() < chances[:, 0], each.heard, each.settled_at, each.settled_on)
            )
        in_goal, heard, times, values = map(np.concatenate, zip(*groups, strict=True))

        def share(chosen: Mask) -> Simulated:
            return Simulated(*share_interval(int(chosen.sum()), 0, question.runs, question.tail))

        def settling(columns: Any) -> tuple[Simulated, Simulated]:
            settled = np.logical_and.reduce(times[:, columns] > 0, axis=1)
            last = times[settled][:, columns].max(axis=1, initial=0)
            return share(settled), Simulated(*mean_interval(last, question.tail))

        spelled = space.spell(self.target)
        parameters = [
            ParameterSettling(
                *settling([index]),
                parameter.name,
                spelled[parameter.name],
                {
                    value: share((times[:, index] > 0) & (values[:, index] == number))
                    for number, value in enumerate(parameter.values)
                },
            )
            for index, parameter in enumerate(space.parameters)
        ]
        return RunFigures(
            share(in_goal),
            Settling(*settling(slice(None))),
            None if drift is None else Settling(*settling(~np.isin([*spelled], drift.no_evidence))),
            parameters,
            int(heard.sum()),
        )

    @property
    def bytes_needed(self) -> int:
        """About the most that `row` takes."""
        return bytes_needed(self.evidence.parses) + (TABLE_BYTES << self.question.system.space.bits)

    def row(self) -> dict[str, Any]:
        """For a sweep's table. It is the same for all targets with one input and goal, and no
        figure has the name of a certified one."""
        question, drift = self.question, self.drift
        row = {
            "target": question.system.space.text(self.target),
            "grammars": question.system.grammar_count,
            "heard": len(self.setting.goals.own),
            "sentences": len(self.setting.goals.sentences),
        }
        if question.runs:
            found = self.run_figures(drift)
            row["simulated_key"] = f"k{self.runner.key:016x}"
            figures = {"in_goal": found.in_goal}
            for name, each in (("all", found.all_parameters), ("evidenced", found.with_evidence)):
                if each is not None:
                    figures |= {f"{name}_settled": each.share, f"{name}_sentences": each.sentences}
            for name, figure in figures.items():
                for end, value in zip(("", "_low", "_high"), vars(figure).values(), strict=True):
                    row[f"simulated_{name}{end}"] = math.nan if value is None else value
        verdicts = {True: "yes", False: "no", None: "open"}
        return row | {
            "drift_end": drift.end,
            "drift_goal_chance": drift.goal_chance,
            "drift_in_goal": verdicts[drift.in_goal],
            "drift_no_evidence": visible(", ".join(drift.no_evidence)),
            "drift_tipping": visible(", ".join(drift.tipping)),
            "drift_error": drift.error,
        }


@contextmanager
def analysing_weights(
    question: WeightQuestion, target: GrammarLike, jobs: int | None = None
) -> Iterator[WeightAnalysis]:
    """A target's analysis, to be used within the block on at most `jobs` cores."""
    with analysing(question, target, jobs) as analysis:
        yield WeightAnalysis(question, analysis.target)
