"""Maturation over many targets: each one's success and time, with a schedule and without."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Unpack

import numpy as np

from sparsechain.definitions.catalog import load
from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import accuracy, counted, duration, percent, table
from sparsechain.grammars.targets import first_names, label_of
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.narrative import start_phrase
from sparsechain.modelling.question import Options, Question, SystemLike, ask
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.studies.design.coverage import (
    SystemStudy,
    coverage,
    distinct_starts,
    reading,
    require_input,
)
from sparsechain.studies.many_targets import classes_of, for_each
from sparsechain.studies.maturation import free_phrase, passage_of, refuse_confidence
from sparsechain.studies.schedules import Stage, StageLike, schedule_of
from sparsechain.sweeps.equal_chains import EqualChains
from sparsechain.sweeps.scope import Targets, choose_targets

if TYPE_CHECKING:
    import pandas as pd

SHOWN_TARGETS = 16
# What `_figures` gives for a schedule.
SUCCESS, TIME, ERROR, TIME_ERROR, PROVED = range(5)


@dataclass(frozen=True)
class TargetChange:
    """One target's figures with a schedule, and the `baseline` ones without. Errors cover both."""

    target: str
    name: str | None
    baseline_success: float
    success_mean: float
    baseline_learning_mean: float | None
    learning_mean: float | None
    error: float
    learning_mean_error: float


