"""Build the manual as build/manual/index.html. A broken link, anchor or docstring is an error."""

import logging
import sys
from pathlib import Path

import zensical


class Warnings(logging.StreamHandler):
    """zensical's strict mode checks the links, but a faulty docstring is only logged."""

    count = 0

    def emit(self, record):
        self.count += 1
        super().emit(record)


logging.getLogger().addHandler(warnings := Warnings())
zensical.build(str(Path(__file__).parents[1] / "zensical.toml"), {"clean": True, "strict": True})
if warnings.count:
    sys.exit(f"Warnings about docstrings: {warnings.count}")
