"""`sparsechain info`: what a system's languages are like."""

from dataclasses import asdict

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import system_argument
from sparsechain.runtime.errors import ComputeError, InputError


@click.command("info", cls=Command, examples=["gw3", "xbar:8 --marks marks.tsv"])
@system_argument
@click.option(
    "--marks",
    metavar="FILE",
    help="Write each sentence's 0 1 * ~ marks to this new tab-separated file.",
)
@click.option("--no-estimate", is_flag=True, help="Do not solve targets to estimate a sweep.")
@options("json")
def command(system: "sc.System", as_json: bool, marks: str | None, no_estimate: bool) -> None:
    """Describe a system's parameters, languages and sentences."""
    if marks is not None:
        try:
            with open(marks, "x", encoding="utf-8", newline="") as stream:
                sc.write_marks(system, stream)
        except OSError as error:
            raise InputError(
                f"{marks} cannot be written ({error.strerror}): name a new file for --marks"
            ) from error
    survey = sc.survey_system(system)
    estimate, cost = (None, "not estimated") if no_estimate else _sweep_cost(system)
    if as_json:
        say_json(survey.to_json() | {"sweep": estimate and asdict(estimate)})
    else:
        say(survey.account({"A sweep": cost}))


def _sweep_cost(system: "sc.System") -> tuple["sc.Estimate | None", str]:
    try:
        estimate = sc.estimate_sweep(system)
    except (InputError, ComputeError) as error:
        return None, f"not estimated: {error}"
    return estimate, str(estimate)
