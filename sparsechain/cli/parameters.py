"""`sparsechain parameters`: the chance that each parameter is set as in the target."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, question_options, run_options
from sparsechain.cli._printing import show
from sparsechain.cli._system import system_argument


@click.command(
    "parameters",
    cls=Command,
    examples=["gw3 --target SVO-V2 --sentences 10,100", "gw3 --target VOS-V2 --plot order.png"],
)
@system_argument
@option("target", required=True)
@question_options("goal", "confidence")
@run_options
@options("sentences", "rate", "json", "csv", "plot")
def command(
    system: "sc.System",
    jobs: int | None,
    sentences: str | None,
    as_json: bool,
    csv: str | None,
    plot: str | None,
    **asked: Any,
) -> None:
    """Give the chance that each parameter ends up set rightly.

    A learner with weights is simulated, and its figure is the mean weight on the target's value.
    The table has a row for each parameter, and the plot shows the order of acquisition.
    """
    counts = () if sentences is None else sentences
    found = sc.parameters(system, sentences=counts, jobs=jobs, **asked)
    if plot is not None:
        from sparsechain.output.plots.style import save

        save(sc.plot_parameters(found, until=max(found.sentences, default=None), jobs=jobs), plot)
    show(found, as_json, csv)
