"""A whole table as a rectangle of cells, for the layouts in which no column has a fixed meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.tables.columns import Column, numbering, with_quotes
from sparsechain.tables.sheets import Row, Sheet, tidy
from sparsechain.tables.titles import NOTE, SENTENCE_TITLES, plain

# Without the space, `#` may mark the edge of a word.
_COMMENT = re.compile(r"#+ |#[01*]+$")


@dataclass(frozen=True)
class Cells:
    """Cell (i, j) holds `texts[codes[i, j]]`. Rows and columns keep their places in the file."""

    sheet: Sheet
    texts: list[str]
    codes: Array
    rows: Array
    columns: Array
    turned: bool = False  # whether these rows are the file's columns

    @classmethod
    def of(cls, sheet: Sheet, rows: Iterable[Row]) -> "Cells":
        """The cells, without comments, notes and empty rows."""
        raw, kept = numbering(), {}
        raw[""]
        for line, row in enumerate(rows, 1):
            first = tidy(row[0]) if row else ""
            if row and not (_COMMENT.match(first) or NOTE.match(first)):
                kept[line] = np.fromiter(map(raw.__getitem__, row), np.int32, len(row))
        for line, left, right in sheet.spans:
            if line in kept and kept[line][:left].any():
                kept[line][left : right + 1] = kept[line][left]
        numbers = numbering()
        tidied = np.array([numbers[tidy(text)] for text in raw], np.int32)
        codes = np.zeros((len(kept), max(map(len, kept.values()), default=0)), np.int32)
        for place, cells in enumerate(kept.values()):
            codes[place, : len(cells)] = tidied[cells]
        lines, places = np.array(list(kept), np.int64), np.arange(1, codes.shape[1] + 1)
        # A lone cell is a title or a heading, unless it announces the sentences.
        announces = np.array([plain(text) in SENTENCE_TITLES for text in numbers])[codes]
        full = (np.count_nonzero(codes, axis=1) > 1) | announces.any(axis=1)
        whole = cls(sheet, list(numbers), codes, lines, places)
        return whole.part(full, codes[full].any(axis=0))

    @classmethod
    def read(cls, sheet: Sheet) -> "Cells":
        return with_quotes(sheet, lambda quoted: cls.of(sheet, sheet.rows(quoted)))

    def part(self, rows: Array | slice, columns: Array | slice) -> "Cells":
        codes = self.codes[rows][:, columns]
        return replace(self, codes=codes, rows=self.rows[rows], columns=self.columns[columns])

    def transposed(self) -> "Cells":
        return Cells(self.sheet, self.texts, self.codes.T, self.columns, self.rows, not self.turned)

    def row(self, row: int) -> list[str]:
        return [self.texts[code] for code in self.codes[row].tolist()]

    def label(self, row: int) -> str:
        text: str = self.texts[self.codes[row, 0]]
        return text

    def filled(self, row: int) -> list[str]:
        """A row's cells after its label, without the empty ones."""
        return [self.texts[code] for code in self.codes[row, 1:].tolist() if code]

    def column(self, row: int) -> Column:
        """The cells after a row's label, as a column of a long table."""
        sheet = self.sheet if self.turned else replace(self.sheet, unit="column", offset=0)
        place, codes = int(self.rows[row]) - 1, self.codes[row, 1:]
        whole = Column(sheet, place, self.label(row), self.texts, codes, self.columns[1:])
        return whole.only(np.ones(len(codes), np.bool_))

    def error(self, row: int, column: int, problem: str) -> InputError:
        places = int(self.rows[row]), int(self.columns[column])
        line, place = places[::-1] if self.turned else places
        return self.sheet.error(line, f"in column {place}, {problem}")
