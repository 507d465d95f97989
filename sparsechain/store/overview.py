"""A run in a few lines: how far it is, and what it says of the whole space."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsechain.formats.figures import counted, duration, percent, sentence_count, table
from sparsechain.grammars.targets import label_in
from sparsechain.modelling.summary import ENDING_COLUMNS, ENDINGS, hears_little, needed_column
from sparsechain.runtime.arrays import Integers, Mask
from sparsechain.store.plans import Plan
from sparsechain.store.rows import Rows, Table, codes_of
from sparsechain.store.simulated import drift_lines, simulated_lines

SHOWN, HARDEST = 3, 5
STARTS = {"worst": "the worst start", "uniform": "a random start", "chosen": "the given start"}
TRIED = {"certified": "solved", "simulated": "simulated", "drift": "followed along their drift"}
PURE_TITLES = "Learnable", "Chance of success", "Sentences to learn"
# Where the input can draw the learner out of the goal again, to reach it is not to have learned.
IMPURE_TITLES = "Sure to reach the goal", "Chance of reaching it", "Sentences to first reach it"


def learnable_targets(solved: Table) -> Mask:
    """Whether each target is learnable: from the question's start, if the rows record that."""
    return solved.get("learnable_from_start", solved["learnable"])


def learnable_interval(plan: Plan, rows: Rows) -> tuple[float, float] | None:
    """From a sample, a 95% Clopper-Pearson interval for the share of targets that are learnable.

    Targets that hear nothing are left out. One with no result might be either, and widens it.
    """
    rows = rows.among(plan.sample)
    if not rows.solved:
        return None
    from sparsechain.modelling.intervals import share_interval

    learnable, unknown = learnable_targets(rows.solved), len(plan.sample) - len(rows.settled)
    _, low, high = share_interval(int(learnable.sum()), unknown, len(learnable) + unknown, 0.025)
    assert high is not None
    return low, high


def title(plan: Plan) -> str:
    """The system, the options and the input of a run."""
    options, source = plan.options, plan.about["input"]
    if "input_name" in plan.about:
        source += f" from {plan.about['input_name']}"
        options.pop("corpus", None)
    asked = ", ".join(f"{name} {value}" for name, value in options.items())
    method = "" if plan.is_certified else f" ({plan.method}, not certified)"
    return f"{plan.about['system']}: {asked}, input {source}{method}"


def titles(plans: Sequence[Plan]) -> list[str]:
    """For a list of runs. Those of older numerics say so, as a newer run may ask the same."""
    versions = [plan.about["numerics_version"] for plan in plans]
    return [
        title(plan) + " (from an earlier version)" * bool(version < max(versions))
        for plan, version in zip(plans, versions, strict=True)
    ]


def _counts(plan: Plan, rows: Rows) -> dict[str, int]:
    solved, failed = len(codes_of(rows.solved)), len(rows.failed)
    return {
        TRIED[plan.method]: solved,
        "hearing nothing": len(rows) - solved - failed,
        "failed": failed,
        "not yet tried": int(np.count_nonzero(~np.isin(plan.targets, rows.codes))),
    }


def needed_columns(plan: Plan, solved: Table) -> dict[str, tuple[str, float]]:
    """The start and the confidence of each column that counts the sentences needed."""
    asked = ((start, level) for level in plan.options.get("confidence", ()) for start in STARTS)
    return {needed_column(*each): each for each in asked if needed_column(*each) in solved}


def _hardest_figures(plan: Plan, solved: Table) -> dict[str, str]:
    """The columns that make a target hard, with their headings. The first is a chance."""
    if plan.is_certified:
        leading = {"long_run_goal": "time in the goal"} if "long_run_goal" in solved else {}
        return leading | {"success_mean": "success", "learning_mean": "sentences"}
    if plan.options["runs"]:
        return {"simulated_in_goal": "simulated runs in the goal"}
    return {"drift_goal_chance": "chance of the goal at the drift's end"}


def hardest(plan: Plan, solved: Table) -> Integers:
    """The rows with the least chance. Among equal chances, the slowest come first."""
    # Differences within the error bound must not decide.
    chances = solved[next(iter(_hardest_figures(plan, solved)))].round(6)
    rows = np.flatnonzero(chances <= np.sort(chances)[:HARDEST].max())
    times = solved["learning_mean"][rows].round(3) if plan.is_certified else np.zeros(len(rows))
    return rows[np.lexsort((-np.nan_to_num(times, nan=np.inf), chances[rows]))[:HARDEST]]


def overview_json(plan: Plan, rows: Rows) -> dict[str, Any]:
    """What was asked, how far it is, and the figures of the whole space."""
    solved, names = rows.solved, plan.shown_names
    found = {"system": plan.about["system"], "input": plan.input, "options": plan.options}
    found |= {"method": plan.method, "targets": len(plan.targets)}
    counts = _counts(plan, rows).values()
    found |= zip(("solved", "hearing_nothing", "failed", "not_yet_tried"), counts, strict=True)
    if not solved:
        return found
    figures = _hardest_figures(plan, solved)
    if plan.is_certified:
        found["learnable"] = int(solved["learnable"].sum())
        if "learnable_from_start" in solved:
            found["learnable_from_start"] = int(solved["learnable_from_start"].sum())
        interval = learnable_interval(plan, rows)
        found["learnable_interval"] = interval and [*map(float, interval)]
    for name in (*figures, *ENDING_COLUMNS):
        if name == "learning_mean":
            times = solved[name][~np.isnan(solved[name])]
            found["learning_median"] = float(np.median(times)) if len(times) else None
        elif name in solved:
            found[name] = float(np.nanmean(solved[name]))
    found["hardest"] = [
        {"target": solved["target"][row].decode(), "name": names.get(solved["code"][row], "")}
        | {name: float(solved[name][row]) for name in figures}
        for row in hardest(plan, solved)
    ]
    return found


