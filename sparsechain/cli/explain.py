"""`sparsechain explain`: why the learner ends where it does."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import SCOPE, option, options, question_options
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import system_or_runs
from sparsechain.runtime.errors import ComputeError


@click.command("explain", cls=Command, examples=["gw3", "gw3 --target SVO-V2"])
@system_or_runs
@options("target", *SCOPE, "json")
@option("top", default=10)
@question_options("confidence")
def command(
    system: "sc.System | sc.Runs", jobs: int | None, top: int, as_json: bool, **asked: Any
) -> None:
    """Say why a system's targets fail, or why one does.

    With --target it gives the traps, paths and sentences. With no start, the figures are for a
    random one and the paths for the hardest.
    """
    results: list[Any]
    if isinstance(system, sc.System):
        results = [sc.explain(system, top=top, jobs=jobs, **asked)]
    else:
        results = sc.explain_runs(system, top=top, jobs=jobs)
    if as_json:
        for found in results:
            say_json(found.to_json())
    else:
        say("\n\n".join(map(str, results)))
    if count := sum(getattr(found, "uncertified", 0) for found in results):
        raise ComputeError(f"{count:,} of the targets could not be computed, and are left out")
