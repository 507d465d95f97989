"""The layout of a command's help: its own options, the shared ones by section, then examples."""

from collections.abc import Sequence
from typing import Any

import click

from sparsechain.cli._options import SECTIONS, SHARED, SharedOption

_HEADINGS = {name: heading for heading, section in SECTIONS.items() for name in section}
_FIRST, *_, _LAST = SECTIONS


class Command(click.Command):
    """`examples` are the words that follow the command's name."""

    def __init__(self, *arguments: Any, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [p for p in self.get_params(ctx) if isinstance(p, click.Option) and not p.hidden]
        rows: dict[str, list[tuple[str, str]]] = {heading: [] for heading in SECTIONS}
        for option in sorted(shown, key=_place):
            rows[_heading(option)].append(_row(option, ctx))
        width = max(len(flags) for section in rows.values() for flags, _ in section)
        for heading, section in rows.items():
            if section:
                with formatter.section(heading):
                    aligned = [(flags.ljust(width), text) for flags, text in section]
                    formatter.write_dl(aligned, col_max=width)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # An example is never wrapped, so that it can be pasted.
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            words = ctx.command_path.removeprefix(ctx.find_root().command_path)
            for example in self.examples:
                formatter.write(f"  sparsechain{words} {example}".rstrip() + "\n")


def _shared_name(option: click.Option) -> str | None:
    return option.opts[0][2:].replace("-", "_") if isinstance(option, SharedOption) else None


def _heading(option: click.Option) -> str:
    if "--help" in option.opts:
        return _LAST
    name = _shared_name(option)
    return _FIRST if option.required or name is None else _HEADINGS[name]


def _place(option: click.Option) -> tuple[bool, int]:
    """Required options come first, then the command's own in their order, then the shared."""
    name = _shared_name(option)
    if "--help" in option.opts:
        return True, len(SHARED)
    if option.required:
        return False, int(name != "target")
    return True, -1 if name is None else list(SHARED).index(name)


def _row(option: click.Option, context: click.Context) -> tuple[str, str]:
    """Click's own row would add a number's range, and brackets round a default in words."""
    flags, _ = option.get_help_record(context) or ("", "")
    default = option.get_help_extra(context).get("default")
    if isinstance(option.show_default, str):
        default = option.show_default
    note = "  [required]" if option.required else f"  [default: {default}]" if default else ""
    return flags, f"{option.help}{note}"
