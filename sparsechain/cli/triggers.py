"""`sparsechain triggers`: which values the sentences establish beyond doubt."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import SCOPE, options
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.command("triggers", cls=Command, examples=["gw3", "gw3 --target SVO-V2"])
@system_argument
@options("target", *SCOPE, "json")
def command(system: "sc.System", as_json: bool, **scope: Any) -> None:
    """Say which values have a global or a conditional trigger.

    A sentence is a global trigger for a value when every grammar that parses it has that value. It
    is a conditional one when that holds once other values have been triggered.
    """
    show(sc.triggers(system, **scope), as_json)
