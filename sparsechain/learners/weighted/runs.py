"""Independent runs of a learner with weights, on the threads that the caller allows."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tqdm import tqdm

from sparsechain.learners.weighted.evidence import Evidence
from sparsechain.learners.weighted.expectation import Averager
from sparsechain.learners.weighted.progress import Progress
from sparsechain.learners.weighted.rules import WeightRule
from sparsechain.learners.weighted.sampling import Sampler
from sparsechain.runtime import team
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.lanes import WIDTH

GROUP_RUNS = 512  # for each thread
GROUP_WEIGHTS = 2**22  # the most that one group records
CALL_SECONDS = 0.1  # a kernel cannot be interrupted, so it returns about this often


@dataclass(frozen=True)
class WeightRunner:
    """Run k depends on the key and on k, and not on the threads, the marks or the other runs."""

    evidence: Evidence
    rule: WeightRule
    rate: float
    key: int
    shows_progress: bool = True

    def run(self, runs: int, marks: Integers, watches: bool = False) -> Iterator[Progress]:
        """The ended runs, in groups. `Progress` describes the marks and `watches`."""
        slots, size = self.evidence.slots, GROUP_RUNS * team.threads()
        size = max(WIDTH, min(size, GROUP_WEIGHTS // (len(marks) * slots.starts[-1])))
        # Even a hidden bar starts a thread, after which a sweep could not safely fork.
        with (
            tqdm(total=runs, unit="run", delay=2, leave=False, disable=None)
            if self.shows_progress
            else nullcontext()
        ) as bar:
            for first in range(0, runs, size):
                numbers = range(first, min(runs, first + size))
                progress = Progress.of(slots, self.rate, marks, watches, self.key, numbers)
                for _ in self._slices(progress):
                    if bar is not None:
                        done = np.where(progress.ended, 1, progress.heard / marks[-1]).sum()
                        bar.update(first + int(done) - bar.n)
                yield progress

    def _slices(self, progress: Progress) -> Iterator[None]:
        """Advance the runs to their end, with a pause after each call of the kernel."""
        until, step = 0, self._stepper.period
        while len(active := np.flatnonzero(~progress.ended)):
            until, began = until + step, time.perf_counter()
            parts = min(team.threads(), -(-len(active) // (WIDTH if self.rule.draws else 1)))
            team.over_ranges(self._stepper.advance, parts, len(active), active, until, progress)
            step *= 2 if time.perf_counter() - began < CALL_SECONDS else 1
            yield

    @cached_property
    def _stepper(self) -> Sampler | Averager:
        if self.rule.draws:
            return Sampler.of(self.evidence, self.rule, self.rate)
        return Averager.of(self.evidence)
