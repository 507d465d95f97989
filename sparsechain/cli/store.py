"""`sparsechain store`: the sweeps that are on disk."""

import functools
from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import Callback, option, options, refuse_given
from sparsechain.cli._printing import data_stream, say, say_json
from sparsechain.cli.sweep import show_sweep
from sparsechain.runtime.errors import InputError


@click.group("store")
def command() -> None:
    """List, check, merge, export, repeat and remove stored sweeps.

    SOURCES are stores or merged files. With none, the default store is read.
    """


def _sources(function: Callback) -> Callback:
    """Give a command SOURCES, --store and --run. The function gets the `runs` that they hold."""

    @click.argument("sources", nargs=-1)
    @option("store", multiple=True)
    @options("run")
    @functools.wraps(function)
    def opening(sources: tuple[str, ...], store: tuple[str, ...], run: str, **others: Any) -> None:
        runs = sc.open_runs(*sources, *store, run=run)
        if not runs.records and click.get_current_context().command is not list_runs:
            where = ", ".join((*sources, *store)) or "the default store"
            raise InputError(f"there is no sweep in {where}: name the store that a sweep was given")
        function(runs, **others)

    return opening


@command.command("list", cls=Command, examples=["", "results"])
@_sources
@options("json")
def list_runs(runs: "sc.Runs", as_json: bool) -> None:
    """Give one line for each run."""
    from sparsechain.formats.figures import table
    from sparsechain.store.overview import titles

    head = "run", "done", "missing", "question"
    named = zip(runs.records, titles([r.plan for r in runs.records]), strict=True)
    rows = [(r.name, len(r.rows.settled), len(r.missing), text) for r, text in named]
    if as_json:
        say_json({"runs": [dict(zip(head, row, strict=True)) for row in rows]})
    else:
        say(table([[run, f"{done:,}", f"{left:,}", text] for run, done, left, text in rows], head))


@command.command(cls=Command, examples=["results", "results --missing"])
@_sources
@click.option("--missing", is_flag=True, help="Print only the run and digits of missing targets.")
@options("json")
def status(runs: "sc.Runs", missing: bool, as_json: bool) -> None:
    """Show each run's progress and what it has found."""
    if as_json:
        refuse_given(["missing"], "and --json are two formats: choose one")
        runs.write_json(data_stream())
        return
    for record in runs.records:
        if not missing:
            say(f"Run {record.name} of {record}")
        elif len(targets := record.plan.space.texts(record.missing)):
            name = f"{record.name} ".encode()
            click.echo(name + (b"\n" + name).join(targets.tolist()))


@command.command(cls=Command, examples=["results --csv table.xlsx"])
@_sources
@option("csv", required=True)
def export(runs: "sc.Runs", csv: str) -> None:
    """Write one row for each run and target."""
    runs.write_csv(csv)


@command.command(cls=Command, examples=["first second -o merged.h5"])
@_sources
@option("output", required=True, metavar="FILE.h5")
def merge(runs: "sc.Runs", output: str) -> None:
    """Join stores and shards into one HDF5 file."""
    runs.write_hdf5(output)


@command.command(cls=Command, examples=["merged.h5 --store again"])
@click.argument("sources", nargs=-1, required=True)
@options("run", "store", "json", "csv", "jobs")
def repeat(sources: tuple[str, ...], as_json: bool, **asked: Any) -> None:
    """Compute runs again, from their merged file or store alone.

    --store keeps the new results, so that the work can be resumed.
    """
    show_sweep(sc.repeat_runs(*sources, **asked), as_json, "their reasons are above")


@command.command(cls=Command, examples=["--store results"])
@options("store")
def clean(store: str | None) -> None:
    """Free space without losing any sweep's results."""
    say(f"Freed {sc.clean_store(store) / 1e6:,.1f} MB.")


@command.command(cls=Command, examples=["3f2a --store results"])
@click.argument("run")
@options("store")
def remove(run: str, store: str | None) -> None:
    """Delete one run and all its results."""
    say(f"Freed {sc.remove_run(run, store) / 1e6:,.1f} MB.")
