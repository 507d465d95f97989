"""Columns of numbers as CSV, with the shortest digits that read back exactly.

The `csv` module quotes each distinct text once, and orjson writes a block of numbers in one call.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson

from sparsechain.formats.categories import Categories, Columns
from sparsechain.formats.text import encodable
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike, check_output, output

BLOCK_ROWS = 4096
SHEET_ROWS = 2**20 - 1  # below the heading
SHEET_COLUMNS = 2**14
LATEX_ROWS = 10_000
# Neighbouring columns of categories are written as one, while they have this few combinations.
JOINT_CATEGORIES = 4096
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
# A sign alone or before a whole number, as a parameter's value may be, is no formula.
_HARMLESS = re.compile(r"[+-][0-9]*")


def check_table(
    path: PathLike, rows: int, inputs: Iterable[PathLike] = (), columns: int = 1
) -> None:
    """Call this before computing: it refuses a file that `save_table` would refuse."""
    check_output(path, inputs)
    if is_latex(path) and rows > LATEX_ROWS:
        raise InputError(
            f"{path} would have {rows:,} rows, and a LaTeX table may have {LATEX_ROWS:,}: "
            "name a .csv file"
        )
    for count, most, what in ((rows, SHEET_ROWS, "rows"), (columns, SHEET_COLUMNS, "columns")):
        if _is_workbook(path) and count > most:
            raise InputError(
                f"{path} would have {count:,} {what}, and a sheet holds {most:,}: name a .csv file"
            )


def save_table(path: PathLike, columns: Columns, inputs: Iterable[PathLike] = ()) -> None:
    """Write CSV, or by the name's ending an Excel workbook (.xlsx) or a LaTeX table (.tex)."""
    check_table(path, len(next(iter(columns.values()))), inputs, len(columns))
    with output(path) as stream:
        if _is_workbook(path):
            from sparsechain.formats.xlsx_writer import write_xlsx

            write_xlsx(stream, columns)
        elif is_latex(path):
            from sparsechain.formats.latex import columns_latex

            stream.write(columns_latex(columns).encode())
        else:
            write_csv(stream, columns)


def _is_workbook(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def is_latex(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".tex"


def write_csv(stream: BinaryIO, columns: Columns) -> None:
    """NaN and masked cells are empty. Byte strings go out as they are, and objects as text."""
    stream.write(b",".join(map(_quoted, columns)) + b"\n")
    writers = _writers(columns)
    for first in range(0, len(next(iter(columns.values()))), BLOCK_ROWS):
        cells = [write(slice(first, first + BLOCK_ROWS)) for write in writers]
        stream.write(b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n")


def _writers(columns: Columns) -> list[Callable[[slice], list[bytes]]]:
    """Each gives some rows' cells, of one column or of neighbouring columns of categories."""
    groups: list[Array | list[Categories]] = []
    for column in columns.values():
        if not isinstance(column, Categories):
            groups.append(column)
        elif (
            groups
            and isinstance(last := groups[-1], list)
            and prod(len(each.texts) + 1 for each in (*last, column)) <= JOINT_CATEGORIES
        ):
            last.append(column)
        else:
            groups.append([column])
    return [_joint(g) if isinstance(g, list) else partial(_cells, g) for g in groups]


def _joint(columns: list[Categories]) -> Callable[[slice], list[bytes]]:
    choices = [[*map(_quoted, column.texts), b""] for column in columns]
    cells = np.array([*map(b",".join, product(*choices))], object)

    def write(rows: slice) -> list[bytes]:
        places = tuple(column.places[rows] for column in columns)
        return list(cells[np.ravel_multi_index(places, [*map(len, choices)], "wrap")].tolist())

    return write


def _quoted(text: object) -> bytes:
    # After an apostrophe, a spreadsheet does not take text for a formula.
    is_signed = isinstance(text, str) and text.startswith(FORMULA_SIGNS)
    guard = "'" * (is_signed and not _HARMLESS.fullmatch(str(text)))
    # Alone in its row, an empty cell would be quoted.
    csv.writer(row := io.StringIO()).writerow([f"{guard}{text}", ""])
    return encodable(row.getvalue().removesuffix(",\r\n")).encode()


def _cells(whole: Array, rows: slice) -> list[bytes]:
    column = whole[rows]
    values = np.ascontiguousarray(np.ma.getdata(column))
    cells: list[bytes]
    if values.dtype.kind == "S":
        cells = values.tolist()
    elif values.dtype.kind == "O":
        texts = values.tolist()
        cells = list(map({text: _quoted(text) for text in set(texts)}.__getitem__, texts))
    else:
        numbers = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
        cells = numbers[1:-1].replace(b"null", b"").split(b",")
        for row in np.flatnonzero(np.isinf(values)):
            cells[row] = str(values[row]).encode()
    for row in np.flatnonzero(np.ma.getmask(column)):
        cells[row] = b""
    return cells
