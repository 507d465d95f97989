"""A group of runs under way: all that the kernels need to resume them, and what they record.

Each run has its own random stream, so it does not depend on which runs are beside it.
"""

from typing import NamedTuple

import numpy as np

from sparsechain.learners.weighted.rules import SETTLED
from sparsechain.learners.weighted.slots import Slots, heaviest_value
from sparsechain.runtime.arrays import Floats, Integers, Mask, Words
from sparsechain.runtime.jit import included
from sparsechain.runtime.lanes import GOLDEN, scramble

STREAM_WORDS = 5  # four for the vectors' generator, and one for SplitMix64


class Progress(NamedTuple):
    """The arrays have a row for each run, apart from `marks`."""

    rate: float
    marks: Integers  # rising numbers of sentences at which to record; a run ends at the last
    watches: bool  # whether to record settling, and to end a run once all parameters have settled
    weights: Floats
    heard: Integers
    passed: Integers  # the number of marks at which it has been recorded
    ended: Mask
    counts: Floats  # of parses less failures, for a batch learner
    streams: Words
    settled_at: Integers  # by parameter: the sentences heard by then, or 0
    settled_on: Integers  # the value's number
    recorded: Floats  # by mark: the weights

    @classmethod
    def of(
        cls, slots: Slots, rate: float, marks: Integers, watches: bool, key: int, runs: range
    ) -> "Progress":
        """Runs with these numbers, at their start. The key is a seed of 64 bits."""
        size, equal = len(runs), slots.equal_weights
        steps = np.arange(runs.start * STREAM_WORDS, runs.stop * STREAM_WORDS, dtype=np.uint64)
        return cls(
            rate,
            marks,
            watches,
            np.tile(equal, (size, 1)),
            np.zeros(size, np.int64),
            np.zeros(size, np.int64),
            np.full(size, marks[-1] == 0),
            np.zeros(size),
            scramble(np.uint64(key) + GOLDEN * steps).reshape(size, STREAM_WORDS),
            np.zeros((size, len(slots.shifts)), np.int64),
            np.zeros((size, len(slots.shifts)), np.int64),
            np.tile(equal, (size, len(marks), 1)),
        )

    def last_draws(self) -> Floats:
        """For each run that has ended, one more number from 0 to just under 1."""
        return np.asarray(next_uniform(self.streams, slice(None)))


@included
def next_uniform(streams: Words, run: int | slice) -> float:
    """From 0 to just under 1."""
    streams[run, STREAM_WORDS - 1] += GOLDEN
    drawn: float = (scramble(streams[run, STREAM_WORDS - 1]) >> np.uint64(11)) * 2.0**-53
    return drawn


@included
def observe_run(progress: Progress, slots: Slots, run: int, batch: int) -> int:
    """Record what has happened to a run, and say after how many sentences to look again.

    The weights move at most once in `batch` sentences.
    """
    heard, marks, weights = progress.heard[run], progress.marks, progress.weights[run]
    if marks[progress.passed[run]] == heard:
        for slot in range(len(weights)):
            progress.recorded[run, progress.passed[run], slot] = weights[slot]
        progress.passed[run] += 1
    progress.ended[run] = progress.passed[run] == len(marks)
    due: int = heard if progress.ended[run] else marks[progress.passed[run]]
    if progress.watches:
        nearest = 0.0
        for parameter in range(len(slots.shifts)):
            if not progress.settled_at[run, parameter]:
                value = heaviest_value(weights, slots, parameter)
                weight = weights[slots.starts[parameter] + value]
                if weight > SETTLED:
                    progress.settled_at[run, parameter] = heard
                    progress.settled_on[run, parameter] = value
                else:
                    nearest = max(nearest, weight)
        progress.ended[run] |= nearest == 0
        # No weight gains more than rate * (1 - w) from a move.
        safe_moves = np.int64((SETTLED - nearest) / (progress.rate * (1 - nearest)))
        due = min(due, heard + batch * safe_moves + 1)
    return due