def overview(plan: Plan, rows: Rows) -> str:
    """The run as text. With noise, a mixture or a corpus, the long run comes first."""
    solved, counts = len(codes_of(rows.solved)), _counts(plan, rows)
    done = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    lines = [["Targets", done or "none"]]
    if solved and plan.is_certified:
        lines += _long_run(plan, rows.solved) + _reaching(plan, rows) + _needed(plan, rows.solved)
        lines += _endings(rows.solved) + _hearing(rows.solved)
    elif solved:
        lines += simulated_lines(plan, rows.solved) + drift_lines(rows.solved)
        lines += _hearing(rows.solved)
    for row in np.flatnonzero(rows.unsolved.get("failed", ()))[:SHOWN]:
        reason = rows.unsolved["reason"][row].decode()
        lines.append([f"Failed: {_target(plan, rows.unsolved, row)}", reason])
    listing = f"\n\n{_hardest_table(plan, rows.solved)}" if solved > 1 else ""
    return f"{title(plan)}\n{table(lines)}{listing}"


def _target(plan: Plan, rows: Table, row: int | np.integer[Any]) -> str:
    return label_in(plan.space, plan.names, int(rows["code"][row]))


def _hardest_table(plan: Plan, solved: Table) -> str:
    figures = _hardest_figures(plan, solved)
    rows = [
        [_target(plan, solved, row)]
        + [(duration if n == "learning_mean" else percent)(solved[n][row]) for n in figures]
        for row in hardest(plan, solved)
    ]
    return table(rows, ("Hardest targets", *figures.values()))


def _needed(plan: Plan, solved: Table) -> list[list[str]]:
    lines = []
    for name, (start, level) in needed_columns(plan, solved).items():
        counts, parts = solved[name], []
        (finite,) = np.isfinite(counts).nonzero()
        if never := len(counts) - len(finite):
            parts.append(f"never for {counted(never, 'target')}")
        if len(finite):
            slowest = finite[counts[finite].argmax()]
            median = sentence_count(float(np.median(counts[finite])))
            parts.append(f"{'otherwise ' * bool(never)}median {median}")
            parts.append(
                f"most {sentence_count(counts[slowest])}, for {_target(plan, solved, slowest)}"
            )
        lines.append([f"Sentences for {100 * level:.12g}% from {STARTS[start]}", "; ".join(parts)])
    return lines


def _endings(solved: Table) -> list[list[str]]:
    if ENDING_COLUMNS[0] not in solved:
        return []
    means = (percent(float(np.nanmean(solved[name]))) for name in ENDING_COLUMNS)
    text = ", ".join(f"{name} {mean}" for name, mean in zip(ENDINGS, means, strict=True))
    known = ~np.isnan(solved[ENDING_COLUMNS[0]])
    which = "" if known.all() else f" (over {counted(int(known.sum()), 'target')})"
    return [["Endings on average", text + which]]


def _count(chosen: Mask) -> str:
    return f"{chosen.sum():,} of {len(chosen):,} ({percent(float(chosen.mean()))})"


def _average(plan: Plan, solved: Table, name: str, with_least: bool = True) -> str:
    shares, worst = solved[name], solved[name].argmin()
    least = f"; least {percent(shares[worst])}, for {_target(plan, solved, worst)}"
    return f"{percent(shares.mean())} on average{least * with_least}"


def _long_run(plan: Plan, solved: Table) -> list[list[str]]:
    if "long_run_goal" not in solved:
        return []
    return [["Time in the goal in the long run", _average(plan, solved, "long_run_goal")]]


def _reaching(plan: Plan, rows: Rows) -> list[list[str]]:
    solved, start = rows.solved, plan.options.get("start")
    sure, chance, time = IMPURE_TITLES if "long_run_goal" in solved else PURE_TITLES
    lines, learnable = [], learnable_targets(solved)
    if "learnable_from_start" in solved:
        lines.append([f"{sure} from {start}", _count(learnable)])
    lines.append(
        [sure if start is None else f"{sure} from every start", _count(solved["learnable"])]
    )
    if interval := learnable_interval(plan, rows):
        span = " to ".join(map(percent, interval))
        sample = counted(len(plan.sample), "sampled target")
        lines.insert(1, ["In the whole space", f"{span} (95% confidence interval, from {sample})"])
    origin = "" if start is None else f" from {start}"
    lines.append([chance + origin, _average(plan, solved, "success_mean", not learnable.all())])
    if not np.isnan(times := solved["learning_mean"]).all():
        slowest = np.nanargmax(times)
        most = f"most {duration(times[slowest])}, for {_target(plan, solved, slowest)}"
        lines.append([time + origin, f"median {duration(np.nanmedian(times))}; {most}"])
    return lines


def _hearing(solved: Table) -> list[list[str]]:
    if not (little := hears_little(solved["heard"], solved["sentences"])).any():
        return []
    share = percent(np.median(solved["heard"][little] / solved["sentences"][little]))
    how = f"hear under half of their language's sentences (median {share})"
    return [["Hearing little", f"{_count(little)} {how}"]]
