"""Every option that two commands share, so that it has one type and one meaning.

An option has the name of the Python keyword that it is passed to. Commands choose from `SECTIONS`,
whose order is that of the help.
"""

from collections.abc import Callable, Iterable
from typing import Any

import click
from click.core import ParameterSource

from sparsechain.cli._printing import log
from sparsechain.modelling.choices import GOALS
from sparsechain.runtime.errors import InputError

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]
COUNT, POSITIVE = click.IntRange(min=0), click.IntRange(min=1)
GRAMMAR_FORMS = "digits, a name, id:NUMBER or name=value/..."


def _valued(metavar: str, help: str, type: Any = str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, "type": type, **more}


def _switch(help: str) -> dict[str, Any]:
    return {"is_flag": True, "help": help}


SECTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "Options": {
        "target": _valued("GRAMMAR", f"The grammar to be learned: {GRAMMAR_FORMS}"),
        "targets": _valued("GRAMMAR,...|FILE", "These targets, or a file's, instead of all."),
        "sample": _valued("K", "So many targets, drawn at random.", int),
        "grammar": _valued("GRAMMAR", f"The grammar to show: {GRAMMAR_FORMS}"),
        "sentences": _valued("M,...", "Give the chances after so many sentences."),
        "top": _valued("N", "List so many of the leading results.", POSITIVE),
        "exact": _switch("Give fractions (up to 256 grammars)."),
        "endings": _switch(
            "Add the chances of ending at the target, an equivalent, a superset and elsewhere."
        ),
    },
    "Learner and goal": {
        "learner": _valued(
            "NAME|FILE.py", "One that `sparsechain learners` lists, or your own.", default="tla"
        ),
        "goal": _valued(
            "GOAL",
            f"What counts as success: {', '.join(GOALS)}.",
            click.Choice(GOALS, case_sensitive=False),
            default="language",
        ),
        "start": _valued(
            "GRAMMAR",
            "Start here, at any grammar that matches a pattern ('**0'), or at any-setting.",
        ),
        "confidence": _valued(
            "C,...", "Count the sentences needed to be in the goal with these chances."
        ),
    },
    "Input": {
        "weights": _valued("FILE", "Sentence weights, instead of the system's own."),
        "weights_column": _valued("TITLE|N", "The column to read, if the file has several."),
        "corpus": _valued("FILE", "Hear these counted sentences, in any language or none."),
        "mixture": _valued("GRAMMAR:WEIGHT,...", "Hear these grammars' languages."),
        # It stays text, as a float would turn a rate that underflows into none.
        "noise": _valued("SHARE", "The share of sentences from outside the language to learn."),
    },
    "Sampling and simulation": {
        "simulate": _valued("RUNS", "Simulate so many learners.", POSITIVE),
        "runs": _valued(
            "N", "The learners to simulate. For one with weights, 0 gives the drift.", COUNT
        ),
        "rate": _valued(
            "RATE",
            "The learning rate of a learner with weights.",
            float,
            show_default="0.001, but 0.002 for naive:B and 0.1 for expectation",
        ),
        "cap": _valued("M", "End a run that is still going after so many sentences.", COUNT),
        "level": _valued("C", "The confidence level of the intervals.", float, show_default="0.99"),
        "seed": _valued("N", "The seed of all that is drawn at random.", int, show_default="0"),
    },
    "Output": {
        "output": _valued("FILE", "The file to write."),
        "json": _switch("Print JSON."),
        "csv": _valued("FILE", "Write the table, as .csv, .xlsx or .tex."),
        "states": _valued("FILE", "Write a row for every start, as .csv, .xlsx or .tex."),
        "plot": _valued("FILE", "Draw the result, as .png, .svg or .pdf."),
        "store": _valued("DIR", "The store of results, instead of the one in the cache folder."),
        "keep_states": _switch("Also store every start's figures."),
    },
    "Loading and running": {
        "stored": _switch("SYSTEM is a store or a merged file."),
        "run": _valued(
            "NAME", "Only the stored runs whose names begin so.", default="", show_default=False
        ),
        "count_repeats": _switch("Read a table's repeated rows as frequency."),
        "rebuild": _switch("Compile the system again, ignoring its cached copy."),
        "jobs": _valued("N", "Use at most so many cores.", POSITIVE, show_default="all"),
        "verbose": _switch("Show the solvers' routes and seconds on standard error."),
    },
}
SHARED = {name: settings for section in SECTIONS.values() for name, settings in section.items()}
SCOPE = ("targets", "sample", "seed")
QUESTION = (*SECTIONS["Learner and goal"], *SECTIONS["Input"])  # the keywords of `ask`
_SPELLINGS = {"output": ("--output", "-o"), "json": ("--json", "as_json")}
_WITH_COMMAS = ("learner", "goal", "noise", "rate")  # other values may themselves hold commas


