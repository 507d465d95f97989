"""`sparsechain plot`: figures as PNG, SVG or PDF."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sparsechain.cli._output import output_option, sweep_or_stored, typed_inputs
from sparsechain.cli._question import OPTIONS, question_options, target_option
from sparsechain.cli._simulation import RUN_FLAGS, add_options
from sparsechain.cli._store import store_option
from sparsechain.cli._sweep import several
from sparsechain.cli._system import system_argument

if TYPE_CHECKING:
    from sparsechain.grammars.system import System
    from sparsechain.modelling.question import Question
    from sparsechain.store.runs import Runs
    from sparsechain.store.solving import Result

picture_option = output_option("FILE.png|svg|pdf")


@click.group("plot")
def command() -> None:
    """Draw a figure, as PNG, SVG or PDF."""


def _check(output: str, system: "System") -> None:
    from sparsechain.output.plots.style import format_of

    format_of(output, typed_inputs(system))


def _compared_options(function: Callable[..., None]) -> Callable[..., None]:
    compared = OPTIONS | {"rate": RUN_FLAGS["rate"]}
    del compared["confidence"]
    repeatable = {name: several(each) | {"multiple": True} for name, each in compared.items()}
    add_options(
        function, repeatable | {name: RUN_FLAGS[name] for name in ("runs", "seed", "level")}
    )
    return system_argument(function)


@command.command()
@_compared_options
@click.option(
    "--target",
    "--targets",
    "targets",
    required=True,
    multiple=True,
    metavar="GRAMMAR,...",
    help="Digits, a name, id:NUMBER, or name=value/name=value/...",
)
@click.option("--own-input", is_flag=True, help="Also draw the system's own input.")
@click.option("--worst", is_flag=True, help="From the worst start, instead of a random one.")
@click.option("--until", metavar="M", help="End at this many sentences.")
@picture_option
def curves(
    system: "System", targets: tuple[str, ...], output: str, own_input: bool, **asked: Any
) -> None:
    """The chance of having reached the goal after m sentences.

    An option that is repeated, or a list such as --learner tla,greedy, gives a line for each value.
    Colour means the learner and dashes the input. Several targets give a panel each.
    A learner with weights is simulated, and its line is the chance of drawing a goal grammar.
    """
    from sparsechain.output.plots.curves import plot_curves
    from sparsechain.output.plots.style import save

    _check(output, system)
    if own_input:
        source = "corpus" if asked["corpus"] else "weights"
        asked[source] = [None, *asked[source]]
    asked = {name: value for name, value in asked.items() if value != ()}
    names = [n for text in targets for n in ([text] if text in system.names else text.split(","))]
    save(plot_curves(system, [name for name in names if name.strip()], **asked)[0], output)


def _result(
    question: "Question", target: str, output: str, store: str | None, jobs: int | None
) -> "Result":
    from sparsechain.store.solving import Result

    _check(output, question.system)
    return Result.of(question, target, store, jobs)


@command.command()
@question_options
@target_option
@picture_option
def states(question: "Question", target: str, output: str, jobs: int | None) -> None:
    """A small system's moves, in rings around the target."""
    from sparsechain.output.plots.rings import plot_states
    from sparsechain.output.plots.style import save

    save(plot_states(_result(question, target, output, None, jobs)), output)


@command.command()
@question_options
@target_option
@store_option
@picture_option
def distance(
    question: "Question", target: str, output: str, store: str | None, jobs: int | None
) -> None:
    """Success and learning time by distance from the target."""
    from sparsechain.output.plots.distance import plot_distance
    from sparsechain.output.plots.style import save

    save(plot_distance(_result(question, target, output, store, jobs))[0], output)


def _save_map(runs: "Runs", output: str, time: bool, system: "System | None" = None) -> None:
    from sparsechain.output.plots.style import save
    from sparsechain.output.plots.sweeps import plot_map

    save(plot_map(runs, time=time, system=system), output, runs.inputs)


@command.command("map")
@sweep_or_stored(_save_map)
@click.option("--time", is_flag=True, help="Show learning time, instead of success.")
@picture_option
def map_(system: "System", output: str, time: bool, jobs: int | None, **options: Any) -> None:
    """Success from every start, for every target of a sweep."""
    from sparsechain.output.plots.sweeps import sweep_for_map

    _check(output, system)
    _save_map(sweep_for_map(system, jobs=jobs, **options), output, time, system)


def _save_targets(runs: "Runs", output: str) -> None:
    from sparsechain.output.plots.style import save
    from sparsechain.output.plots.sweeps import plot_targets

    save(plot_targets(runs)[0], output, runs.inputs)


@command.command()
@sweep_or_stored(_save_targets)
@picture_option
def targets(system: "System", output: str, jobs: int | None, **options: Any) -> None:
    """How success and learning time vary over a sweep's targets."""
    from sparsechain.sweeps.running import sweep
    from sparsechain.sweeps.scope import questions_of

    _check(output, system)
    # A learner with weights is refused before its sweep, and not after.
    questions_of(system, {"learner": options["learner"]})
    _save_targets(sweep(system, jobs=jobs, **options), output)
