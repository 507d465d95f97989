"""Several runs as a user has them: opened from stores and merged files, and written out."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import orjson

from sparsechain.formats.categories import data_frame, python_rows
from sparsechain.formats.csv_writer import BLOCK_ROWS, check_table, is_latex, save_table
from sparsechain.formats.figures import counted
from sparsechain.formats.notebook import MOST_ROWS, block, value_html
from sparsechain.formats.text import encodable
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike, check_output, output
from sparsechain.store.columns import columns_of
from sparsechain.store.folder import Store
from sparsechain.store.merged import read_merged, write_merged
from sparsechain.store.overview import overview_json, title, titles
from sparsechain.store.paper import paper_table
from sparsechain.store.records import Record, stored_records

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Runs:
    """The results of one or more sweeps, as `open_runs` returns them. `str` sums them up.

    A **run** is the answers to one question: one system, learner, goal and input.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each run and target: its figures, the question, and the target's names.
    failures : int
        The number of targets that could not be computed. Their rows give the `reason`.
    records : list of Record
        One for each run.
    inputs : tuple of paths
        The files that the runs came from, which no output may replace.

    Examples
    --------
    >>> _ = sc.sweep("gw3", store="results", jobs=1)
    >>> runs = sc.open_runs("results")
    >>> runs.table.name[~runs.table.learnable].tolist()
    ['SOV-V2', 'SVO-V2', 'OVS-V2']
    """

    records: list[Record]
    inputs: tuple[PathLike, ...] = ()

    def _repr_html_(self) -> str:
        table = self.table.to_html(max_rows=MOST_ROWS, show_dimensions=True, index=False, na_rep="")
        return block(f"<pre>{value_html(str(self))}</pre>{table}")

    @cached_property
    def table(self) -> "pandas.DataFrame":
        """One row for each run and target: its figures, the question, and the target's names."""
        return data_frame(columns_of(self.records))

    @property
    def failures(self) -> int:
        """The targets that could not be computed."""
        return sum(len(record.rows.failed) for record in self.records)

    def write_csv(self, path: PathLike) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path : path
            A name that ends with .xlsx gives `table` as a workbook, and .tex gives `to_latex`.
            Any other gives `table` as CSV.
        """
        if is_latex(path):
            check_table(path, sum(len(record.rows) for record in self.records), self.inputs)
            with output(path) as stream:
                stream.write(self.to_latex().encode())
        else:
            save_table(path, columns_of(self.records), self.inputs)
        self._describe_file(path)

    def to_latex(self) -> str:
        """A table for a paper: the targets by name, with each run's main figures, rounded."""
        return paper_table([(record.plan, record.rows) for record in self.records])

    def to_json(self) -> dict[str, Any]:
        """A dict of `runs`, each run's summary, and `rows`, the table, with None if undefined."""
        return dict(orjson.loads(b"".join(self._json_parts())))

    def write_json(self, stream: TextIO) -> None:
        """Write `to_json` as JSON, without holding all its rows at once.

        Parameters
        ----------
        stream : text file
            Where to write.
        """
        for part in self._json_parts():
            stream.write(part.decode())

    def _json_parts(self) -> Iterator[bytes]:
        def text(value: Any) -> bytes:
            try:
                return orjson.dumps(value)
            except orjson.JSONEncodeError:
                return orjson.dumps(_encodable(value))

        runs = [{"run": r.name, **overview_json(r.plan, r.rows)} for r in self.records]
        yield b'{"runs":' + text(runs) + b',"rows":['
        columns = columns_of(self.records)
        for first in range(0, len(columns["target"]), BLOCK_ROWS):
            rows = python_rows(columns, first, BLOCK_ROWS)
            block = text([dict(zip(columns, row, strict=True)) for row in rows])
            yield b"," * bool(first) + block[1:-1]
        yield b"]}\n"

    def write_hdf5(self, path: PathLike) -> None:
        """Write a merged file, which `open_runs`, `repeat_runs` and `load` read.

        Parameters
        ----------
        path : path
            The file. It holds each run's question, system, rows and kept starts.
        """
        check_output(path, self.inputs)
        write_merged(path, self.records)
        self._describe_file(path)

    def _describe_file(self, path: PathLike) -> None:
        """Warn if the file is not one whole sweep: if it has several runs, or lacks targets."""
        if len(self.records) > 1:
            named = zip(self.records, titles([r.plan for r in self.records]), strict=True)
            listed = "".join(f"\n  {record.name}  {text}" for record, text in named)
            log.warning("%s has %d runs; --run NAME picks one:%s", path, len(self.records), listed)
        for record in self.records:
            if missing := len(record.missing):
                planned = counted(len(record.plan.targets), "target")
                remedy = (
                    "Run its sweep or the other shards, or name their stores too"
                    if record.plan.is_resumable
                    else "Only the version of sparsechain that began it can finish it, as this one "
                    "would start a new run"
                )
                log.warning(
                    "%s is incomplete: run %s is missing %s of its %s. %s; "
                    "`store status --missing` lists the targets.",
                    *(path, record.name, f"{missing:,}", planned, remedy),
                )

    def __repr__(self) -> str:
        runs = "; ".join(f"{title(r.plan)} ({len(r.rows):,} rows)" for r in self.records)
        return f"<{type(self).__name__} of {runs or 'nothing'}>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.records))


def open_runs(*sources: PathLike | None, run: str = "") -> Runs:
    """Read the sweeps in stores and merged files, without their systems.

    Parameters
    ----------
    *sources : path
        Stores, or files from `Runs.write_hdf5`. With none, the default store is read. A run that
        several sources hold is joined.
    run : str, optional
        Read only the runs whose names begin so.

    Returns
    -------
    Runs

    Examples
    --------
    >>> _ = sc.sweep("gw3", store="results", jobs=1)
    >>> sc.open_runs("results")
    <Runs of gw3: learner tla, goal language, input uniform (8 rows)>
    """
    found: dict[str, list[Record]] = {}
    inputs: list[PathLike] = []
    for source in sources or (None,):
        if source is not None and (path := Path(source).expanduser()).is_file():
            inputs.append(path)
            records: Iterable[Record] = read_merged(path)
        else:
            store = Store.existing(source)
            inputs += store.root.glob("runs/*/*.h5")
            records = stored_records(store, run)
        for record in records:
            if record.name.startswith(run):
                found.setdefault(record.name, []).append(record)
    if run and not found:
        raise InputError(f"no run's name begins with {run}: see `sparsechain store list`")
    return Runs([Record.join(records) for records in found.values()], tuple(inputs))


def _encodable(value: Any) -> Any:
    """JSON data without lone surrogates, which a file's name may have and orjson refuses."""
    if isinstance(value, dict):
        return {encodable(name): _encodable(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_encodable(each) for each in value]
    return encodable(value) if isinstance(value, str) else value
