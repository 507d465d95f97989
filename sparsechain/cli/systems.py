"""`sparsechain systems`: the built-in systems."""

import click

from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import show_descriptions


@click.command("systems", cls=Command, examples=[""])
@options("json")
def command(as_json: bool) -> None:
    """List the built-in systems.

    Options follow a colon, as in xbar:12, stress:11,max_syllables=4 or smooth:20,seed=3.
    """
    from sparsechain.definitions.catalog import describe_builtins

    show_descriptions(describe_builtins(), as_json)
