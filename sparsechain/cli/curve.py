"""`sparsechain curve`: the chance of being in the goal after m sentences."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, question_options, run_options
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.command(
    "curve",
    cls=Command,
    examples=["gw3 --target VOS-V2", "gw3 --target VOS-V2 --sentences 10,100 --csv curve.csv"],
)
@system_argument
@option("target", required=True)
@option("sentences", show_default="even steps")
@question_options()
@run_options
@options("rate", "json", "csv")
def command(
    system: "sc.System", jobs: int | None, as_json: bool, csv: str | None, **asked: Any
) -> None:
    """Give the chance of being in the goal after m sentences.

    It also counts the sentences needed for each confidence: 0.95 and 0.99 unless given. A learner
    with weights is simulated, and its figure is the chance of drawing a grammar in the goal.
    """
    show(sc.curve(system, jobs=jobs, **asked), as_json, csv)
