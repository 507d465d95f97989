"""The HTML tables from which a result builds its `_repr_html_`, for Jupyter."""

import html
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sparsechain.formats.text import visible

MOST_ROWS = 60


def cell_text(value: Any) -> str:
    """Six digits, which never round a number to 1."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        text = f"{value:,.6g}"
        return repr(float(value)) if text == "1" and value < 1 - 1e-15 else text
    return f"{value:,}" if isinstance(value, int) else str(value)


def fields_html(result: Any) -> str:
    """For a dataclass of numbers, text and other such dataclasses."""
    return block(value_html(asdict(result)))


def json_html(result: Any) -> str:
    """For a result whose `to_json` is what there is to show."""
    return block(value_html(result.to_json()))


def block(content: str) -> str:
    """All that a result shows. The classes keep MathJax from typesetting a user's dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{visible(content)}</div>'


def value_html(value: Any) -> str:
    """A mapping or a list of mappings is a table, and anything else is escaped text."""
    if isinstance(value, Mapping):
        return table_html([], list(value.items()), most=len(value))
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], Mapping):
            return table_html(list(value[0]), [each.values() for each in value])
        return ", ".join(map(value_html, value))
    return html.escape(cell_text(value))


def table_html(head: list[str], rows: list[Any], most: int = MOST_ROWS, count: int = 0) -> str:
    """`count` is the number of rows in all, if only the first are given."""

    def line(tag: str, cells: Iterable[Any]) -> str:
        return f"<tr>{''.join(f'<{tag}>{value_html(cell)}</{tag}>' for cell in cells)}</tr>"

    hidden = max(count, len(rows)) - most
    more = [[f"and {hidden:,} more"]] * (hidden > 0)
    body = "".join(line("td", row) for row in [*rows[:most], *more])
    return f"<table>{line('th', head) if head else ''}{body}</table>"
