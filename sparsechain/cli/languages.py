"""`sparsechain languages`: a system as a language table."""

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option
from sparsechain.cli._printing import data_stream
from sparsechain.cli._system import system_argument


@click.command("languages", cls=Command, examples=["gw3", "gw3 --grammar SVO-V2"])
@system_argument
@option("grammar", show_default="all")
def command(system: "sc.System", grammar: str | None) -> None:
    """Print a system as a language table."""
    sc.write_table(system, data_stream(), grammar=grammar)
