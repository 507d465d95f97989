"""Saving a sweep's rows as it goes, in a number of files that stays small."""

from dataclasses import dataclass, field
from pathlib import Path

from sparsechain.store.rows import Rows
from sparsechain.store.run import Run

MOST_FILES = 16


@dataclass
class Checkpoints:
    """`writer` names the shard, so that a rerun finds the files that a killed run left."""

    run: Run
    writer: str
    written: dict[Path, Rows] = field(default_factory=dict)

    def add(self, rows: Rows) -> None:
        if not len(rows):
            return
        if len(self.written) < MOST_FILES:
            self.written[self.run.add(rows, self.writer)] = rows
            return
        # A batch that outweighs all smaller ones is left alone, so a row is rewritten few times.
        small: dict[Path, Rows] = {}
        total = len(rows)
        for path in sorted(self.written, key=lambda path: len(self.written[path])):
            if len(small) < 2 or len(self.written[path]) <= total:
                small[path] = self.written.pop(path)
                total += len(small[path])
        self.written |= self.run.supersede(small, rows, self.writer)

    def close(self) -> None:
        """Gather this writer's rows into one file."""
        if self.run.is_writable and len(list(self.run.folder.glob(f"rows-{self.writer}-*.h5"))) > 1:
            self.run.compact(self.writer)
