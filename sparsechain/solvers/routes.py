"""The routes that a solution can take: a record of those that it took, and a way to close some.

Every route ends in the same proof, so a broken fast one only costs time. The record shows it.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum

log = logging.getLogger(__name__)


class Route(StrEnum):
    """docs/internals/numerics.md describes each."""

    CUBE = "cube"
    COPIES = "copies"
    # For A x = b.
    FLOW = "flow"
    NARROW_ELIMINATION = "narrow elimination"
    STRUCTURE = "structure"
    ITERATION = "iteration"
    POCKETS = "pockets"
    COMPONENTS = "components"
    SPARSE_LU = "sparse LU"
    SPARSE_ITERATION = "sparse iteration"
    ELIMINATION = "elimination"
    PRECISE_ELIMINATION = "precise elimination"
    # For the gap.
    FLOW_GAP = "flow gap"
    SMALL_COMPONENTS = "small components"
    LOCAL_MODE = "local mode"
    NEWTON = "Newton"
    INVERSE_ITERATION = "inverse iteration"
    # For powers.
    SQUARING = "squaring"
    STEPPING = "stepping"
    ARNOLDI = "Arnoldi"


@dataclass
class Statistics:
    """What a solution has done so far."""

    routes: Counter[Route] = field(default_factory=Counter)  # how often each gave an answer
    failures: Counter[Route] = field(default_factory=Counter)  # and how often it gave up
    sweeps: float = 0.0  # in passes over the whole chain
    seconds: dict[str, float] = field(default_factory=dict)  # for each part of the solution

    @contextmanager
    def recording(self, part: str, states: int) -> Iterator[None]:
        """Count the work within the block, on a chain of so many states, towards one part."""
        # A part that another needs is timed on its own.
        began, counted = time.perf_counter(), sum(self.seconds.values())
        token = _record.set((self, states))
        try:
            yield
        finally:
            _record.reset(token)
            spent = time.perf_counter() - began - (sum(self.seconds.values()) - counted)
            self.seconds[part] = self.seconds.get(part, 0.0) + spent
            log.debug("%s took %.3g s. So far: %s", part, spent, self)

    def __str__(self) -> str:
        def listed(counts: Counter[Route]) -> str:
            return ", ".join(f"{route} ({count})" for route, count in counts.items())

        failed = f"; gave up: {listed(self.failures)}" if self.failures else ""
        return (
            f"routes: {listed(self.routes) or 'none'}{failed}; {self.sweeps:.0f} sweeps; "
            f"{sum(self.seconds.values()):.3g} s"
        )


_record: ContextVar[tuple[Statistics, int] | None] = ContextVar("record", default=None)
_closed: ContextVar[frozenset[Route]] = ContextVar("closed", default=frozenset())


@contextmanager
def closing(*routes: Route) -> Iterator[None]:
    """Keep the solves within the block off these routes, as tests and benchmarks need to."""
    token = _closed.set(_closed.get().union(routes))
    try:
        yield
    finally:
        _closed.reset(token)


def is_open(route: Route) -> bool:
    return route not in _closed.get()


def note(route: Route, succeeded: bool = True) -> None:
    """Record that a route was tried."""
    if record := _record.get():
        (record[0].routes if succeeded else record[0].failures)[route] += 1


def note_sweep(states: float) -> None:
    """Record a sweep over so many states."""
    if record := _record.get():
        record[0].sweeps += states / record[1]
