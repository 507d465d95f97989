"""`sparsechain compile`: every kernel, beforehand."""

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import say


@click.command("compile", cls=Command, examples=[""])
@options("jobs")
def command(jobs: int | None) -> None:
    """Compile all the solvers now, so that no later job has to.

    Run it once on each kind of processor, or while building a container.
    """
    say(f"The compiled code is in {sc.compile_kernels(jobs=jobs)}.", err=True)
