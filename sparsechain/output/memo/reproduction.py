"""The memo's matrices, tables and figures, each beside what it prints."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from sparsechain.definitions.catalog import load
from sparsechain.grammars.system import System
from sparsechain.output.memo import printed
from sparsechain.output.memo.printed import NAMES
from sparsechain.output.memo.sections import Item, Plot, Reproduction, Section, compared, prints_as
from sparsechain.runtime.saving import PathLike
from sparsechain.store.solving import solve
from sparsechain.studies.curves import curve
from sparsechain.studies.exact import exact_chain
from sparsechain.studies.identification import batch

L1, L5 = NAMES[0], NAMES[4]
LABELS = [f"L{number} {name}" for number, name in enumerate(NAMES, 1)]
VARIANTS = ("single-value", "greedy", "random-walk")
ROW_L3 = "the memo omits the factor 1/3 on its own set {S V, Adv S V}"
FOLLOWS = "it follows from row L3 of the matrix"
# A learner, and the name of a distribution over the sentences of L1.
Scenario = tuple[str, str]


def reproduce(figures: PathLike | None = None) -> Reproduction:
    """Recompute the matrices, tables and figures of Niyogi & Berwick (1993) on `gw3`.

    Parameters
    ----------
    figures : path, optional
        A folder in which to draw figures 1 to 4.

    Returns
    -------
    Reproduction
        Each value beside the one that the memo prints. `str` gives them as text.

    Examples
    --------
    >>> sc.reproduce().sections[0].title
    'Sentences shared with L5 (section 2)'
    """
    system = load("gw3")
    chain = exact_chain(system, L5)
    matrix, limit = _rows(system, chain.matrix), _rows(system, chain.limit)
    arrows = {
        LABELS[row - 1]: {LABELS[k - 1]: chance for k, chance in to.items() if k != row}
        for row, to in matrix.items()
    }
    rings = {
        label: (system.names[name] ^ system.names[L5]).bit_count()
        for label, name in zip(LABELS, NAMES, strict=True)
    }
    plots = _plots(system)
    sections = [
        Section("Sentences shared with L5 (section 2)", list(_intersections(system))),
        _matrix("Matrix for target L5 (section 3.1)", matrix, printed.MATRIX_L5, {3: ROW_L3}),
        _matrix("Its limit", limit, printed.LIMIT_L5, {3: FOLLOWS}),
        *_table_1(system),
        Section("Table 2: chance of failure (target from start)", list(_problem_pairs(system))),
        Section("Absorption times, target L1, worst start (section 3.3)", list(_times(system))),
        Section("Rates of convergence, target L1 (section 3.4)", list(_rates(system))),
        Section("Sentences until p(m) reaches 0.95; 0.99", list(_sentences(system))),
        Section("Batch learning of L5 (Theorems 4 and 5)", list(_batch(system))),
        Section(
            "Figure 1: the moves for target L5",
            [],
            [["from", "ring", "to"]]
            + [[label, str(rings[label]), ", ".join(arrows[label])] for label in LABELS],
        ),
        *(_plotted(number, plot) for number, plot in plots.items()),
    ]
    reproduction = Reproduction(sections, arrows, rings, plots)
    if figures is not None:
        from sparsechain.output.memo.drawing import save_figures

        names = {label: system.names[name] for label, name in zip(LABELS, NAMES, strict=True)}
        save_figures(reproduction, solve(replace(system, names=names), LABELS[4]), figures)
    return reproduction


def _options(system: System, scenario: Scenario) -> dict[str, Any]:
    """The keywords of `solve`. Each of the memo's sets of sentences splits its share equally."""
    learner, distribution = scenario
    shares = [Fraction(share) for share in printed.DISTRIBUTIONS[distribution]]
    language = {system.sentences[number] for number in system.language(system.names[L1])}
    sets = [*printed.SETS, tuple(language.difference(*printed.SETS))]
    pairs = zip(sets, [*shares, 1 - sum(shares)], strict=True)
    weights = {sentence: share / len(each) for each, share in pairs for sentence in each}
    return {"learner": learner, "weights": weights}


def _rows(system: System, matrix: list[list[Fraction]]) -> printed.MatrixRows:
    """The entries that are not zero, in the memo's numbering."""
    codes = list(enumerate((system.names[name] for name in NAMES), 1))
    return {row: {k: str(matrix[s][to]) for k, to in codes if matrix[s][to]} for row, s in codes}


def _intersections(system: System) -> Iterator[Item]:
    target = set(system.language(system.names[L5]))
    for label, name, memo in zip(LABELS, NAMES, printed.SHARED_WITH_L5, strict=True):
        count = len(target.intersection(system.language(system.names[name])))
        yield compared(label, str(memo), str(count), count == memo)


def _matrix(
    title: str, rows: printed.MatrixRows, memo: printed.MatrixRows, causes: dict[int, str]
) -> Section:
    """An item for each row that differs from the memo's, with its cause, and one for the rest."""

    def text(row: dict[int, str]) -> str:
        return ", ".join(f"{chance} to L{k}" for k, chance in row.items())

    items = [
        compared(f"row L{row}", text(memo[row]), text(to), False, causes.get(row, "unknown"))
        for row, to in rows.items()
        if to != memo[row]
    ]
    if same := len(rows) - len(items):
        items.append(Item(f"{'other' if items else 'all'} {same} rows", "as above", "", True))
    cells = [[LABELS[row - 1], *(to.get(k, "") for k in rows)] for row, to in rows.items()]
    return Section(title, items, [["", *(f"L{k}" for k in rows)], *cells])


