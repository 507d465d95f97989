"""`sparsechain solve`: one target."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, question_options
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import system_argument


@click.command(
    "solve",
    cls=Command,
    examples=["gw3 --target SVO-V2", "xbar:12 --target id:5 --learner greedy --json"],
)
@system_argument
@option("target", required=True)
@question_options()
@options("exact", "json", "states", "store")
def command(
    system: "sc.System",
    jobs: int | None,
    as_json: bool,
    exact: bool,
    states: str | None,
    **asked: Any,
) -> None:
    """Say whether, how surely and how fast one target is learned."""
    if exact:
        from sparsechain.studies.exact.chain import require_small

        require_small(system)
    result, chain = sc.solve(system, jobs=jobs, **asked), None
    if exact:
        chain = sc.ExactChain(result.analysis, asked["weights"], asked["weights_column"])
    if states is not None:
        result.write_states(states)
    if as_json:
        say_json(result.summary.to_json() | ({"exact": chain.to_json()} if chain else {}))
    else:
        say(f"{result}\n\n{chain}" if chain else result)
