"""`sparsechain learners`: the built-in learners, and their functions to start from."""

import click

from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import say, say_json, show_descriptions


@click.command("learners", cls=Command, examples=["", "tla"])
@click.argument("name", required=False)
@options("json")
def command(name: str | None, as_json: bool) -> None:
    """List the built-in learners, or print one as a file to edit.

    A number follows a colon, as in reach:3.
    """
    from sparsechain.learners.listing import describe_learners, source_of

    if name is None:
        show_descriptions(describe_learners(), as_json)
    elif as_json:
        say_json({"learner": name, "source": source_of(name)})
    else:
        say(source_of(name))
