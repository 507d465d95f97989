"""Figures and tables as people read them."""

import math
import textwrap
from decimal import ROUND_CEILING, Context


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(chance: float) -> str:
    """Four digits, but never 100% for a chance that is clearly below 1."""
    text = f"{100 * chance:.4g}%"
    return "over 99.99%" if text == "100%" and chance < 1 - 1e-7 else text


def duration(sentences: float) -> str:
    if math.isnan(sentences):
        return "undefined"
    return f"{sentences:,.1f}" if sentences < 1e9 else f"{sentences:.3e}"


def sentence_count(sentences: float | None) -> str:
    if sentences is None or sentences == math.inf:
        return "never"
    return f"{sentences:,.0f}" if sentences < 1e12 else f"{sentences:.5e}"


def bound(error: float) -> str:
    """Two digits, rounded up so that they are still a bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(str(error))):.1e}"


def accuracy(error: float, proved: bool) -> str:
    return f"{'Proved' if proved else 'Estimated'} error of any chance: at most {bound(error)}."


def table(rows: list[list[str]], headers: tuple[str, ...] = ()) -> str:
    """An indented table whose cells stay text, so that digits keep their leading zeros."""
    from tabulate import tabulate

    return textwrap.indent(tabulate(rows, headers, "plain", disable_numparse=True), "  ")
