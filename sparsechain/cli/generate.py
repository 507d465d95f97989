import click

from sparsechain.cli._printing import say


@click.command()
@click.argument("system")
@click.option("--grammar", required=True, help="Digits, a name, id:NUMBER or name=value/...")
@click.option("--form", help="One form, as it prints or by its number. Default: all.")
def command(system: str, grammar: str, form: str | None) -> None:
    """Run one grammar of a definition on its forms.

    Nothing is compiled or cached, so this is the quick way to debug a definition.
    """
    from sparsechain.definitions.showing import generate

    for number, each, sentences in generate(system, grammar, form):
        say(f"form {number}: {each}")
        for sentence in sentences or ["(no sentence)"]:
            say(f"    {sentence}")
