"""`sparsechain report`: one HTML page."""

import shlex
from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import SCOPE, option, options, sweep_options
from sparsechain.cli._system import system_or_runs
from sparsechain.runtime.errors import InputError


class _Remembering(Command):
    """Keeps the words that were typed, for the page to quote."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        context.meta["typed"] = shlex.join(["sparsechain", "report", *words])
        return super().parse_args(context, words)


@click.command(
    "report",
    cls=_Remembering,
    examples=["gw3 --target SVO-V2 -o page.html", "gw3 --keep-states -o sweep.html"],
)
@system_or_runs
@option("output", required=True, metavar="FILE.html")
@options("target", "store")
@sweep_options
def command(
    system: "sc.System | sc.Runs", target: str | None, output: str, jobs: int | None, **asked: Any
) -> None:
    """Write one self-contained page on a target, or on a sweep.

    Results that the store has are reused.
    """
    from sparsechain.sweeps.scope import questions_of

    typed = click.get_current_context().meta["typed"]
    if not isinstance(system, sc.System):
        sc.report(system, output, jobs=jobs)
    elif target is None:
        sc.report(sc.sweep(system, jobs=jobs, **asked), output, command=typed, jobs=jobs)
    else:
        store, _ = asked.pop("store"), asked.pop("keep_states")
        scope = [asked.pop(name) for name in SCOPE]
        question, *others = questions_of(system, asked)
        if others or any(value is not None for value in scope):
            raise InputError(
                "--target reports on one target and one value of each option: for more, use "
                "--targets or --sample instead"
            )
        sc.report(sc.Result.of(question, target, store, jobs), output, command=typed)
