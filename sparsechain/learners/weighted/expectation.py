"""The learner that sums over the grammars, on a decision diagram for each sentence.

Its aim for a value is P(value | parse) = w * (1 + lift), so a step multiplies the weight by
1 + rate * lift, and a small weight keeps its digits.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.learners.weighted.diagrams import Diagrams, Passes, add_lifts, mass_of
from sparsechain.learners.weighted.evidence import Evidence
from sparsechain.learners.weighted.progress import Progress, next_uniform, observe_run
from sparsechain.learners.weighted.slots import LEAST_WEIGHT, Slots
from sparsechain.runtime.arrays import Floats, Integers
from sparsechain.runtime.jit import inner_kernel


class Averager(NamedTuple):
    """What the kernel needs to know of one input."""

    slots: Slots
    parsers: Diagrams  # for each kind of sentence
    edges: Floats  # the running total of the kinds' chances, without the last
    period: int = 16  # the sentences that the first call of `advance` is given

    @classmethod
    def of(cls, evidence: Evidence) -> "Averager":
        return cls(evidence.slots, evidence.parsers, np.cumsum(evidence.chances)[:-1])

    def advance(
        self, start: int, stop: int, runs: Integers, until: int, progress: Progress
    ) -> None:
        """Let `runs[start:stop]` hear up to `until` sentences."""
        passes, lifts = Passes.of(self.parsers), np.zeros(self.slots.starts[-1])
        _advance(runs[start:stop], until, progress, self, passes, lifts)


@inner_kernel
def _advance(
    runs: Integers,
    until: int,
    progress: Progress,
    averager: Averager,
    passes: Passes,
    lifts: Floats,
) -> None:
    slots, parsers, edges, _ = averager
    for run in runs:
        weights = progress.weights[run]
        while True:
            due = min(until, observe_run(progress, slots, run, 1))
            if progress.ended[run] or progress.heard[run] == until:
                break
            for _ in range(due - progress.heard[run]):
                kind = int(np.searchsorted(edges, next_uniform(progress.streams, run), "right"))
                mass_of(parsers, kind, weights, passes)
                passes.flows[parsers.roots[kind]] = progress.rate
                add_lifts(parsers, kind, weights, passes, lifts)
                for slot in range(len(lifts)):
                    weights[slot] = max(LEAST_WEIGHT, min(1.0, weights[slot] * (1 + lifts[slot])))
                    lifts[slot] = 0.0
            progress.heard[run] = due
