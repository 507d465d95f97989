"""Handing out targets in short tasks, and trying again those whose worker was killed."""

import logging
from collections import Counter, deque
from collections.abc import Callable

from sparsechain.store.rows import Rows, table_of
from sparsechain.sweeps.executors import Executor
from sparsechain.sweeps.stopping import Stop
from sparsechain.sweeps.work import Task, TaskResult, unsolved
from sparsechain.sweeps.worklist import Worklist

TASK_SECONDS = 0.25
POLL_SECONDS = 0.1
# Other tasks may have taken the memory, so a target that was lost this often is then run alone.
SHARED_LOSSES = 2
KILLED = "its worker was killed each time: it may need more memory than the job has"
log = logging.getLogger(__name__)


class Dispatcher:
    """Works through one run's worklist, and tells `advance` how many solves each task finished."""

    def __init__(self, worklist: Worklist, stop: Stop, advance: Callable[[int], object]) -> None:
        self.worklist, self.stop, self.advance = worklist, stop, advance
        self.fresh = worklist.todo
        self.again: deque[int] = deque()
        self.losses: Counter[int] = Counter()
        self.under_way: set[int] = set()  # each task's first leader
        self.seconds_each = TASK_SECONDS
        self.memory = 0.0

    @property
    def waiting(self) -> int:
        return len(self.fresh) + len(self.again)

    def work(self, executor: Executor, until: Callable[[], bool] = lambda: False) -> None:
        """Until all is solved or `until` holds."""
        while self.under_way or (self.waiting and not until()):
            self.stop.check()
            capacity = executor.capacity()
            while len(self.under_way) < capacity and (leaders := self._next_leaders(capacity)):
                self.under_way.add(leaders[0])
                executor.submit(self.worklist.task(leaders))
            if ended := executor.collect(POLL_SECONDS):
                self._settle(*ended)
            self.worklist.checkpoint()

    def _is_suspect(self, leader: int) -> bool:
        return self.losses[leader] >= SHARED_LOSSES

    def _next_leaders(self, capacity: int) -> list[int]:
        if any(map(self._is_suspect, self.under_way)):
            return []
        if self.again:
            alone = self._is_suspect(self.again[0])
            return [] if alone and self.under_way else [self.again.popleft()]
        # Tasks shrink towards the end, so that the workers finish together.
        size = max(1, min(int(TASK_SECONDS / self.seconds_each), len(self.fresh) // capacity))
        leaders, self.fresh = self.fresh[:size], self.fresh[size:]
        return list(leaders.tolist())

    def _settle(self, task: Task, result: TaskResult | None) -> None:
        self.under_way.remove(task.leaders[0])
        if result is None:
            # The signal that stops a job also kills its workers, and no target is to blame.
            if self.stop.signal is None:
                self._lose(task)
            return
        self._enter(result)
        self.again += task.leaders[result.finished :]
        self.memory = max(self.memory, result.memory)
        if result.finished:
            self.seconds_each = max(result.seconds / result.finished, self.seconds_each / 4)

    def _enter(self, result: TaskResult) -> None:
        self.worklist.enter(result)
        self.advance(result.finished)

    def _lose(self, task: Task) -> None:
        if not self.losses:
            log.warning("A worker was killed: its targets will be tried again.")
        if self._is_suspect(task.leaders[0]):
            failures = unsolved(self.worklist.question, task, task.leaders[0], KILLED)
            self._enter(TaskResult(Rows(unsolved=table_of(failures)), finished=1))
        else:
            self.losses.update(task.leaders)
            self.again += task.leaders
