"""`sparsechain slurm`: a sweep as an array job."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, sweep_options
from sparsechain.cli._printing import data_stream
from sparsechain.cli._system import system_argument


@click.command("slurm", cls=Command, examples=["xbar:10 --store results --minutes 30 --cores 4"])
@system_argument
@option("store", required=True)
@click.option("--minutes", metavar="M", default=60.0, help="The wanted length of a task.")
@click.option("--cores", metavar="N", default=1, help="The cores of a task.")
@sweep_options
@options("endings")
def command(system: "sc.System", **asked: Any) -> None:
    """Print a SLURM array script for a sweep.

    It is sized by solving a sample of the targets. Every node must be able to write to the store.
    """
    data_stream().write(sc.slurm_script(system, **asked))