def _table_1(system: System) -> Iterator[Section]:
    for name, shares in printed.DISTRIBUTIONS.items():
        rows = _rows(system, exact_chain(system, L1, **_options(system, ("tla", name))).matrix)
        memo = printed.table_1(*map(Fraction, shares))
        yield _matrix(f"Table 1: matrix for target L1, {name}", rows, memo, {})


def _problem_pairs(system: System) -> Iterator[Item]:
    def text(chance: object, sink: bool) -> str:
        return f"{chance}{', sink' * sink}"

    found = {}
    for target in NAMES:
        chain = exact_chain(system, target)
        for start in NAMES:
            code = system.names[start]
            if failure := 1 - (chain.states["success"][code] or 0):
                found[target, start] = failure, chain.matrix[code][code] == 1
    for pair in printed.TABLE_2 | found:
        memo, memo_sink = printed.TABLE_2.get(pair, ("0.000", False))
        failure, sink = found.get(pair, (0, False))
        agrees = prints_as(float(failure), memo) and sink == memo_sink
        cause = FOLLOWS if pair == (L5, NAMES[2]) else "unknown"
        yield compared(
            " from ".join(pair), text(memo, memo_sink), text(failure, sink), agrees, cause
        )
    for name, memo, count in (
        ("problem pairs", printed.PROBLEM_PAIRS, len(found)),
        ("hopeless pairs", printed.HOPELESS_PAIRS, sum(f == 1 for f, _ in found.values())),
    ):
        yield compared(name, memo, str(count), memo == str(count))


def _times(system: System) -> Iterator[Item]:
    for scenario, (mean, deviation) in printed.TIMES.items():
        states = solve(system, L1, **_options(system, scenario)).states
        worst = states.loc[states["absorption_mean"].idxmax()]
        cause = "unknown"
        if scenario == ("tla", "uniform"):
            cause += "; the memo's own Table 1 gives the computed value"
        for name, memo in (("mean", mean), ("sd", deviation)):
            value, title = worst[f"absorption_{name}"], f"{', '.join(scenario)}: {name}"
            yield compared(title, memo, f"{value:,.3f}", prints_as(value, memo), cause)


def _rates(system: System) -> Iterator[Item]:
    for scenario, memo in printed.EIGENVALUES.items():
        value = solve(system, L1, **_options(system, scenario)).eigenvalue
        name = f"{', '.join(scenario)}: eigenvalue"
        yield compared(name, memo, f"{value:.5f}", prints_as(value, memo))
    for scenario, order in printed.GAPS.items():
        gap = solve(system, L1, **_options(system, scenario)).gap
        name, agrees = f"{', '.join(scenario)}: gap", round(math.log10(gap / order)) == 0
        yield compared(name, f"of order {order:.0e}", f"{gap:.4e}", agrees)


def _sentences(system: System) -> Iterator[Item]:
    def needed(target: str, **options: Any) -> list[float]:
        found = curve(system, target, sentences=[], **options)
        return [found.sentences_needed(confidence) for confidence in (0.95, 0.99)]

    def text(counts: list[float]) -> str:
        return "; ".join(f"{count:,}" for count in counts)

    for name, (memo, least, most) in printed.SENTENCES.items():
        counts = needed(L1, **_options(system, ("tla", name)))
        yield compared(f"L1, tla, {name}", memo, text(counts), least <= counts[-1] <= most)
    for number, target in enumerate(NAMES, 1):
        if not solve(system, target).learnable:
            continue
        tla = needed(target)
        for learner in VARIANTS:
            counts = needed(target, learner=learner)
            faster = all(own < other for own, other in zip(counts, tla, strict=True))
            computed = f"{text(counts)} against {text(tla)}"
            cause = "the memo shows this for L1 alone, and its appendix extends it to all targets"
            yield compared(f"L{number}, {learner}", "beats the TLA", computed, faster, cause)


def _batch(system: System) -> Iterator[Item]:
    found = batch(system, L5)
    yield Item("p, the closest rival's share", "", f"{found.closest_share:.5g}", None)
    yield Item("b, the unique sentences' share", "", f"{found.unique_share:.5g}", None)
    for bounds in found.bounds:
        name = f"necessary; sufficient for {bounds.confidence}"
        yield Item(name, "", f"{bounds.necessary}; {bounds.sufficient}", None)


def _plots(system: System) -> dict[int, Plot]:
    def plot(title: str, scenarios: list[Scenario], logarithmic: bool) -> Plot:
        spread = sorted({round(10 ** (step / 20)) for step in range(161)})
        counts = spread if logarithmic else list(range(151))
        chances = {
            ", ".join(each): curve(system, L1, sentences=counts, **_options(system, each)).chances
            for each in scenarios
        }
        worst = {name: starts["worst"] for name, starts in chances.items()}
        return Plot(title, counts, worst, logarithmic)

    learners = [(learner, "uniform") for learner in ("tla", *VARIANTS)]
    return {
        2: plot("the TLA and the random walk", [learners[0], learners[-1]], False),
        3: plot("three distributions", [("tla", name) for name in printed.DISTRIBUTIONS], True),
        4: plot("four learners", learners, False),
    }


def _plotted(number: int, plot: Plot) -> Section:
    """A figure as a table: every tenth count of a linear axis, or else the powers of ten."""
    rows = [
        [f"{count:,}", *(f"{chances[place]:.6f}" for chances in plot.chances.values())]
        for place, count in enumerate(plot.sentences)
        if (str(count).rstrip("0") == "1" if plot.logarithmic else count % 10 == 0)
    ]
    title = f"Figure {number}: p(m) for target L1, {plot.title}"
    return Section(title, [], [["m", *plot.chances], *rows])
