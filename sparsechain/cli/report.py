"""`sparsechain report`: one HTML page."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from sparsechain.cli._output import output_option, sweep_or_stored, typed_inputs
from sparsechain.runtime.errors import InputError

if TYPE_CHECKING:
    from sparsechain.grammars.system import System
    from sparsechain.store.runs import Runs


class _Remembering(click.Command):
    """Keeps the words that were typed, for the page to quote."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        context.meta["typed"] = shlex.join(["sparsechain", "report", *words])
        return super().parse_args(context, words)


def _report_stored(runs: "Runs", output: str) -> None:
    from sparsechain.output.reports import report

    report(runs, output)


@click.command("report", cls=_Remembering)
@sweep_or_stored(_report_stored)
@click.option("--target", metavar="GRAMMAR", help="Report on this target, instead of a sweep.")
@output_option("FILE.html")
def command(
    system: "System", target: str | None, output: str, jobs: int | None, **options: Any
) -> None:
    """Write one self-contained page on a target, or on a sweep.

    Results that the store has are reused.
    """
    from sparsechain.output.reports import report
    from sparsechain.runtime.saving import check_output
    from sparsechain.store.solving import Result
    from sparsechain.sweeps.running import sweep
    from sparsechain.sweeps.scope import questions_of

    check_output(output, typed_inputs(system))
    typed = click.get_current_context().meta["typed"]
    if target is None:
        report(sweep(system, jobs=jobs, **options), output, command=typed, jobs=jobs)
        return
    store, _ = options.pop("store"), options.pop("keep_states")
    scope = [options.pop(name) for name in ("targets", "sample", "seed")]
    question, *others = questions_of(system, options)
    if others or scope != [None] * 3:
        raise InputError(
            "--target reports on one target and one value of each option: for more, use --targets "
            "or --sample instead"
        )
    report(Result.of(question, target, store, jobs), output, command=typed)
