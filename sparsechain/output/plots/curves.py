"""Convergence curves, across learners, inputs and targets."""

import functools
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from matplotlib.axes import Axes

from sparsechain.definitions.catalog import load
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar, label, short_label
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.narrative import start_titles
from sparsechain.modelling.question import Question, SystemLike, sentence_counts
from sparsechain.modelling.sources import listed
from sparsechain.modelling.weighted.analysis import Course, WeightAnalysis
from sparsechain.modelling.weighted.question import (
    RUN_OPTIONS,
    AnyListedOptions,
    WeightQuestion,
    ask_any,
    lists_weight_learner,
)
from sparsechain.output.plots import style
from sparsechain.output.plots.titles import goal_line, input_phrases
from sparsechain.runtime import machine
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.workspace import using_cores
from sparsechain.solvers.powers.convergence import Convergence

POINTS = 120
MOST_PANELS = 36
KEPT_STATES = 2**18  # over all the convergences that are held at once
# Curves whose lengths differ by more than this share a logarithmic axis.
LINEAR_RATIO = 30


class _Line(NamedTuple):
    """`learner` decides the colour, and `setting`, which is all the other options, the dashes."""

    question: Question
    learner: str
    setting: str

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self[1:])) or self.question.learner


@dataclass(frozen=True)
class _Course:
    """A chance for each number of sentences until the line ends, and any simulation's band."""

    name: str
    chances: Sequence[float]
    band: Course | None = None


@overload
def plot_curves(
    system: SystemLike,
    target: GrammarLike,
    *,
    worst: bool = False,
    until: int | str | None = None,
    axes: Axes | None = None,
    jobs: int | None = None,
    **options: Unpack[AnyListedOptions],
) -> Axes: ...
@overload
def plot_curves(
    system: SystemLike,
    target: list[Any] | tuple[GrammarLike, ...],
    *,
    worst: bool = False,
    until: int | str | None = None,
    axes: Sequence[Axes] | None = None,
    jobs: int | None = None,
    **options: Unpack[AnyListedOptions],
) -> list[Axes]: ...
@checked_keywords
def plot_curves(
    system: SystemLike,
    target: GrammarLike | Sequence[GrammarLike],
    *,
    worst: bool = False,
    until: int | str | None = None,
    axes: Axes | Sequence[Axes] | None = None,
    jobs: int | None = None,
    **options: Unpack[AnyListedOptions],
) -> Axes | list[Axes]:
    """Draw the chance of having reached the goal after m sentences.

    Colour means the learner, and dashes the input or any other option.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int, mapping or list
        A grammar's digits, its name, its number or its parameters' values. A list gives a panel
        for each of its grammars, all on the same scales.
    worst : bool
        Start from the worst grammar, instead of a random one.
    until : int or str, optional
        The last number of sentences. By default it is where all lines have levelled off.
    axes : Axes or list of Axes, optional
        Where to draw, instead of on a new figure: one for each target.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`. A list gives a line for each value. Among weights, None is the system's own.
        A learner with weights also takes `rate`, `runs`, `seed` and `level`: see `simulate`. Its
        line is the simulated chance of drawing a grammar in the goal, within its interval.

    Returns
    -------
    Axes
        For a list of targets, a list of them.

    Examples
    --------
    >>> axes = sc.plot_curves("gw3", "VOS-V2", learner=["tla", "greedy"])
    >>> [text.get_text() for text in axes.get_legend().get_texts()]
    ['tla', 'greedy']
    >>> panels = sc.plot_curves("gw3", ["SVO-V2", "SOV+V2"], learner=["tla", "greedy"])
    >>> panels[0].figure.savefig("panels.pdf")
    """
    loaded = load(system, jobs=jobs)
    codes = [find_grammar(loaded, each) for each in listed(target)]
    if not 1 <= len(codes) <= MOST_PANELS:
        raise InputError(
            f"there are {len(codes):,} targets: give 1 to {MOST_PANELS}, or use `plot targets`"
        )
    given = None if axes is None else list(np.ravel(np.array(axes, object)))
    if given is not None and len(given) != len(codes):
        raise InputError(f"give axes for each target: {len(codes)}, and not {len(given)}")
    lines, varied = _lines(loaded, options)
    question = lines[0].question
    start = _start([line.question for line in lines], worst)
    with using_cores(machine.cores(jobs)):
        counts, logarithmic, courses = _courses(lines, codes, start, until)

    origin = "the given start" if "start" in varied else start_titles(question)[start]
    about = "" if "learner" in varied else f", learner {question.learner}"
    about += f", from {origin}{input_phrases(question, varied)}"
    about += "" if "goal" in varied else f"\n{goal_line(question.goal)}"
    looks = style.looks([(line.learner, line.setting) for line in lines])
    is_grid = given is None and len(codes) > 1
    panels = given or (_grid(len(codes)) if is_grid else [style.canvas()])
    for panel, code, drawn in zip(panels, codes, courses, strict=True):
        entries = _draw(style.canvas(panel), counts, drawn, looks, logarithmic)
        whole = f"Target {label(loaded, code)} of {loaded.name}{about}"
        style.title(panel, short_label(loaded.space, loaded.names, code) if is_grid else whole)
    if is_grid:
        figure = panel.figure.figure
        style.heading(figure, f"Targets of {loaded.name}{about}")
        figure.supylabel(panel.get_ylabel(), size=10)
        for panel in panels:
            panel.set_ylabel("")
    style.legend_below(figure if is_grid else panel, entries)
    return panels if isinstance(target, list | tuple) or len(panels) > 1 else panel


