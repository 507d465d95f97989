"""`sparsechain scale`: learning, and the cost of analysing it, as the parameters grow."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import COUNT, option, options, repeatable
from sparsechain.cli._printing import show
from sparsechain.cli._system import check_outputs
from sparsechain.runtime.errors import ComputeError


@click.command(
    "scale",
    cls=Command,
    examples=["xbar --sizes 4-8:2", "smooth order --sizes 4,6 --plot scaling.png"],
)
@click.argument("families", metavar="FAMILY...", nargs=-1, required=True)
@click.option(
    "--sizes", metavar="N,...", default="4-12:2", help="As 4,8,12 or 4-12, or with a step."
)
@click.option(
    "--size-option",
    metavar="NAME",
    show_default="its first",
    help="The family's option that takes the size.",
)
@click.option("--timed", type=COUNT, metavar="K", default=3, help="Targets to time at each size.")
@option("sample", default=100)
@option("seed", default=0)
@repeatable("learner")
@options("goal", "json", "csv", "plot", "store", "rebuild", "jobs")
def command(
    families: tuple[str, ...], as_json: bool, csv: str | None, plot: str | None, **asked: Any
) -> None:
    """Show how learning and its analysis grow with the parameters.

    Each FAMILY is a built-in or a definition file that has a size option, as xbar or mine.py.
    The table has a row for each family, learner and size.
    """
    check_outputs(families)
    found = sc.scale(families, **asked)
    # The study is printed first, so that it is not lost if a file is refused.
    show(found, as_json)
    if csv is not None:
        found.write_csv(csv)
    if plot is not None:
        from sparsechain.output.plots.style import save

        save(sc.plot_scaling_panels(found), plot, found.inputs)
    if failed := sum(point.failed for point in found.points):
        raise ComputeError(f"{failed:,} targets failed and are left out: `sweep` says why")
