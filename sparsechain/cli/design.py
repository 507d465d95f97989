"""`sparsechain design`: the best default start, parameters to delay, and input."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import POSITIVE, QUESTION, SCOPE, option, options, without
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.group("design")
def command() -> None:
    """Find the best default start, parameters to delay, or input."""


@command.command(cls=Command, examples=["gw3", "xbar:8 --sample 20 --csv starts.csv"])
@system_argument
@option("top", default=5)
@options(*SCOPE, *without(QUESTION, "confidence"), "json", "csv")
def start(
    system: "sc.System", jobs: int | None, as_json: bool, csv: str | None, **asked: Any
) -> None:
    """Find the default start with the highest mean success.

    Every legal grammar is tried over the targets, and the table has a row for each. --start gives
    the one to compare the best with.
    """
    from sparsechain.formats.csv_writer import check_table

    if csv is not None:
        check_table(csv, system.grammar_count)
    show(sc.best_start(system, jobs=jobs, **asked), as_json, csv)


@command.command(cls=Command, examples=["gw3 --start '**0'", "xbar:6 --most 2 --sentences 200"])
@system_argument
@click.option("--sentences", default="1000", metavar="M", help="The length of the delay.")
@click.option("--most", type=POSITIVE, metavar="N", help="Delay at most so many parameters.")
@click.option("--exhaustive", is_flag=True, help="Try every set, even if there are over 64.")
@options(*SCOPE, *without(QUESTION, "confidence"), "json", "csv")
def delay(
    system: "sc.System", jobs: int | None, as_json: bool, csv: str | None, **asked: Any
) -> None:
    """Search for the parameters whose delay helps most.

    They keep the values of --start until the delay ends. The table has a row for each target,
    with the set that gives the highest mean success.
    """
    found = sc.best_delay(system, jobs=jobs, **asked)
    if csv is not None:
        found.sweep.write_csv(csv)
    show(found, as_json)


@command.command("input", cls=Command, examples=["gw3 --target SVO-V2 -o weights.csv"])
@system_argument
@option("target", required=True)
@click.option(
    "--factor", default=10.0, metavar="F", help="Multiply or divide a weight by at most this."
)
@click.option(
    "--iterations",
    type=POSITIVE,
    metavar="N",
    default=200,
    help="The most that the optimiser makes.",
)
@options("learner", "goal", "start", "weights", "weights_column", "json", "output")
def best_input(
    system: "sc.System",
    jobs: int | None,
    iterations: int,
    as_json: bool,
    output: str | None,
    **asked: Any,
) -> None:
    """Search for the frequencies that teach a target best.

    They raise the chance of success or, where weights cannot change that, cut its time. --output
    writes them as a file for --weights.
    """
    found = sc.best_input(system, steps=iterations, jobs=jobs, **asked)
    if output is not None:
        found.write_weights(output)
    show(found, as_json)
