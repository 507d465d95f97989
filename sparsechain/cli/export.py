"""`sparsechain export`: a chain for other programs."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, question_options
from sparsechain.cli._printing import log
from sparsechain.cli._system import system_argument


@click.command(
    "export",
    cls=Command,
    examples=[
        "gw3 --target SVO-V2 -o chain.npz --index states.csv",
        "gw3 --target SVO-V2 -o chain.tra --format prism",
    ],
)
@system_argument
@option("target", required=True)
@option("output", required=True)
@click.option("--format", metavar="NAME", help="npz, mtx, dot, storm or prism.")
@click.option("--index", metavar="FILE", help="Also write each state's number and grammar.")
@question_options("confidence")
def command(system: "sc.System", jobs: int | None, output: str, **asked: Any) -> None:
    """Write one target's chain for another program.

    The file ends with .npz for SciPy, .mtx for MATLAB and R, or .dot for Graphviz. It ends with
    .tra for --format storm and --format prism, which write their other files beside it.
    """
    files = sc.export(system, path=output, jobs=jobs, **asked)
    log.info("Wrote %s.", ", ".join(map(str, files)))
