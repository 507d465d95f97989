"""`sparsechain mature`: a learner whose parameters become available in stages."""

from collections.abc import Iterator
from dataclasses import replace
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
        runs = simulate, seed or 0, cap, level
        _show_both(sc.ask(system, **asked), target, stages, runs, jobs, as_json, csv)
    else:
        show(sc.mature(system, target, stages, jobs=jobs, **asked), as_json, csv)


def _show_both(
    question: "sc.Question",
    target: str,
    stages: tuple[str, ...],
    runs: tuple[int, int, int, float],
    jobs: int | None,
    as_json: bool,
    csv: str | None,
) -> None:
    """`mature` and `simulate_maturation`, which here share one solution."""
    from sparsechain.modelling.analysis import analysing
    from sparsechain.studies.maturation import maturation_of
    from sparsechain.studies.schedules import schedule_of
    from sparsechain.studies.simulation.maturation import simulate_schedule

    schedule = schedule_of(question, stages)
    with analysing(question, target, jobs) as analysis:
        found = maturation_of(analysis, schedule)
        simulation = simulate_schedule(analysis, schedule, *runs, exact=found)
    if csv is not None:
        found.write_csv(csv)
    if as_json:
        say_json(found.to_json() | {"simulation": simulation.to_json()})
    else:
        say("\n\n".join([str(found), *_simulated(simulation)]))


def _simulated(simulation: "sc.Simulation") -> Iterator[str]:
    from sparsechain.formats.figures import duration

    means = dict(simulation.estimates)
    spread = means.pop("learning_sd").simulated
    yield str(replace(simulation, estimates=means))
    if spread is not None:
        yield f"The simulated learning times have standard deviation {duration(spread)}."
