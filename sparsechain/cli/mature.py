"""`sparsechain mature`: a learner whose parameters become available in stages."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import (
    SCOPE,
    option,
    options,
    question_options,
    refuse_given,
    warn_if_given,
)
from sparsechain.cli._printing import say, say_json, show
from sparsechain.cli._system import system_argument
from sparsechain.runtime.errors import InputError


@click.command(
    "mature",
    cls=Command,
    examples=["gw3 --target SVO-V2 --stage all,-v2:100", "gw3 --stage all,-v2:100 --start '**0'"],
)
@system_argument
@click.option(
    "--stage",
    "stages",
    multiple=True,
    required=True,
    metavar="NAME,...:M",
    help="These parameters are free for M sentences, as a,b:100 or all,-c:100. Repeat it.",
)
@options("target", *SCOPE, "simulate", "json", "csv")
@option("cap", default=100_000)
@option("level", default=0.99)
@question_options("confidence")
def command(
    system: "sc.System",
    target: str | None,
    targets: str | None,
    sample: int | None,
    seed: int | None,
    jobs: int | None,
    stages: tuple[str, ...],
    simulate: int | None,
    cap: int,
    level: float,
    as_json: bool,
    csv: str | None,
    **asked: Any,
) -> None:
    """Give success and time when parameters mature in stages.

    An endless stage with every parameter comes last, unless the last --stage has no :M. --cap is
    for that stage. The table has a row for each stage.

    Without --target, each target is compared with and without the stages, and has a row.
    """
    if target is not None:
        refuse_given(["targets", "sample"], "is for many targets: drop it, or --target")
    elif simulate:
        raise InputError("--simulate runs the learners of one target: give --target")
    if not simulate:
        warn_if_given("without --simulate", "cap", "level", *["seed"] * (sample is None))
    if target is None:
        seed = None if sample is None else seed
        swept = sc.mature_sweep(
            system, stages, targets, sample=sample, seed=seed, jobs=jobs, **asked
        )
        show(swept, as_json, csv)
    elif simulate:
        from sparsechain.studies.simulation.maturation import solve_and_simulate

        runs = simulate, seed or 0, cap, level
        found, simulation = solve_and_simulate(sc.ask(system, **asked), target, stages, runs, jobs)
        if csv is not None:
            found.write_csv(csv)
        if as_json:
            say_json(found.to_json() | {"simulation": simulation.to_json()})
        else:
            say(f"{found}\n\n{simulation}")
    else:
        show(sc.mature(system, target, stages, jobs=jobs, **asked), as_json, csv)
