"""`sparsechain plot`: figures as PNG, SVG or PDF."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import (
    QUESTION,
    SCOPE,
    SHARED,
    option,
    options,
    question_options,
    repeatable,
    run_options,
    warn_if_given,
    without,
)
from sparsechain.cli._system import system_argument, system_or_runs
from sparsechain.runtime.saving import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.group("plot")
def command() -> None:
    """Draw a figure, as PNG, SVG or PDF."""


def _picture_name(context: click.Context, option: click.Parameter, path: str) -> str:
    from sparsechain.output.plots.style import format_of

    format_of(path)
    return path


_picture = option("output", required=True, metavar="FILE.png|svg|pdf", callback=_picture_name)


def _save(axes: "Axes", output: str, inputs: Iterable[PathLike] = ()) -> None:
    from sparsechain.output.plots.style import save

    save(axes, output, inputs)


@command.command(cls=Command, examples=["gw3 --target VOS-V2 --learner tla,greedy -o c.png"])
@system_argument
@click.option(
    "--target",
    "--targets",
    "targets",
    required=True,
    multiple=True,
    metavar="GRAMMAR,...",
    help=SHARED["target"]["help"],
)
@_picture
@click.option("--own-input", is_flag=True, help="Also draw the system's own input.")
@click.option("--worst", is_flag=True, help="From the worst start, instead of a random one.")
@click.option("--until", metavar="M", help="End at so many sentences.")
@repeatable(*without(QUESTION, "confidence"), "rate")
@run_options
def curves(
    system: "sc.System",
    jobs: int | None,
    targets: tuple[str, ...],
    output: str,
    own_input: bool,
    **asked: Any,
) -> None:
    """The chance of having reached the goal after m sentences.

    An option that is repeated, or a list such as --learner tla,greedy, gives a line for each value.
    Colour means the learner and dashes the input. Several targets give a panel each.
    A learner with weights is simulated, and its line is the chance of drawing a goal grammar.
    """
    if own_input:
        source = "corpus" if asked["corpus"] else "weights"
        asked[source] = [None, *(asked[source] or ())]
    names = [n for text in targets for n in ([text] if text in system.names else text.split(","))]
    panels = sc.plot_curves(system, [name for name in names if name.strip()], jobs=jobs, **asked)
    _save(panels[0], output)


@command.command(cls=Command, examples=["gw3 --target SVO-V2 -o states.svg"])
@system_argument
@option("target", required=True)
@_picture
@question_options("confidence")
@options("store")
def states(system: "sc.System", jobs: int | None, output: str, **asked: Any) -> None:
    """A small system's moves, in rings around the target."""
    from sparsechain.output.plots.rings import require_drawable

    warn_if_given("in this plot", "confidence")
    require_drawable(system)
    _save(sc.plot_states(sc.solve(system, jobs=jobs, **asked)), output)


@command.command(cls=Command, examples=["xbar:8 --target id:5 -o distance.png"])
@system_argument
@option("target", required=True)
@_picture
@question_options("confidence")
@options("store")
def distance(system: "sc.System", jobs: int | None, output: str, **asked: Any) -> None:
    """Success and learning time by distance from the target."""
    warn_if_given("in this plot", "confidence")
    _save(sc.plot_distance(sc.solve(system, jobs=jobs, **asked))[0], output)


@command.command(
    "map", cls=Command, examples=["gw3 -o map.png", "results --stored --time -o map.png"]
)
@system_or_runs
@_picture
@click.option("--time", is_flag=True, help="Show learning time, instead of success.")
@question_options("confidence")
@options(*SCOPE, "store")
@option("keep_states", hidden=True, expose_value=False)  # a map always keeps them
def map_(
    system: "sc.System | sc.Runs", jobs: int | None, output: str, time: bool, **asked: Any
) -> None:
    """Success from every start, for every target of a sweep."""
    from sparsechain.output.plots.sweeps import sweep_for_map

    if isinstance(system, sc.System):
        warn_if_given("in this plot", "confidence")
        runs = sweep_for_map(system, jobs=jobs, **asked)
        _save(sc.plot_map(runs, time=time, system=system), output, runs.inputs)
    else:
        _save(sc.plot_map(system, time=time), output)


@command.command(cls=Command, examples=["xbar:6 --learner tla,greedy -o targets.png"])
@system_or_runs
@_picture
@repeatable(*without(QUESTION, "confidence"))
@option("confidence", hidden=True)
@options(*SCOPE, "store", "keep_states")
def targets(system: "sc.System | sc.Runs", jobs: int | None, output: str, **asked: Any) -> None:
    """How success and learning time vary over a sweep's targets."""
    from sparsechain.sweeps.scope import refuse_weight_learner

    if isinstance(system, sc.System):
        warn_if_given("in this plot", "confidence")
        refuse_weight_learner(asked)
        system = sc.sweep(system, jobs=jobs, **asked)
    _save(sc.plot_targets(system)[0], output, system.inputs)
