"""`sparsechain mature`: a learner whose parameters become available in stages."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from sparsechain.cli._printing import say
from sparsechain.cli._question import json_option, question_options
from sparsechain.cli._unused import warn_if_given
from sparsechain.cli.design import targets_options
from sparsechain.runtime.errors import InputError

if TYPE_CHECKING:
    from sparsechain.modelling.question import Question
    from sparsechain.studies.simulation import Simulation


@click.command("mature", context_settings={"show_default": True})
@question_options
@click.option("--target", metavar="GRAMMAR", help="One target, stage by stage.")
@targets_options
@click.option(
    "--stage",
    "stages",
    multiple=True,
    required=True,
    metavar="NAME,...:M",
    help="These parameters are free for M sentences, as a,b:100 or all,-c:100. Repeat it.",
)
@click.option("--simulate", type=click.IntRange(min=1), metavar="RUNS", help="Run learners too.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of the runs, or the sample.")
@click.option("--cap", type=click.IntRange(min=0), default=100_000, help="For a run's last stage.")
@json_option
@click.option("--csv", metavar="FILE", help="Write a row for each stage, or for each target.")
def command(
    question: "Question",
    target: str | None,
    targets: str | None,
    sample: int | None,
    jobs: int | None,
    stages: tuple[str, ...],
    simulate: int | None,
    seed: int,
    cap: int,
    as_json: bool,
    csv: str | None,
) -> None:
    """Give success and learning time when parameters become available in stages.

    An endless stage with every parameter comes last, unless the last --stage has no :M.
    Without --target, it compares each target with and without the stages.
    """
    from sparsechain.modelling.analysis import analysing
    from sparsechain.runtime.saving import check_output
    from sparsechain.studies.design.coverage import reading
    from sparsechain.studies.maturation import maturation_of
    from sparsechain.studies.schedules import schedule_of

    simulation = None
    if not simulate:
        warn_if_given("without --simulate", "cap", *["seed"] * (sample is None))
    if csv is not None:
        check_output(csv, reading(question, targets).inputs)
    if target is None:
        from sparsechain.studies.design.maturing import sweep_of

        if simulate:
            raise InputError("--simulate runs the learners of one target: give --target")
        swept = sweep_of(question, stages, targets, sample, None if sample is None else seed, jobs)
        if csv is not None:
            swept.write_csv(csv)
        say(json.dumps(swept.to_json()) if as_json else swept)
        return
    if targets is not None or sample is not None:
        raise InputError("--target names one target: drop it, or --targets and --sample")
    schedule = schedule_of(question, stages)
    with analysing(question, target, jobs) as analysis:
        found = maturation_of(analysis, schedule)
        if simulate:
            from sparsechain.studies.simulation.maturation import simulate_schedule

            simulation = simulate_schedule(analysis, schedule, simulate, seed, cap, exact=found)
    if csv is not None:
        found.write_csv(csv)
    if as_json:
        simulated = {"simulation": simulation.to_json()} if simulation else {}
        say(json.dumps(found.to_json() | simulated))
    else:
        say("\n\n".join([str(found), *(_simulated(simulation) if simulation else ())]))


def _simulated(simulation: "Simulation") -> Iterator[str]:
    from sparsechain.formats.figures import duration

    means = dict(simulation.estimates)
    spread = means.pop("learning_sd").simulated
    yield str(replace(simulation, estimates=means))
    if spread is not None:
        yield f"The simulated learning times have standard deviation {duration(spread)}."
