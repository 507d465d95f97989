"""What the commands that draw, report and export have in common."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from sparsechain.cli._question import flag_of
from sparsechain.cli._store import store_option
from sparsechain.cli._sweep import sweep_options
from sparsechain.runtime.errors import InputError

if TYPE_CHECKING:
    from sparsechain.grammars.system import System


def output_option(metavar: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--output", "-o", required=True, metavar=metavar, help="The file to write.")


def typed_inputs(system: "System") -> tuple[str, ...]:
    """The files that the running command reads, for one that has not made its questions yet."""
    from sparsechain.modelling.sources import input_files

    return input_files(system, click.get_current_context().params)


def sweep_or_stored(
    on_stored: Callable[..., None],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a sweep's options, and --stored, with which `on_stored` gets the runs."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = {option.name for option in getattr(function, "__click_params__", [])}
        sweeping = sweep_options(store_option(function))

        @click.option("--stored", is_flag=True, help="SYSTEM is a store or a merged file.")
        @click.option("--run", default="", metavar="NAME", help="With --stored, only this run.")
        @functools.wraps(sweeping)
        def choosing(stored: bool, run: str, **given: Any) -> None:
            from sparsechain.store.runs import open_runs

            if not stored:
                if run:
                    raise InputError("--run picks among stored runs: give --stored too")
                return sweeping(**given)
            source_of = click.get_current_context().get_parameter_source
            for name in given.keys() - (own - {"target"}) - {"system"}:
                if source_of(name) is not ParameterSource.DEFAULT:
                    flag = flag_of(name)
                    raise InputError(f"--stored runs no sweep: drop {flag}, or pick with --run")
            kept = {name: given[name] for name in given.keys() & own - {"target"}}
            return on_stored(open_runs(given["system"], run=run), **kept)

        return choosing

    return decorate
