"""`sparsechain batch`: the sentences that a learner with a memory needs."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, question_options
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.command("batch", cls=Command, examples=["gw3 --target VOS-V2 --confidence 0.9,0.999"])
@system_argument
@option("target", required=True)
@question_options("learner", "start", "noise", "mixture", "corpus")
@options("json", "csv")
def command(
    system: "sc.System", jobs: int | None, as_json: bool, csv: str | None, **asked: Any
) -> None:
    """Bound the sentences needed by a learner that remembers all.

    The confidences are 0.95 and 0.99 unless given, and the table has a row for each.
    """
    show(sc.batch(system, jobs=jobs, **asked), as_json, csv)
