"""`sparsechain store`: the sweeps that are on disk."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sparsechain.cli._output import output_option
from sparsechain.cli._printing import say
from sparsechain.cli._system import jobs_option
from sparsechain.runtime.errors import ComputeError, InputError

if TYPE_CHECKING:
    from sparsechain.store.runs import Runs

_folder = click.option("--store", metavar="DIR", help="Instead of the default store.")


@click.group("store")
def command() -> None:
    """List, check, merge, export, repeat and remove stored sweeps.

    SOURCES are stores or merged files. With none, the default store is read.
    """


def _reading(function: Callable[..., None]) -> Callable[..., None]:
    click.option("--run", default="", metavar="NAME", help="Runs whose names begin so.")(function)
    click.option("--store", "stores", multiple=True, metavar="DIR", help="A source.")(function)
    return click.argument("sources", nargs=-1)(function)


def _open(sources: tuple[str, ...], stores: tuple[str, ...], run: str) -> "Runs":
    from sparsechain.store.runs import open_runs

    runs = open_runs(*sources, *stores, run=run)
    if not runs.records:
        where = ", ".join((*sources, *stores)) or "the default store"
        raise InputError(f"there is no sweep in {where}: name the store that a sweep was given")
    return runs


@command.command("list")
@_reading
def list_runs(sources: tuple[str, ...], stores: tuple[str, ...], run: str) -> None:
    """Give one line for each run."""
    from sparsechain.formats.figures import table
    from sparsechain.store.overview import title
    from sparsechain.store.runs import open_runs

    rows = [
        [
            record.name,
            f"{len(record.rows.settled):,}",
            f"{len(record.missing):,}",
            title(record.plan),
        ]
        for record in open_runs(*sources, *stores, run=run).records
    ]
    say(table(rows, ("run", "done", "missing", "question")))


@command.command()
@_reading
@click.option("--missing", is_flag=True, help="Print only the run and digits of missing targets.")
def status(sources: tuple[str, ...], stores: tuple[str, ...], run: str, missing: bool) -> None:
    """Show each run's progress and what it has found."""
    for record in _open(sources, stores, run).records:
        if not missing:
            say(f"Run {record.name} of {record}")
        elif len(targets := record.plan.space.texts(record.missing)):
            name = f"{record.name} ".encode()
            click.echo(name + (b"\n" + name).join(targets.tolist()))


@command.command()
@_reading
@click.option("--csv", required=True, metavar="FILE", help="The file to write.")
def export(sources: tuple[str, ...], stores: tuple[str, ...], run: str, csv: str) -> None:
    """Write one row for each run and target: .csv, .xlsx, or .tex for a paper."""
    _open(sources, stores, run).write_csv(csv)


@command.command()
@_reading
@output_option("FILE.h5")
def merge(sources: tuple[str, ...], stores: tuple[str, ...], run: str, output: str) -> None:
    """Join stores and shards into one HDF5 file that describes itself."""
    _open(sources, stores, run).write_hdf5(output)


@command.command()
@click.argument("sources", nargs=-1, required=True)
@click.option("--run", default="", metavar="NAME", help="Runs whose names begin so.")
@click.option("--store", metavar="DIR", help="Keep the new results here, and resume from here.")
@click.option("--csv", metavar="FILE", help="Write the new table.")
@jobs_option
def repeat(sources: tuple[str, ...], **options: Any) -> None:
    """Compute runs again, from nothing but their merged file or store."""
    from sparsechain.sweeps.repeating import repeat_runs

    say(result := repeat_runs(*sources, **options))
    if result.failures:
        raise ComputeError(f"{result.failures:,} of the targets failed: see their reasons above")


@command.command()
@_folder
def clean(store: str | None) -> None:
    """Free space without losing any sweep's results."""
    from sparsechain.store.cleaning import clean_store

    say(f"Freed {clean_store(store) / 1e6:,.1f} MB.")


@command.command()
@click.argument("run")
@_folder
def remove(run: str, store: str | None) -> None:
    """Delete one run and all its results."""
    from sparsechain.store.cleaning import remove_run

    say(f"Freed {remove_run(run, store) / 1e6:,.1f} MB.")
