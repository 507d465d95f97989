"""What holds for every command: its place in the help, --verbose, repeats, and how it fails."""

import atexit
import gc
import io
import logging
import pkgutil
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import click

from sparsechain.cli._interrupts import leaving_on_interrupt
from sparsechain.cli._options import SHARED, SharedOption
from sparsechain.cli._printing import VisibleFormatter, log, say
from sparsechain.runtime.errors import ComputeError, InputError

GROUPS = {
    "Systems and learners": "systems info languages generate compare triggers freeze learners",
    "One target": "solve explain curve parameters simulate matrix batch",
    "Many targets": "sweep design scale",
    "Change over time": "mature generations",
    "Clusters and stored results": "slurm compile store",
    "Pictures and files": "plot report export",
    "Any Markov chain, and the memo": "chain reproduce",
}

# Python would otherwise search all of numba's objects for garbage before it exits.
atexit.register(gc.freeze)


def _show_debug(context: click.Context, option: click.Parameter, verbose: bool) -> None:
    if verbose:
        log.setLevel(logging.DEBUG)


_VERBOSE = SharedOption(
    ["--verbose"], expose_value=False, callback=_show_debug, **SHARED["verbose"]
)


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        modules = pkgutil.iter_modules([str(Path(__file__).parent)])
        return [module.name for module in modules if module.name[0] != "_"]

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return _command(name) if name in self.list_commands(context) else None

    def resolve_command(
        self, context: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(context, args)
        if command is not None:
            _refuse_repeats(command, words, context)
        return name, command, words

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        known = self.list_commands(context)
        width = max(map(len, known))
        for heading, names in GROUPS.items():
            commands = {name: _command(name) for name in names.split() if name in known}
            rows = [(n.ljust(width), c.get_short_help_str(80)) for n, c in commands.items()]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        with leaving_on_interrupt():
            _set_up_printing()
            return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> None:
        try:
            with leaving_on_interrupt():
                super().invoke(context)
                # Here a closed pipe reaches click, which leaves quietly. At exit it would not.
                sys.stdout.flush()
        except BrokenPipeError:
            raise
        except (InputError, ComputeError, OSError) as error:
            say(f"Error: {error}", err=True)
            context.exit(2 if isinstance(error, InputError) else 1)
        except UnicodeEncodeError as error:
            text = error.object[max(0, error.start - 20) : error.end + 20]
            say(f"Error: {text!r} cannot be written as {error.encoding}: respell it", err=True)
            context.exit(2)
        except MemoryError:
            say("Error: out of memory: use fewer parameters or jobs, or a larger machine", err=True)
            context.exit(1)


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"{__package__}.{name}").command
    _add_verbose(command)
    return command


def _add_verbose(command: click.Command) -> None:
    if _VERBOSE not in command.params:
        command.params.append(_VERBOSE)
        for subcommand in getattr(command, "commands", {}).values():
            _add_verbose(subcommand)


def _refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """Click keeps only the last value of an option, unless it is declared `multiple`."""
    context = click.Context(command, parent, resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(list(words))
    for option, count in Counter(given).items():
        is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
        if count > 1 and not option.multiple and not is_switch:
            flags = " or ".join([max(option.opts, key=len), *option.secondary_opts])
            raise InputError(
                f"{flags} is given {count} times, and {command.name} takes only one: give it once"
            )
    if isinstance(command, click.Group) and rest and rest[0] in command.commands:
        _refuse_repeats(command.commands[rest[0]], rest[1:], context)


def _set_up_printing() -> None:
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(VisibleFormatter())
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@click.group(
    cls=_Commands,
    params=[_VERBOSE],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    epilog="`sparsechain COMMAND --help` gives a command's options and examples.",
)
@click.version_option(package_name="sparsechain")
def main() -> None:
    """Certified Markov-chain analysis of parameter-setting learners.

    SYSTEM, in most commands, is a built-in such as gw3 or xbar:12, a language table, a Python
    definition or a frozen system.
    """
