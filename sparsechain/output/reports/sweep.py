"""The sections on a sweep."""

import shlex
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sparsechain.formats.figures import counted, percent
from sparsechain.grammars.targets import short_label
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.summary import COLUMNS
from sparsechain.output.plots.sweeps import MOST_PAIRS, plot_map, plot_targets, run_names
from sparsechain.output.reports.parts import (
    MOST_ROWS,
    PageSection,
    RowGrammars,
    picture,
    reproduction,
    table_section,
)
from sparsechain.runtime import machine
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.runtime.workspace import using_cores
from sparsechain.store.overview import learnable_targets, overview
from sparsechain.store.records import Record
from sparsechain.store.rows import Rows, Table, codes_of
from sparsechain.store.runs import Runs
from sparsechain.studies.theory.phrases import some
from sparsechain.studies.theory.stored import BRIEF_PAIRS, brief_diagnosis

TITLES = {
    "target": "target",
    "long_run_goal": "long-run time in the goal",
    "learnable_from_start": "learnable from the start",
    "learnable": "learnable",
    "traps": "traps",
    "problem_states": "starts that may fail",
    "hopeless_states": "starts that must fail",
    "success_mean": "success",
    "learning_mean": "sentences to learn",
    "learning_max": "from the slowest start",
    "gap": "gap",
}
# With input that can draw the learner out of the goal again.
FIRST_REACHING_TITLES = {
    "learnable_from_start": "sure to reach it from the start",
    "learnable": "sure to reach it from any start",
    "success_mean": "chance of reaching it",
    "learning_mean": "sentences to reach it",
}
MOST_TYPED_TARGETS = 100
REMEDY = "sparsechain sweep --csv writes them all."


def sweep_sections(runs: Runs, command: str | None, jobs: int | None) -> list[PageSection]:
    records = runs.records
    if not records:
        raise InputError("there is no sweep to report on: run one first")
    suffixes = [f": {name}" * (len(records) > 1) for name in run_names(records)]
    sections = [
        PageSection("", _verdict(record), text=overview(record.plan, record.rows))
        for record in records
    ]
    if certified := [each for each in records if each.rows.solved and each.plan.is_certified]:
        pictures = {"Distributions over the targets": picture(plot_targets(Runs(certified))[0])}
        for record, suffix in zip(records, suffixes, strict=True):
            if _has_map(record):
                pictures[f"Success by start and target{suffix}"] = picture(plot_map(Runs([record])))
        sections.append(PageSection("Plots", pictures=pictures))
    for record, suffix in zip(records, suffixes, strict=True):
        if record.rows.solved and record.plan.is_certified:
            sections += _causes(record, suffix, jobs) + _named(record, suffix, jobs)
        sections += _tables(record, suffix)
    plans = [record.plan for record in records]
    return [*sections, reproduction(plans, [["sweep", *_scope(r)] for r in records], command)]


def _verdict(record: Record) -> str:
    if not (solved := record.rows.solved):
        return "No target is solved"
    if not record.plan.is_certified:
        learner = record.plan.options["learner"]
        return f"{learner} keeps weights: nothing here is certified"
    targets = counted(len(solved["target"]), "solved target")
    if "long_run_goal" in solved:
        share = percent(solved["long_run_goal"].mean())
        return (
            f"In the long run, the learner spends {share} of its time in the goal, "
            f"on average over {targets}"
        )
    if "learnable_from_start" in solved:
        count, start = solved["learnable_from_start"].sum(), record.plan.options["start"]
        return f"Learnable from {start}: {count:,} of {targets}"
    return f"Learnable: {solved['learnable'].sum():,} of {targets}"


def _has_map(record: Record) -> bool:
    solved = record.rows.solved
    if (
        not solved
        or len(record.homes) < len(solved["target"])
        or solved["grammars"].sum() > MOST_PAIRS
    ):
        return False
    return record.homes.keys() >= set(solved["target"].astype(str))


