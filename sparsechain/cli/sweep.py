"""`sparsechain sweep`: many targets."""

import shlex
import signal
import subprocess
import sys
from types import FrameType
from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import options, sweep_options
from sparsechain.cli._printing import data_stream, say
from sparsechain.cli._system import system_argument
from sparsechain.runtime.errors import ComputeError


def _leave(number: int, frame: FrameType | None = None) -> None:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    say(f"To resume: sparsechain {join(sys.argv[1:])}", err=True)
    sys.exit(128 + number)


@click.command(
    "sweep",
    cls=Command,
    examples=["gw3 --learner tla,greedy", "xbar:10 --sample 50 --store results --csv table.csv"],
)
@system_argument
@click.option("--shard", metavar="I/N", help="Do only part I of N, counted from 0.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@sweep_options
@options("endings", "json", "csv", "store")
def command(jobs: int | None, as_json: bool, **asked: Any) -> None:
    """Analyse every target, or some, and sum up the space.

    A sweep that was stopped or killed resumes when it is run again. An option that is
    repeated, or a list such as --learner tla,greedy, makes a run for each value. A learner with
    weights is simulated, and its rows say so.
    """
    sweep = sc.sweep  # imported here, as there is nothing to resume until it runs
    before = signal.signal(signal.SIGTERM, _leave)
    try:
        result = sweep(jobs=jobs, **asked)
    except KeyboardInterrupt:
        _leave(signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, before)
    show_sweep(result, as_json, "their reasons are recorded: run the sweep again to retry them")


def show_sweep(result: "sc.Sweep", as_json: bool, remedy: str) -> None:
    if as_json:
        result.write_json(data_stream())
    else:
        say(result)
    if result.failures:
        raise ComputeError(f"{result.failures:,} of the targets failed, and {remedy}")
