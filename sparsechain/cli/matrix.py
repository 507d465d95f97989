"""`sparsechain matrix`: a small chain, its limit and its spectrum."""

from typing import Any

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options, question_options, warn_if_given
from sparsechain.cli._printing import say, say_json
from sparsechain.cli._system import system_argument
from sparsechain.runtime.errors import InputError


@click.command("matrix", cls=Command, examples=["gw3 --target SVO-V2 --exact"])
@system_argument
@option("target", required=True)
@click.option("--latex", is_flag=True, help="Print LaTeX tables.")
@options("exact", "json")
@question_options("goal", "start", "confidence", "noise", "mixture", "corpus")
def command(system: "sc.System", exact: bool, latex: bool, as_json: bool, **asked: Any) -> None:
    """Print a small chain's transition matrix, limit and spectrum.

    Rows are where the learner is, and columns where it goes.
    """
    from sparsechain.studies.exact import display

    if latex and as_json:
        raise InputError("--latex and --json are two formats: choose one")
    warn_if_given("in a matrix", "confidence")
    chain = sc.exact_chain(system, **asked)
    if as_json:
        say_json(display.matrices_json(chain, exact))
    else:
        say((display.matrices_latex if latex else display.matrices_text)(chain, exact))
