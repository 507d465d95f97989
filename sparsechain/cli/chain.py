"""`sparsechain chain`: any Markov chain, from a file."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import options
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import check_outputs
from sparsechain.runtime.errors import InputError


def _joined(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> str | None:
    """A repeated option adds to its list."""
    return ",".join(given) if given else None


def _numbers(text: str | None) -> list[Decimal]:
    with suppress(InvalidOperation):
        numbers = [] if text is None else [Decimal(word) for word in text.split(",")]
        if all(number.is_finite() for number in numbers):
            return numbers
    raise InputError(f"cannot read {text!r}: give numbers, as in 10,1e6 or 0.5,0.95")


@click.command(
    "chain",
    cls=Command,
    examples=["walk.csv --goal end", "chain.npz --index states.csv --gap --steps 10,1000"],
)
@click.argument("file")
@click.option(
    "--goal",
    metavar="STATE,...",
    multiple=True,
    callback=_joined,
    show_default="the set `goal`",
    help="Labels, numbers from 0, sets that FILE names, or a .npy file.",
)
@click.option(
    "--start",
    metavar="STATE,...",
    multiple=True,
    callback=_joined,
    show_default="the set `init`, or else any state",
    help="Where the chain begins, written as the goal is.",
)
@click.option("--index", metavar="FILE", help="The table of states that `export` wrote.")
@click.option("--normalize", is_flag=True, help="Divide each row by its sum.")
@click.option("--visits", is_flag=True, help="Add where the chain ends and where it spends time.")
@click.option("--gap", is_flag=True, help="Add the eigenvalue and its gap.")
@click.option("--curve", is_flag=True, help="Add the chance of having reached the goal by step.")
@click.option("--steps", metavar="M,...", help="Give that curve after so many steps.")
@click.option(
    "--confidence",
    metavar="C,...",
    show_default="0.95,0.99",
    help="Count the steps needed to reach the goal with these chances.",
)
@options("json", "csv", "states", "jobs")
def command(
    file: str,
    visits: bool,
    gap: bool,
    curve: bool,
    steps: str | None,
    confidence: str | None,
    as_json: bool,
    states: str | None,
    csv: str | None,
    jobs: int | None,
    **reading: Any,
) -> None:
    """Say how surely and how fast any Markov chain reaches a goal.

    FILE is .npz, .npy, .mtx, .tra, or a table of the matrix or of its transitions. --csv writes
    the curve's rows.
    """
    from sparsechain.runtime import machine
    from sparsechain.runtime.workspace import using_cores
    from sparsechain.solvers.chain_curves import CONFIDENCES

    counts, levels = _numbers(steps), [float(level) for level in _numbers(confidence)]
    result, found = sc.read_chain(file, **reading), None
    check_outputs(result.inputs)
    with using_cores(machine.cores(jobs)):
        if states is not None:
            result.write_states(states, visits=visits)
        if curve or steps or confidence or csv:
            found = result.curve(counts or None, confidence=levels or CONFIDENCES)
            if csv is not None:
                found.write_csv(csv)
        if as_json:
            extra = {"curve": found.to_json()} if found else {}
            say_json(result.to_json(visits=visits, gap=gap) | extra)
        else:
            say(result.describe(visits=visits, gap=gap) + f"\n\n{found}" * bool(found))
