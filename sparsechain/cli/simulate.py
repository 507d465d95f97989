"""`sparsechain simulate`: runs of the learner itself, beside the exact values or the drift."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import COUNT, option, options, question_options, warn_if_given
from sparsechain.cli._printing import say, show
from sparsechain.cli._system import system_argument


@click.command(
    "simulate",
    cls=Command,
    examples=["gw3 --target SVO-V2", "gw3 --target SVO-V2 --learner variational --runs 100"],
)
@system_argument
@option("target", required=True)
@click.option(
    "--horizon",
    type=COUNT,
    metavar="M",
    default=10_000,
    help="Sentences that stand for the long run, with noise, a mixture or a corpus.",
)
@click.option("--compare/--no-compare", default=True, help="Solve the chain or the drift too.")
@question_options("confidence")
@option("runs", show_default="10000, or 1000 with weights")
@option("cap", show_default="100000, or 2000 / rate with weights")
@option("seed", default=0)
@option("level", default=0.99)
@options("rate", "json")
def command(
    system: "sc.System",
    target: str,
    jobs: int | None,
    as_json: bool,
    compare: bool,
    horizon: int,
    **options: Any,
) -> None:
    """Run the learner on sampled sentences.

    For a finite chain this is a check on the solver. A learner with weights (variational, naive,
    naive:B or expectation) is run until its parameters settle.
    """
    from sparsechain.grammars.targets import label_of
    from sparsechain.modelling.narrative import input_line
    from sparsechain.studies.simulation.estimates import Simulation, simulate_asked

    question, found = simulate_asked(system, target, options, compare, horizon, jobs)
    if not isinstance(found, Simulation):
        warn_if_given("for a learner with weights", "horizon")
    elif not as_json:
        say(f"Target {label_of(system, target)}, learner {question.learner}")
        if not question.is_pure:
            say(f"{input_line(question)} A run succeeds on first reaching the goal.")
    show(found, as_json)
