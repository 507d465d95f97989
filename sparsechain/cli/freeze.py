"""`sparsechain freeze`: a compiled system as a file."""

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option
from sparsechain.cli._printing import say
from sparsechain.cli._system import system_argument


@click.command("freeze", cls=Command, examples=["xbar:12 -o xbar12.h5"])
@system_argument
@option("output", required=True)
def command(system: "sc.System", output: str) -> None:
    """Compile a system into a file that every command takes.

    The file is data. Opening it runs nothing, and later edits to SYSTEM do not reach it.
    """
    sc.freeze(system, output)
    say(f"Froze {system.name} in {output}.", err=True)