@dataclass(frozen=True)
class MaturationSweep(SystemStudy):
    """What a schedule does to each target.

    Attributes
    ----------
    stages : list of (list of str, int or None)
        Each stage's free parameters and its length.
    success_mean, baseline_success : float
        The mean chance of success with the schedule, and with every parameter free at once.
    gains, losses : int
        The targets whose success rises, and falls, by more than its error.
    error : float
        The most that any chance is off by.
    proved : bool
        Whether the errors are proved, or else estimated.
    rows : list of TargetChange
    """

    stages: list[tuple[list[str], int | None]]
    success_mean: float
    baseline_success: float
    gains: int
    losses: int
    error: float
    proved: bool
    rows: list[TargetChange] = field(repr=False)

    def _columns(self) -> dict[str, Array]:
        target, name, *figures = (each.name for each in fields(TargetChange))
        return {
            target: np.array([row.target for row in self.rows], "O"),
            name: np.array([row.name or "" for row in self.rows], "O"),
        } | {each: np.array([getattr(row, each) for row in self.rows], float) for each in figures}

    @property
    def table(self) -> "pd.DataFrame":
        """`rows` as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def write_csv(self, path: PathLike) -> None:
        """Write one row for each target."""
        save_table(path, self._columns(), self.inputs)

    def __str__(self) -> str:
        every = [each.name for each in self.question.system.space.parameters]
        stages = ", then ".join(
            free_phrase(free, every) + ("" if length is None else f" for {length:,} sentences")
            for free, length in self.stages
        )
        return f"{self.heading}\nFree parameters: {stages}.\n\n{self.effects}"

    @property
    def effects(self) -> str:
        """The means, and the targets that are named or that change most, in words."""
        system, shown, note = self.question.system, self.rows, ""
        if len(shown) > SHOWN_TARGETS and self.targets != "named":
            ranked = sorted(shown, key=lambda row: row.baseline_success - row.success_mean)
            ends = ranked[:3] + ranked[-3:]
            shown = [row for row in shown if row.name and row not in ends][: SHOWN_TARGETS - 6]
            shown, note = shown + ends, "\nThese have names, or gain or lose most:"
        rows = [
            [
                label_of(system, row.target),
                *map(percent, (row.baseline_success, row.success_mean)),
                *map(_duration, (row.baseline_learning_mean, row.learning_mean)),
            ]
            for row in shown
        ]
        return "\n\n".join(
            [
                f"From {start_phrase(self.question)}, the mean success is "
                f"{percent(self.success_mean)} with the stages, and "
                f"{percent(self.baseline_success)} without.\nIt rises for "
                f"{counted(self.gains, 'target')}, and falls for {self.losses:,}.{note}",
                table(rows, ("target", "success without", "with", "sentences without", "with")),
                accuracy(self.error, self.proved),
            ]
        )


def _duration(sentences: float | None) -> str:
    return "never" if sentences is None else duration(sentences)


@checked_keywords
def mature_sweep(
    system: SystemLike,
    stages: str | Iterable[StageLike],
    targets: Targets | None = None,
    *,
    sample: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> MaturationSweep:
    """Find each target's success and time with a schedule of maturation, and without it.

    Parameters
    ----------
    system : str, path, DataFrame or System
    stages : str or iterable
        See `mature`.
    targets, sample, seed, jobs, progress
        See `sweep`. By default every legal grammar is a target.
    **options
        See `ask`. `start` is the default grammar, and `confidence` is refused.

    Returns
    -------
    MaturationSweep

    Examples
    --------
    >>> found = sc.mature_sweep("gw3", "all,-v2:20", start="OVS-V2")
    >>> found.gains, found.losses
    (2, 0)
    """
    question = ask(load(system, jobs=jobs), **options)
    return sweep_of(question, stages, targets, sample, seed, jobs, progress)


def sweep_of(
    question: Question,
    stages: str | Iterable[StageLike],
    targets: Targets | None,
    sample: int | None,
    seed: int | None,
    jobs: int | None,
    progress: bool = True,
) -> MaturationSweep:
    schedules = [schedule_of(question, []), schedule_of(question, stages)]
    trials = Trials(question, targets, sample, seed, jobs, progress)
    return trials.sweep(schedules[1], *trials.run(schedules))


class Trials:
    """Tries schedules on the chosen targets. Those with equal chains share the work."""

    def __init__(
        self,
        question: Question,
        targets: Targets | None,
        sample: int | None,
        seed: int | None,
        jobs: int | None,
        progress: bool,
    ) -> None:
        refuse_confidence(question)
        self.question = reading(question, targets)
        self.sample, self.jobs, self.progress = sample, jobs, progress
        self.targets: Integers = choose_targets(question.system, targets, sample, seed)
        self.classes = classes_of(question, self.targets)

    def run(self, schedules: Sequence[list[Stage]]) -> Floats:
        """By schedule, figure and target. A target with no input has NaN."""
        classes, targets = self.classes, self.targets
        if not all(stage.rule.is_symmetric for each in schedules for stage in each):
            classes = [(int(own[0]), EqualChains(*[own] * 4)) for own in targets[:, None]]
        parts = [(leader, (chains, schedules)) for leader, chains in classes]
        figures = np.full((len(schedules), PROVED + 1, len(targets)), np.nan)
        results = for_each(_figures, self.question, parts, self.jobs, self.progress)
        for (_, chains), found in zip(classes, results, strict=True):
            if found is not None:
                figures[:, :, targets.searchsorted(chains.targets)] = found
        require_input(np.isfinite(figures[0, SUCCESS]).sum())
        return figures

    def sweep(self, schedule: list[Stage], plain: Floats, staged: Floats) -> MaturationSweep:
        """From what `run` gave for no schedule, and for this one."""
        system, heard = self.question.system, np.isfinite(plain[SUCCESS])
        plain, staged, codes = plain[:, heard], staged[:, heard], self.targets[heard]
        names = first_names(system.names)
        errors, change = np.maximum(plain, staged), staged[SUCCESS] - plain[SUCCESS]
        doubt = plain[ERROR] + staged[ERROR]
        columns = plain[SUCCESS], staged[SUCCESS], plain[TIME], staged[TIME]
        figures = np.column_stack([*columns, errors[ERROR], errors[TIME_ERROR]]).astype(object)
        figures[np.isnan(figures.astype(float))] = None
        texts = system.space.texts(codes).astype(str).tolist()
        return MaturationSweep(
            *coverage(self.question, len(heard), len(codes), self.sample),
            stages=[
                ([system.space.parameters[index].name for index in stage.free], stage.sentences)
                for stage in schedule
            ],
            success_mean=float(staged[SUCCESS].mean()),
            baseline_success=float(plain[SUCCESS].mean()),
            gains=int((change > doubt).sum()),
            losses=int((change < -doubt).sum()),
            error=float(errors[ERROR].max()),
            proved=bool(plain[PROVED].all() and staged[PROVED].all()),
            rows=[
                TargetChange(text, names.get(code), *row)
                for text, code, row in zip(texts, codes.tolist(), figures.tolist(), strict=True)
            ],
        )


def _figures(
    question: Question, leader: int, part: tuple[EqualChains, Sequence[list[Stage]]]
) -> Floats:
    """By schedule, figure and target, for the targets of one class."""
    (chains, schedules), analysis = part, Analysis(question, leader)
    starts, places = distinct_starts(analysis, chains)
    rows = []
    for start in starts:
        found = (passage_of(analysis, schedule, start) for schedule in schedules)
        rows.append(
            [(p.chances[-1], p.mean, p.chance_error, p.mean_error, p.proved) for p in found]
        )
    return np.moveaxis(np.array(rows)[places], 0, -1)
