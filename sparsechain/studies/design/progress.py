"""The progress of a search, on standard error."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(unit: str, total: int | None, shown: bool) -> "tqdm[NoReturn]":
    """Nothing is shown of a short job, and a log file gets one update a minute."""
    interval = 0.2 if sys.stderr.isatty() else 60
    return tqdm(
        total=total, unit=unit, disable=not shown, delay=2, leave=False, mininterval=interval
    )
