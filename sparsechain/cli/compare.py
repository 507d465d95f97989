"""`sparsechain compare`: the differences between two systems."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import COUNT, QUESTION, SCOPE, options, refuse_given, without
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.command(
    "compare", cls=Command, examples=["gw3 xbar:3", "xbar:4 xbar:5 --learning --goal superset"]
)
@system_argument
@click.argument("other")
@click.option("--learning", is_flag=True, help="Say which targets OTHER gains and loses.")
@click.option("--examples", type=COUNT, metavar="N", default=5, help="Examples of each kind.")
@options(*SCOPE, *without(QUESTION, "confidence"), "store", "json")
def command(
    system: "sc.System",
    other: str,
    jobs: int | None,
    learning: bool,
    examples: int,
    as_json: bool,
    **asked: Any,
) -> None:
    """Compare two systems' languages, or how well they are learned.

    The options on targets, learner and input are for --learning, which sweeps both systems.
    """
    if not learning:
        refuse_given(asked, "is for comparing how the systems are learned: give --learning too")
    given = click.get_current_context().params
    # Frequencies matter only to learning.
    counting = learning and given["count_repeats"]
    second = sc.load(other, jobs=jobs, rebuild=given["rebuild"], count_repeats=counting)
    if learning:
        show(sc.compare_learning(system, second, examples=examples, jobs=jobs, **asked), as_json)
    else:
        show(sc.compare_systems(system, second, examples=examples), as_json)
