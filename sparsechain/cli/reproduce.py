"""`sparsechain reproduce`: the memo, recomputed."""

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import show


@click.command("reproduce", cls=Command, examples=["", "--figures memo"])
@click.option("--figures", metavar="DIR", help="Save figure1.png to figure4.png here.")
@options("json")
def command(figures: str | None, as_json: bool) -> None:
    """Recompute Niyogi & Berwick (1993), and mark where it differs."""
    show(sc.reproduce(figures), as_json)
