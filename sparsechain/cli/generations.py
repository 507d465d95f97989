"""`sparsechain generations`: language change, as each generation learns from the one before."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import COUNT, option, options, warn_if_given
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import system_argument


@click.command(
    "generations",
    cls=Command,
    examples=["gw3 --parents SVO-V2 --sentences 128", "gw3 --parents 010:9,011:1 --sentences inf"],
)
@system_argument
@click.option("--parents", required=True, metavar="MIX", help="The first speakers.")
@click.option(
    "--sentences", required=True, metavar="M", help="The number that a child hears, or inf."
)
@click.option("--generations", type=COUNT, metavar="N", default=30, help="The number to follow.")
@click.option("--start", default="uniform", metavar="MIX", help="Where each child begins.")
@click.option("--parameters", is_flag=True, help="Show parameters, instead of grammars.")
@click.option("--only", metavar="PARAMETER,...", help="Show these parameters alone.")
@option("top", default=6)
@option("cap", default=10_000)
@option("seed", default=0)
@options("learner", "weights", "weights_column", "noise", "simulate", "json", "csv", "plot")
def command(
    system: "sc.System",
    jobs: int | None,
    top: int,
    parameters: bool,
    only: str | None,
    simulate: int | None,
    seed: int,
    cap: int,
    as_json: bool,
    csv: str | None,
    plot: str | None,
    **asked: Any,
) -> None:
    """Follow a population whose children learn from their parents.

    Children hear the mixture of their parents' languages. MIX is a grammar, a pattern ('**0'),
    shares such as A:0.9,B:0.1, or uniform. --simulate runs so many children in each generation
    instead of solving, and --cap then stands for inf. The table has a row for each generation.
    """
    from sparsechain.studies.populations import parameter_names
    from sparsechain.studies.schedules import sentence_limit

    shown = parameter_names(system, parameters if only is None else only)
    if plot is None and as_json:
        warn_if_given("with --json", "only")
    if shown and not as_json and csv is None:
        warn_if_given("with --parameters", "top")
    if simulate:
        if sentence_limit(asked["sentences"]) is not None:
            warn_if_given("unless --sentences is inf", "cap")
        found = sc.simulate_generations(
            system, runs=simulate, seed=seed, cap=cap, jobs=jobs, **asked
        )
    else:
        warn_if_given("without --simulate", "seed", "cap")
        found = sc.generations(system, jobs=jobs, **asked)
    if csv is not None:
        found.write_csv(csv, top)
    if plot is not None:
        from sparsechain.output.plots.style import save

        save(sc.plot_generations(found, top=top, parameters=shown), plot)
    if as_json:
        say_json(found.to_json(top))
    else:
        say(found.describe(top, shown))
        if simulate:
            say(f"Each generation has {simulate:,} children.")
