"""Runs as a LaTeX table for a paper: the targets by name, and the few figures that answer."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparsechain.formats.categories import python_rows
from sparsechain.formats.figures import duration, percent, sentence_count
from sparsechain.formats.latex import EMPTY, escaped, line, number, tabular
from sparsechain.modelling.summary import ENDING_COLUMNS
from sparsechain.store.overview import needed_columns, title
from sparsechain.store.plans import Plan
from sparsechain.store.rows import Rows, codes_of

# With more figures than this in a row, the runs go under one another.
MOST_ACROSS = 8
Writer = Callable[[dict[str, Any]], str]
MEANINGS = {
    "Success": "the chance of reaching the goal",
    "Sentences": "the mean number heard until the goal is first reached, by learners that reach it",
    "In goal": "the share of all time that is spent in the goal, in the long run",
    "Simulated": "the share of simulated runs that end in the goal, with its confidence interval",
    "Drift": "the chance of the goal in the limit of a small rate, which is not certified",
    "Needed": "the sentences needed for this confidence from this start, estimated to within 0.01%",
}


def _percent(chance: float) -> str:
    """One decimal, but never 100.0 for what may fail, nor 0.0 for what may succeed."""
    text = f"{100 * chance:.1f}"
    if text == "100.0" and chance < 1 - 1e-7:
        return "$>$99.9"
    return "$<$0.1" if text == "0.0" and chance > 0 else number(chance, text)


def _chance(name: str) -> Writer:
    return lambda row: _percent(row[name])


def _count(name: str, write: Callable[[float], str]) -> Writer:
    return lambda row: "never" if row[name] == math.inf else number(row[name], write(row[name]))


def _simulated(row: dict[str, Any]) -> str:
    share, low, high = (1000 * row[f"simulated_in_goal{end}"] for end in ("", "_low", "_high"))
    return f"{share / 10:.1f} ({math.floor(low) / 10:.1f}--{math.ceil(high) / 10:.1f})"


def _writers(plan: Plan, rows: Rows) -> dict[str, Writer]:
    """A run's figures by their headings."""
    if not plan.is_certified:
        drift = {"Drift (%)": _chance("drift_goal_chance")}
        return {"Simulated (%)": _simulated} | drift if plan.options["runs"] else drift
    writers = {"In goal (%)": _chance("long_run_goal")} if "long_run_goal" in rows.solved else {}
    writers["Success (%)"] = _chance("success_mean")
    writers["Sentences"] = _count("learning_mean", duration)
    for name, (start, level) in needed_columns(plan, rows.solved).items():
        writers[f"Needed ({percent(level)}, {start})"] = _count(name, sentence_count)
    endings = (name for name in ENDING_COLUMNS if name in rows.solved)
    return writers | {f"{n.removeprefix('ends_').title()} (%)": _chance(n) for n in endings}


def _cells(plan: Plan, rows: Rows, writers: dict[str, Writer]) -> dict[str, dict[str, str]]:
    """By the target's label and the heading. Named targets come first, in the system's order."""
    space, names, solved = plan.space, plan.names, rows.solved
    found: dict[int, dict[str, str]] = {code: {} for code in np.sort(rows.codes).tolist()}
    numbers = {name: column for name, column in solved.items() if column.dtype.kind != "S"}
    for values in python_rows(numbers, 0, len(codes_of(solved))):
        row = dict(zip(numbers, values, strict=True))
        found[row["code"]] = {heading: write(row) for heading, write in writers.items()}
    order = dict.fromkeys([*(code for code in names.values() if code in found), *found])
    return {plan.shown_names.get(code) or space.text(code): found[code] for code in order}


def _differences(plans: Sequence[Plan]) -> list[dict[str, str]]:
    """For each run, the options that tell it from the others."""
    asked = []
    for plan in plans:
        options = {name: value for name, value in plan.options.items() if name != "corpus"}
        asked.append({"system": plan.about["system"], **options, "input": plan.input})
    names = dict.fromkeys(name for each in asked for name in each)
    # An option that only a learner with weights has follows from the learner.
    differing = [n for n in names if len({str(each[n]) for each in asked if n in each}) > 1]
    for more in (differing, [n for n in names if len({str(each.get(n)) for each in asked}) > 1]):
        labels = [{n: str(each.get(n, "none")) for n in more} for each in asked]
        if len(set(map(str, labels))) == len(plans):
            return labels
    return [own | {"run": p.about["digest"][:8]} for own, p in zip(labels, plans, strict=True)]


def paper_table(runs: Sequence[tuple[Plan, Rows]]) -> str:
    """A row for each target, with the runs side by side if they fit. Comments explain it."""
    writers = [_writers(*run) for run in runs]
    cells = [_cells(*run, own) for run, own in zip(runs, writers, strict=True)]
    labels = _differences([plan for plan, _ in runs])
    headings = list(dict.fromkeys(heading for own in writers for heading in own))
    targets = list(dict.fromkeys(target for own in cells for target in own))
    notes = [title(plan) for plan, _ in runs]
    notes += [f"{k}: {v}." for k, v in MEANINGS.items() if any(h.startswith(k) for h in headings)]
    across = [heading for own in writers for heading in own]
    if len(runs) > 1 and len(across) <= MOST_ACROSS and "system" not in labels[0]:
        spans, rules, last = [""], "", 1
        for label, own in zip(labels, writers, strict=True):
            text = ", ".join(v if n == "learner" else f"{n} {v}" for n, v in label.items())
            spans.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{escaped(text)}}}")
            rules, last = rules + rf"\cline{{{last + 1}-{last + len(own)}}}", last + len(own)
        head = [line(spans), rules, line(["Target", *map(escaped, across)])]
        body = [
            line(
                [escaped(target)]
                + [
                    found.get(target, {}).get(heading, EMPTY)
                    for found, own in zip(cells, writers, strict=True)
                    for heading in own
                ]
            )
            for target in targets
        ]
        return tabular("l" + "r" * len(across), head, body, notes)
    titles = ["Target", *(name.title() for name in (labels[0] if labels else ()))]
    body = [
        line(
            [*map(escaped, [target, *label.values()])]
            + [found[target].get(heading, EMPTY) for heading in headings]
        )
        for target in targets
        for found, label in zip(cells, labels, strict=True)
        if target in found
    ]
    head = [line([*map(escaped, titles + headings)])]
    return tabular("l" * len(titles) + "r" * len(headings), head, body, notes)
