import click

from sparsechain.cli import main


def leaves(command=main, words=()):
    """Each command that has no subcommands, after the words that name it."""
    if not isinstance(command, click.Group):
        yield words, command
        return
    for name in command.list_commands(None):
        yield from leaves(command.get_command(None, name), (*words, name))