def _lines(system: System, options: Mapping[str, Any]) -> tuple[list[_Line], list[str]]:
    """A line for each combination of the options' values, and the options that have several."""
    choices = {name: listed(value) for name, value in options.items() if name != "confidence"}
    varied = [name for name, values in choices.items() if len(values) > 1]
    lines: dict[tuple[str, str], _Line] = {}
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        question = ask_any(system, chosen, shared=lists_weight_learner(options))
        # A chain has no rate, so it gets one line for all the rates.
        ignored = () if isinstance(question, WeightQuestion) else RUN_OPTIONS
        shown = chosen | {"learner": question.learner}
        names = {n: _name(n, shown[n], choices[n]) for n in varied if n not in ignored}
        learner = [names.pop(name) for name in ("learner", "rate") if name in names]
        line = _Line(question, ", ".join(learner), ", ".join(names.values()))
        lines[line.name, question.digest] = line
    if not lines:
        raise InputError("a list of options is empty: give at least one value")
    return list(lines.values()), varied


def _start(questions: list[Question], worst: bool) -> str:
    given = {question.start_text is not None for question in questions}
    if worst and any(given):
        raise InputError("--worst and --start both choose the start: give one of them")
    if worst and any(isinstance(question, WeightQuestion) for question in questions):
        raise InputError("a learner with weights starts from equal weights: drop --worst")
    if len(given) > 1:
        raise InputError("one line has a random start and another a given one: plot them apart")
    return "worst" if worst else "chosen" if any(given) else "uniform"