class SharedOption(click.Option):
    """One that the help lists in its section, after the command's own."""


class _Several(click.ParamType):  # type: ignore[type-arg]
    """Values of one type, with commas between them."""

    def __init__(self, each: Any) -> None:
        self.each = click.types.convert_type(each)
        self.name = self.each.name

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        return [self.each.convert(part.strip(), param, ctx) for part in str(value).split(",")]


def flag_of(name: str) -> str:
    return _SPELLINGS.get(name, [f"--{name.replace('_', '-')}"])[0]


def without(names: Iterable[str], *dropped: str) -> tuple[str, ...]:
    return tuple(name for name in names if name not in dropped)


def option(name: str, **changes: Any) -> Decorator:
    """A shared option, with this command's changes, such as its default."""
    spellings = _SPELLINGS.get(name, [flag_of(name)])
    return click.option(*spellings, cls=SharedOption, **SHARED[name] | changes)


def _together(decorators: Iterable[Decorator]) -> Decorator:
    def decorate(function: Callback) -> Callback:
        for decorator in decorators:
            function = decorator(function)
        return function

    return decorate


def options(*names: str) -> Decorator:
    return _together([option(name) for name in names])


def question_options(*unused: str) -> Decorator:
    """The keywords of `ask`. Those that the command has no use for are left out of its help."""
    return _together([option(name, hidden=name in unused) for name in QUESTION])


def repeatable(*names: str) -> Decorator:
    """Options that take several values. The command gets a list, or None."""
    return _together([_repeatable(name) for name in names])


def _repeatable(name: str) -> Decorator:
    settings, has_commas = SHARED[name], name in _WITH_COMMAS

    def gather(context: click.Context, option: click.Parameter, given: Any) -> list[Any] | None:
        return [value for each in given for value in (each if has_commas else [each])] or None

    return option(
        name,
        multiple=True,
        callback=gather,
        default=[settings["default"]] if "default" in settings else [],
        type=_Several(settings["type"]) if has_commas else settings["type"],
        metavar=settings["metavar"] + ",..." * has_commas,
    )


# For a command on one target that simulates a learner with weights.
run_options = _together([option("runs", show_default="1000"), options("seed", "level")])
sweep_options = _together(
    [
        options(*SCOPE, "confidence", "level", "keep_states"),
        repeatable(*without(QUESTION, "confidence"), "rate"),
        option("runs", show_default="32"),
        option("cap", show_default="2000 / rate"),
    ]
)


def typed(names: Iterable[str]) -> list[str]:
    """The flags of those of these options that the user gave."""
    source_of = click.get_current_context().get_parameter_source
    return [flag_of(name) for name in names if source_of(name) is ParameterSource.COMMANDLINE]


def refuse_given(names: Iterable[str], complaint: str) -> None:
    if flags := typed(names):
        raise InputError(f"{flags[0]} {complaint}")


def warn_if_given(when: str, *names: str) -> None:
    for flag in typed(names):
        log.warning("%s plays no part %s, and is ignored.", flag, when)
