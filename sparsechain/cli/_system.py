"""The SYSTEM argument, and the check that no output would replace a file that is read."""

import functools
import inspect
import os
from collections.abc import Iterable
from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._options import QUESTION, SECTIONS, Callback, flag_of, options, refuse_given
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike, check_output

_OUTPUTS = ("output", "csv", "states", "plot")
_SETTLED_BY_A_RUN = (
    *("target", "targets", "sample", "store", "keep_states", "rebuild", "count_repeats"),
    *QUESTION,
    *SECTIONS["Sampling and simulation"],
)


def system_argument(function: Callback) -> Callback:
    """Give a command SYSTEM, --count-repeats, --rebuild and --jobs.

    The function gets the loaded `system`, and `jobs` if it has a parameter of that name.
    """

    @click.argument("system")
    @options("count_repeats", "rebuild", "jobs")
    @functools.wraps(function)
    def loading(
        system: str, jobs: int | None, rebuild: bool, count_repeats: bool, **others: Any
    ) -> None:
        from sparsechain.definitions.catalog import load

        # Compiling a system can take minutes, so the outputs are checked before it as well.
        has_outputs = check_outputs()
        loaded = load(system, rebuild=rebuild, jobs=jobs, count_repeats=count_repeats)
        if has_outputs:
            check_outputs(_files_read(loaded, others))
        if "jobs" in inspect.signature(function).parameters:
            others["jobs"] = jobs
        function(system=loaded, **others)

    return loading


def system_or_runs(function: Callback) -> Callback:
    """The same with --stored and --run, which make `system` the runs of a store."""
    loading = system_argument(function)

    @options("stored", "run")
    @functools.wraps(loading)
    def choosing(stored: bool, run: str, system: str, **others: Any) -> None:
        if not stored:
            refuse_given(["run"], "picks among stored runs: give --stored too")
            return loading(system=system, **others)
        refuse_given(_SETTLED_BY_A_RUN, "is settled by the stored run: drop it, or pick with --run")
        del others["rebuild"], others["count_repeats"]
        runs = sc.open_runs(system, run=run)
        check_outputs(runs.inputs)
        return function(system=runs, **others)

    return choosing


def check_outputs(inputs: Iterable[PathLike] = ()) -> bool:
    """Refuse an output of the running command that could not be written. Say if it has any."""
    given, inputs = click.get_current_context().params, list(inputs)
    places: dict[str, str] = {}
    for name in _OUTPUTS:
        if (path := given.get(name)) is None:
            continue
        place = check_output(path, inputs)
        first = places.setdefault(os.path.realpath(place), name)
        if first != name:
            raise InputError(f"{flag_of(first)} and {flag_of(name)} name one file: name two")
        if name == "plot":
            from sparsechain.output.plots.style import format_of

            format_of(path)
    return bool(places)


def _files_read(system: "sc.System", given: dict[str, Any]) -> list[PathLike]:
    from sparsechain.modelling.sources import input_files

    files: list[PathLike] = [*input_files(system, given)]
    if given.get("targets") is not None:
        from sparsechain.sweeps.scope import target_file

        files += filter(None, [target_file(system, given["targets"])])
    return files
