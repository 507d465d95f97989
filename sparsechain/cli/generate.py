"""`sparsechain generate`: one grammar's sentences, form by form."""

import click

import sparsechain as sc
from sparsechain.cli._help import Command
from sparsechain.cli._options import option, options
from sparsechain.cli._printing import say, say_json


@click.command("generate", cls=Command, examples=["gw3 --grammar SVO-V2"])
@click.argument("system")
@option("grammar", required=True)
@click.option(
    "--form", metavar="FORM", show_default="all", help="One form, as it prints or by its number."
)
@options("json")
def command(system: str, grammar: str, form: str | None, as_json: bool) -> None:
    """Run one grammar of a definition on its forms.

    Nothing is compiled or cached, so this is the quick way to debug a definition.
    """
    generated = sc.generate(system, grammar, form)
    if as_json:
        forms = [{"number": n, "form": str(each), "sentences": said} for n, each, said in generated]
        say_json({"forms": forms})
        return
    for number, each, sentences in generated:
        say(f"form {number}: {each}")
        for sentence in sentences or ["(no sentence)"]:
            say(f"    {sentence}")
