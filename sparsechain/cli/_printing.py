"""Printing that a user's text cannot turn into commands to the terminal."""

import io
import json
import logging
import sys
from collections.abc import Mapping
from typing import Any, TextIO, cast

import click

from sparsechain.formats.text import visible

log = logging.getLogger("sparsechain")


def say(message: object, err: bool = False) -> None:
    click.echo(visible(str(message)), err=err)


def say_json(figures: Mapping[str, Any]) -> None:
    """Strict JSON has no infinity or NaN, so such a figure is null."""
    say(json.dumps(json.loads(json.dumps(figures), parse_constant=lambda _: None)))


def show(result: Any, as_json: bool, csv: str | None = None) -> None:
    """Print a result as Python does, or its `to_json`, and write its table if `csv` is given."""
    if csv is not None:
        result.write_csv(csv)
    if as_json:
        say_json(result.to_json())
    else:
        say(result)


def show_descriptions(descriptions: Mapping[str, str], as_json: bool) -> None:
    if as_json:
        say_json(descriptions)
    else:
        width = max(map(len, descriptions))
        say("\n".join(f"{name:{width}}  {text}" for name, text in descriptions.items()))


class _Terminal(io.TextIOBase):
    def write(self, text: str) -> int:
        return sys.stdout.write(visible(text))


def data_stream() -> TextIO:
    """Standard output for what must read back: unchanged UTF-8, unless a terminal shows it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    return cast(TextIO, _Terminal()) if sys.stdout.isatty() else sys.stdout


class VisibleFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(super().format(record))
