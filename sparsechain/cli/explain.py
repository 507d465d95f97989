"""`sparsechain explain`: why the learner ends where it does."""

import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sparsechain.cli._printing import say
from sparsechain.cli._question import OPTIONS, json_option
from sparsechain.cli._scope import SCOPE, refuse_given
from sparsechain.cli._simulation import system_options
from sparsechain.runtime.errors import ComputeError

if TYPE_CHECKING:
    from sparsechain.grammars.system import System


def _show(results: list[Any], as_json: bool) -> None:
    if as_json:
        say("\n".join(json.dumps(found.to_json(), allow_nan=False) for found in results))
    else:
        say("\n\n".join(map(str, results)))
    if count := sum(getattr(found, "uncertified", 0) for found in results):
        raise ComputeError(f"{count:,} of the targets could not be computed, and are left out")


def _or_stored(function: Callable[..., None]) -> Callable[..., None]:
    @click.option("--stored", is_flag=True, help="SYSTEM is a store or a merged file.")
    @click.option("--run", default="", metavar="NAME", help="With --stored, only this run.")
    @functools.wraps(function)
    def choosing(stored: bool, run: str, **given: Any) -> None:
        if not stored:
            refuse_given(["run"], "picks among stored runs: give --stored too")
            function(**given)
            return
        from sparsechain.store.runs import open_runs
        from sparsechain.studies.theory.stored import explain_runs

        fixed = [*SCOPE, *OPTIONS, "rebuild", "count_repeats"]
        refuse_given(fixed, "is settled by the stored run: drop it, or pick with --run")
        runs = open_runs(given["system"], run=run)
        _show(explain_runs(runs, top=given["top"], jobs=given["jobs"]), given["as_json"])

    return choosing


@click.command("explain")
@_or_stored
@system_options(SCOPE | OPTIONS)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="The causes, or one target's ends, traps and states, to list.",
)
@json_option
def command(system: "System", jobs: int | None, as_json: bool, **options: Any) -> None:
    """Say why a system's targets fail, or give one target's traps, paths and sentences.

    With no start, the figures are for a random one and the paths for the hardest. The confidence
    plays no part.
    """
    from sparsechain.studies.explanation import explain

    _show([explain(system, jobs=jobs, **options)], as_json)
