"""The table of some runs, with a row for each run and target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsechain.formats.categories import Columns
from sparsechain.modelling.summary import COLUMNS, ENDING_COLUMNS
from sparsechain.runtime.arrays import Array
from sparsechain.store.naming import naming_columns
from sparsechain.store.records import Record
from sparsechain.store.rows import Rows, Table, codes_of

# These hold the names of parameters, which need not be ASCII.
NAMING_FIGURES = ("drift_no_evidence", "drift_tipping")


def columns_of(records: Sequence[Record]) -> Columns:
    """The figures, the question, the target's names and the endings, in that order."""
    figures = _figures_and_questions([record for record in records if len(record.rows)])
    endings = {name: figures.pop(name) for name in ENDING_COLUMNS if name in figures}
    naming = naming_columns([(record.plan, np.sort(record.rows.codes)) for record in records])
    return {**figures, **naming, **endings}


def _figures_and_questions(records: list[Record]) -> Table:
    asked = {(str(r.plan.options), r.plan.about.get("input_name")) for r in records}
    is_noisy = any("noise" in record.plan.options for record in records)
    is_certified = all(record.plan.is_certified for record in records)
    tables = []
    for record in records:
        table, labels, count = _figures(record.rows), record.plan.options, len(record.rows)
        if len(asked) < len(records):
            labels["run"] = record.name
        # Beside noisy runs, a plain one is that of rate 0, whose learner stays in the goal.
        if is_noisy:
            labels.setdefault("noise", 0.0)
        table |= {name: _repeated(value, count) for name, value in labels.items()}
        if is_noisy:
            absent: Array = np.ma.array(np.zeros(count), mask=True)
            table.setdefault("long_run_goal", table.get("success_mean", absent))
        if not is_certified:
            table["method"] = _repeated(record.plan.method, count)
        tables.append(table)
    return _stack(tables, COLUMNS if is_certified else [COLUMNS[0], "method", *COLUMNS[1:]])


def _figures(rows: Rows) -> Table:
    """One row for each target, in order, masked where it has no figures."""
    solved, unsolved, parts = rows.solved, rows.unsolved, []
    if solved:
        texts = {name: _decoded(solved[name]) for name in NAMING_FIGURES if name in solved}
        parts.append(solved | texts | {"reason": _repeated("", len(codes_of(solved)))})
    if unsolved:
        heard = np.ma.array(np.zeros(len(codes_of(unsolved)), int), mask=unsolved["failed"])
        reasons = _decoded(unsolved["reason"])
        parts.append({"target": unsolved["target"], "heard": heard, "reason": reasons})
    table = _stack(parts)
    if not unsolved:
        return table
    order = np.argsort(rows.codes)
    return {name: column[order] for name, column in table.items()}


def _decoded(column: Array) -> Array:
    return np.char.decode(column, "utf-8").astype(object)


def _repeated(value: Any, count: int) -> Array:
    return np.full(count, " ".join(map(str, value)) if isinstance(value, list) else value, object)


def _stack(parts: list[Table], first: Sequence[str] = ()) -> Table:
    """Tables one under another. A column keeps its type, and is masked where it is absent."""
    names = dict.fromkeys([*first, *(name for part in parts for name in part if name != "code")])
    stacked: Table = {}
    for name in names:
        kind = next((part[name].dtype for part in parts if name in part), float)
        pieces = [
            part[name] if name in part else np.ma.array(np.zeros(size, kind), mask=True)
            for part in parts
            for size in [len(part["target"])]
        ]
        join: Any = np.ma.concatenate
        stacked[name] = pieces[0] if len(pieces) == 1 else join(pieces or [np.empty(0)])
    return stacked
