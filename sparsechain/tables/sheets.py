"""A table as rows of text cells: delimited text, gzipped or not, a workbook or a DataFrame."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError

from sparsechain.formats.frames import Frame
from sparsechain.runtime.errors import InputError

HEAD_ROWS = 200
DELIMITERS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
Row = list[str]
TableLike = str | os.PathLike[str] | Frame
# What a spreadsheet shows for a formula that failed, and writes into CSV, in a few languages.
_ERROR = re.compile(
    r"#[¡¿]?(REF|VALUE|DIV/0|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|BUSY|CONNECT|UNKNOWN|ERROR"
    r"|BEZUG|WERT|ZAHL|VALEUR|NOM|NOMBRE|VALOR|RIF|VALORE|NOME|VERW|WAARDE|NAAM)[!?]"
    r"|#N/A|#N/D|#NV|#GETTING_DATA|Err:5\d\d"
)


@dataclass(frozen=True)
class Sheet:
    """One way to see a file as rows: split at one delimiter, or one sheet of cells.

    `rows(quoted)` gives a row for every line, so that a row's place is its line number.
    """

    name: str
    delimiter: str | None
    head: list[Row]
    rows: Callable[[bool], Iterator[Row]]
    values: Sequence[Sequence[object]] = ()  # of a workbook or a DataFrame: the cells as stored
    spans: Sequence[tuple[int, int, int]] = ()  # cells merged sideways: line, first and last place
    unit: str = "line"
    offset: int = 0  # from a line to the number that the user sees

    def place(self, line: int) -> str:
        return f"{self.unit} {line + self.offset}" if line + self.offset >= 0 else "header"

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(line)}: {problem}")


class QuoteError(InputError):
    """A quotation mark does not enclose a cell."""


def tidy(cell: str) -> str:
    # Files that were joined end to end keep their byte-order marks, and text from a web page its
    # no-break spaces.
    return cell.replace("\ufeff", "").replace("\xa0", " ").strip()


def is_error(cell: str) -> bool:
    return bool(_ERROR.fullmatch(cell))


def open_sheets(source: TableLike) -> list[Sheet]:
    if isinstance(source, Frame):
        return [_frame_sheet(source)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is no table: give a file or a DataFrame")
    path = Path(source).expanduser()
    if path.suffix.lower() in WORKBOOKS:
        with reading(path), CalamineWorkbook.from_path(path) as book:
            return [_workbook_sheet(path, book, name) for name in book.sheet_names]
    lines = partial(lines_of, utf8_of(path))
    head = [line.removesuffix("\n") for line in islice(lines(), HEAD_ROWS)]
    sheets = []
    for delimiter in DELIMITERS:
        rows = [_head_row(line, delimiter) for line in head]
        sheets.append(Sheet(str(path), delimiter, rows, partial(_rows, path, lines, delimiter)))
    return sheets


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, CalamineError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read ({reason}): check its name, or save it again"
        ) from error


def utf8_of(path: Path) -> bytes:
    """The content of a text file or a pipe. A string could take four bytes for each character."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rb") as stream:
        if not stream.peek(1):
            raise InputError(f"{path} is empty: save or export it again")
        decoded = UnicodeDammit(stream.read(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{path} is not a text table: save it as CSV in UTF-8, or as .xlsx")
    del decoded  # which holds the original bytes
    return text.encode()


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _head_row(line: str, delimiter: str) -> Row:
    cells = line.split(delimiter)
    with suppress(csv.Error):
        cells = next(_reader([line], delimiter))
    return [tidy(cell) for cell in cells]


def _rows(
    path: Path, lines: Callable[[], Iterator[str]], delimiter: str, quoted: bool
) -> Iterator[Row]:
    if not quoted:
        yield from (line.removesuffix("\n").split(delimiter) for line in lines())
        return
    reader = _reader(lines(), delimiter)
    done = 0
    try:
        for row in reader:
            yield row
            done += 1
            while done < reader.line_num:
                yield []
                done += 1
    except csv.Error as error:
        raise QuoteError(
            f"{path}, line {done + 1}: a quoted cell does not end at its closing quote ({error}): "
            "put quotes around the whole cell and double those inside it"
        ) from error


def _workbook_sheet(path: Path, book: CalamineWorkbook, name: str) -> Sheet:
    merges = path.suffix.lower() != ".ods"
    cells = book.get_sheet_by_name(name, load_merged_cells=merges)
    values: list[Any] = cells.to_python(skip_empty_area=False, preserve_errors=True)
    spans = []
    # A grammar merged down beside its sentences belongs to each of them.
    for (top, left), (bottom, right) in cells.merged_cell_ranges if merges else ():
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]
        spans += [(top + 1, left, right)] * (right > left)
    return replace(_stored_sheet(f"{path} (sheet {name})", values), spans=spans)


def _frame_sheet(frame: Any) -> Sheet:
    """The cells as `to_csv` would write them, but for an index that only numbers the rows."""
    name = f"the {type(frame).__name__}"
    if frame.ndim == 1:
        frame = frame.rename("count" if frame.name == "count" else "value").to_frame()
        if frame.index.nlevels == 1:
            frame = frame.rename_axis("sentence")
    index, columns = frame.index, frame.columns
    labelled = any(index.names) or index.nlevels > 1 or index.dtype.kind not in "iu"
    levels = index.nlevels * labelled
    header = [[*index.names[:levels], *columns]]
    if columns.nlevels > 1:
        # Each level is a parameter, and the sentences follow.
        margin = [""] * (levels - 1)
        header = [
            [*margin, title or f"p{level + 1}", *columns.get_level_values(level)]
            for level, title in enumerate(columns.names)
        ] + [[*margin, "sentence"] + [""] * len(columns)]
    elif columns.dtype.kind in "iu" and not labelled and list(columns) == [*range(len(columns))]:
        header = []
    cells = frame.reset_index(drop=not labelled, allow_duplicates=True).astype(object)
    values = header + cells.where(cells.notna(), None).to_numpy().tolist()
    return replace(_stored_sheet(name, values), unit="position", offset=-1 - len(header))


def _stored_sheet(name: str, values: Sequence[Sequence[object]]) -> Sheet:
    rows = [list(map(_cell_text, row)) for row in values]
    head = [[tidy(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    return Sheet(name, None, head, lambda _: iter(rows), values, unit="row")


def _cell_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value if is_error(cell.value) else "#ERROR!"
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
