"""Columns as an Excel sheet, in which text stays text and bit strings keep their zeros."""

import math
from typing import Any, BinaryIO

from xlsxwriter import Workbook

from sparsechain.formats.categories import Columns, python_rows
from sparsechain.formats.text import encodable
from sparsechain.runtime.errors import InputError

BLOCK_ROWS = 4096
CELL_CHARACTERS = 2**15 - 1


def write_xlsx(stream: BinaryIO, columns: Columns) -> None:
    """NaN and masked cells are empty. A sheet has no infinity, so that is the text `inf`."""
    with Workbook(stream, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 1)
        # With the text format, a cell stays text when someone edits it.
        text = book.add_format({"num_format": "@"})

        def write(row: int, place: int, value: Any) -> None:
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif isinstance(value, int | float) and math.isfinite(value):
                sheet.write_number(row, place, value)
            elif value is not None and value == value and value != "":
                cell = encodable(str(value))
                # XlsxWriter takes <r>...</r> for markup of its own.
                cell += " " * cell.endswith("</r>")
                # Excel counts characters in UTF-16.
                if (length := len(cell.encode("utf-16-le")) // 2) > CELL_CHARACTERS:
                    raise InputError(
                        f"the text {cell[:20]!r}... has {length:,} characters, and a workbook's "
                        f"cell holds {CELL_CHARACTERS:,}: name a .csv file"
                    )
                sheet.write_string(row, place, cell, text)

        for place, (name, column) in enumerate(columns.items()):
            sheet.set_column(place, place, max(12, len(name), column[:0].itemsize) + 2)
            write(0, place, name)
        for first in range(0, len(next(iter(columns.values()))), BLOCK_ROWS):
            for row, values in enumerate(python_rows(columns, first, BLOCK_ROWS), first + 1):
                for place, value in enumerate(values):
                    write(row, place, value)