def _courses(
    lines: list[_Line], codes: list[int], start: str, until: int | str | None
) -> tuple[list[int], bool, list[list[_Course]]]:
    """The numbers of sentences, whether their scale is logarithmic, and each target's lines."""
    weighted = functools.cache(WeightAnalysis)

    # A convergence may hold dozens of vectors, so of a large system only the latest is kept.
    @functools.lru_cache(maxsize=max(1, KEPT_STATES // lines[0].question.system.grammar_count))
    def convergence(question: Question, code: int) -> Convergence:
        return Analysis(question, code).convergence()

    def end(question: Question, code: int) -> int:
        if isinstance(question, WeightQuestion):
            return weighted(question, code).span
        return _end(convergence(question, code), start)

    def course(line: _Line, code: int) -> _Course:
        if isinstance(question := line.question, WeightQuestion):
            band = _simulated(weighted(question, code), counts, until is None)
            return _Course(f"{line.name} ({_method(question)})", band.mean[0].tolist(), band)
        return _Course(line.name, convergence(question, code).chances(counts)[start])

    if until is None:
        ends = [end(line.question, code) for code in codes[::-1] for line in lines[::-1]]
    else:
        ends = [max(1, *sentence_counts(until))]
    logarithmic = max(ends) > LINEAR_RATIO * min(ends)
    counts = _counts(max(ends), logarithmic)
    return counts, logarithmic, [[course(line, code) for line in lines] for code in codes]


def _grid(count: int) -> list[Axes]:
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    figure = style.new_figure((0.6 + 3.4 * columns, 1.5 + 2.4 * rows))
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _simulated(analysis: WeightAnalysis, counts: list[int], may_stop: bool) -> Course:
    """A slow chain beside it does not make a simulation run past its cap."""
    last = max(analysis.span, analysis.question.cap) if may_stop else counts[-1]
    return analysis.course([count for count in counts if count <= last], analysis.goal_chance)


def _method(question: WeightQuestion) -> str:
    return f"simulated, {100 * question.level:.10g}% band" if question.runs else "drift"


def plot_starts(analysis: Analysis, axes: Axes | None = None) -> Axes:
    """One question's curves, from each kind of start."""
    convergence = analysis.convergence()
    counts = _counts(max(_end(convergence, start) for start in convergence.ceilings), False)
    chances = convergence.chances(counts)
    titles = start_titles(analysis.question)
    lines = [(f"from {titles[start]}", chances[start]) for start in reversed(chances)]
    return draw_curves(counts, lines, "Convergence", False, axes)


def draw_curves(
    sentences: Sequence[int],
    lines: Sequence[tuple[str, Sequence[float]]],
    heading: str,
    logarithmic: bool = False,
    axes: Axes | None = None,
) -> Axes:
    """Named lines of chances, one chance for each number of sentences until a line ends."""
    axes, looks = style.canvas(axes), [style.line(number) for number in range(len(lines))]
    entries = _draw(axes, sentences, [_Course(*line) for line in lines], looks, logarithmic)
    style.title(axes, heading)
    style.legend_below(axes, entries)
    return axes


def _draw(
    axes: Axes,
    sentences: Sequence[int],
    courses: list[_Course],
    looks: list[dict[str, Any]],
    logarithmic: bool,
) -> list[tuple[Any, str]]:
    """Returns the entries of a legend."""
    entries = []
    for number, (course, look) in enumerate(zip(courses, looks, strict=True)):
        places = np.array(sentences[: len(course.chances)], float)
        # Staggered, so that lines that coincide all show.
        marks = 0.2 * (number + 0.5) / len(courses), 0.2
        (line,) = axes.plot(places, course.chances, linewidth=1.8, markevery=marks, **look)
        entries.append((line, course.name))
        if band := course.band:
            shade = {"color": look["color"], "alpha": 0.25, "linewidth": 0}
            axes.fill_between(places, band.low[0], band.high[0], **shade)
    meaning = "chance of having reached the goal"
    if bands := sum(course.band is not None for course in courses):
        meaning = f"{meaning},\nor " if bands < len(courses) else "chance "
        meaning += "of drawing a grammar in the goal"
    axes.set(xlabel="sentences heard", ylabel=meaning, ylim=(-0.02, 1.02))
    axes.set_xscale("log" if logarithmic else "linear")
    axes.margins(x=0)
    return entries


def _end(convergence: Convergence, start: str) -> int:
    """Where a curve is within 1% of its ceiling. One that stays at 0 borrows its length."""
    start = start if convergence.ceilings[start] > 0 else "uniform"
    return max(convergence.count(start, 0.99 * convergence.ceilings[start]).sentences or 0, 10)


def _counts(end: int, logarithmic: bool) -> list[int]:
    # Linear steps are closest at first, where a curve bends most.
    steps = np.linspace(0, 1, POINTS)
    return sorted(
        {round(m) for m in (float(end) ** steps if logarithmic else float(end) * steps**2)}
    )


def _name(option: str, value: Any, values: list[Any]) -> str:
    if option in ("weights", "corpus"):
        if isinstance(value, str | os.PathLike):
            return os.fsdecode(value)
        place = [each is value for each in values].index(True)
        return "the system's own input" if value is None else f"input {place + 1}"
    if value is None:
        return f"no {option}"
    plain = option in ("learner", "weights_column")
    return str(value) if plain else f"{option.replace('_', ' ')} {value}"