def _targets(record: Record, solved: Table, heading: str) -> PageSection:
    unshown = (*COLUMNS, *TITLES, "code", "start", "reports")
    titles = TITLES | {name: name for name in solved if name not in unshown}
    if "long_run_goal" in solved:
        titles |= FIRST_REACHING_TITLES
    columns = {title: solved[name] for name, title in titles.items() if name in solved}
    grammars = RowGrammars(record.plan.space, record.plan.names, solved["code"])
    return table_section(heading, columns, grammars, REMEDY)


def _causes(record: Record, suffix: str, jobs: int | None) -> list[PageSection]:
    solved, heading = record.rows.solved, f"Why targets fail{suffix}"
    if learnable_targets(solved).all():
        return []
    if found := brief_diagnosis(record, jobs):
        return [PageSection(heading, text=str(found))]
    note = (
        "The system is too large to explain here, or was not kept with the run. Run sparsechain "
        "explain, with the sweep's system and options and a small --sample."
    )
    return [PageSection(heading, notes=[note])]


def _named(record: Record, suffix: str, jobs: int | None) -> list[PageSection]:
    """The named targets that a sample left out. As many as a report can afford are solved."""
    plan, heading = record.plan, f"Named targets outside the sample{suffix}"
    codes = np.setdiff1d(np.array([*plan.names.values()], int), plan.targets)
    if not len(plan.sample) or not len(codes):
        return []
    most, found = min(MOST_ROWS, BRIEF_PAIRS // int(record.rows.solved["grammars"][0])), []
    with suppress(InputError), using_cores(machine.cores(jobs)):
        question = record.question()
        for code in codes[:most].tolist():
            with suppress(InputError, ComputeError):
                found.append(Rows.of(code, Analysis(question, code).summary))
    solved, notes = Rows.join(found).solved, ["These are no part of the page's other figures."]
    if left := np.setdiff1d(codes, codes_of(solved)).tolist():
        names = [name for name, code in plan.names.items() if code in left]
        notes.append(f"Not solved: {some(names, MOST_TYPED_TARGETS)}. Sweep them with --targets.")
    section = _targets(record, solved, heading) if solved else PageSection(heading)
    return [replace(section, notes=notes)]


def _tables(record: Record, suffix: str) -> list[PageSection]:
    solved, unsolved, sections = record.rows.solved, record.rows.unsolved, []
    if solved:
        sections.append(_targets(record, solved, f"Targets{suffix}"))
        sections += [_traps(record, suffix)] if record.plan.is_certified else []
    if unsolved:
        columns = {name: unsolved[name] for name in ("target", "reason")}
        grammars = RowGrammars(record.plan.space, record.plan.names, unsolved["code"])
        sections.append(
            table_section(f"Targets without a result{suffix}", columns, grammars, REMEDY)
        )
    return sections


def _traps(record: Record, suffix: str) -> PageSection:
    solved = record.rows.solved
    traps, worst = solved["traps"], int(solved["success_mean"].argmin())
    if not traps.any():
        return PageSection(f"Traps{suffix}", notes=["No solved target has a trap."])
    name = short_label(record.plan.space, record.plan.names, int(solved["code"][worst]))
    notes = [
        f"Targets with traps: {np.count_nonzero(traps):,}. Their median number of traps is "
        f"{np.median(traps[traps > 0]):,g}, and the greatest {traps.max():,}. Of all pairs of a "
        f"start and a target, {solved['problem_states'].sum():,} may fail and "
        f"{solved['hopeless_states'].sum():,} must.",
        "A report on one target names its traps. The least successful is "
        f"--target {shlex.quote(name)}.",
    ]
    return PageSection(f"Traps{suffix}", notes=notes)


def _scope(record: Record) -> list[str]:
    plan, solved = record.plan, record.rows.solved
    if solved and len(plan.targets) == solved["grammars"][0]:
        return []
    if len(plan.targets) <= MOST_TYPED_TARGETS:
        return ["--targets", ",".join(plan.space.texts(plan.targets).astype(str))]
    if len(plan.sample) == len(plan.targets):
        return ["--sample", str(len(plan.sample)), "--seed", "SEED"]
    return ["--targets", "TARGETS"]
