"""A sweep's tasks on a `dask.distributed` cluster, which needs no shared file system."""

import logging
import pickle
import queue
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import distributed
import scipy.linalg  # noqa: F401  (loads the BLAS that the plugin caps)
from threadpoolctl import threadpool_limits

from sparsechain.modelling import question as asking
from sparsechain.modelling.question import Question
from sparsechain.runtime.errors import ComputeError
from sparsechain.sweeps.executors import Ended
from sparsechain.sweeps.work import Task, TaskResult, perform

SURVEY_SECONDS = 2.0
# A sweep gives up when every worker has been paused and idle for this long.
PATIENCE_SECONDS = 60.0
PAUSED = "paused by Dask for lack of memory"
log = logging.getLogger(__name__)


class _Questions(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin once to each worker, including any that joins later."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.content, self.numerics = pickle.dumps(questions), asking.NUMERICS_VERSION

    def setup(self, worker: Any) -> None:
        self.questions = {question.digest: question for question in pickle.loads(self.content)}
        self.limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self.limits.restore_original_limits()


def _perform(plugin: str, task: Task) -> TaskResult:
    sent = distributed.get_worker().plugins[plugin]
    if sent.numerics != asking.NUMERICS_VERSION:
        raise ComputeError("a Dask worker has another version of sparsechain: install the same")
    return perform(task, sent.questions[task.digest])


class DaskExecutor:
    """An `Executor` for all the runs of a sweep. `jobs` caps the tasks under way."""

    def __init__(self, address: str, questions: Sequence[Question], jobs: int | None) -> None:
        self.address, self.jobs, self.name = address, jobs, f"sparsechain-{uuid.uuid4().hex}"
        self.threads, self.surveyed = -1, 0.0
        self.idle: set[str] = set()
        self.stalled: set[str] = set()
        self.unstalled_at = time.monotonic()
        self.tasks: dict[Any, Task] = {}  # by their futures
        self.ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            self.client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ComputeError(
                f"no Dask scheduler answers at {address}: start one, or check the address"
            ) from error
        try:
            self.client.register_plugin(_Questions(questions), name=self.name)
        except Exception as error:
            self.client.close()
            raise ComputeError(
                f"the Dask cluster cannot load the system ({type(error).__name__}): install this "
                "version of sparsechain for its scheduler and workers"
            ) from error

    def _require_scheduler(self) -> None:
        if self.client.status != "running":
            raise ComputeError(
                f"the Dask scheduler at {self.address} is gone: run the sweep again to resume"
            )

    def capacity(self) -> int:
        self._require_scheduler()
        if time.monotonic() > self.surveyed + SURVEY_SECONDS:
            self.surveyed = time.monotonic()
            with suppress(OSError):
                self._survey()
        return min(2 * self.threads, self.jobs or 2 * self.threads)

    def _survey(self) -> None:
        """Dask pauses a worker that is short of memory, and leaves its tasks waiting there.

        A worker that still has a task running will free that task's memory. An idle one may never.
        """
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        idle = {
            address
            for address, worker in workers.items()
            if worker["status"] == "paused"
            and not worker["metrics"].get("task_counts", {}).get("executing")
        }
        # A worker's counts come with its heartbeat, later than its status.
        stalled, self.idle = idle & self.idle, idle
        for address in sorted(stalled - self.stalled):
            log.warning("The worker at %s is %s: its targets go to the others.", address, PAUSED)
        if stalled:
            keys = {key for keys in self.client.processing(list(stalled)).values() for key in keys}
            self.client.cancel([future for future in self.tasks if future.key in keys])
        if self.threads and not workers:
            log.info("Waiting for Dask workers.")
        self.stalled = stalled
        self.threads = sum(workers[address]["nthreads"] for address in workers.keys() - stalled)
        if self.threads or not stalled:
            self.unstalled_at = time.monotonic()
        elif time.monotonic() > self.unstalled_at + PATIENCE_SECONDS:
            raise ComputeError(
                f"every worker is {PAUSED}: give them a higher --memory-limit, and run the sweep "
                "again to resume"
            )

    def submit(self, task: Task) -> None:
        self._require_scheduler()
        future = self.client.submit(_perform, self.name, task, pure=False)
        self.tasks[future] = task
        future.add_done_callback(self.ended.put)

    def collect(self, seconds: float) -> Ended | None:
        try:
            future = self.ended.get(timeout=seconds)
        except queue.Empty:
            return None
        task = self.tasks.pop(future)
        try:
            return task, future.result()
        except distributed.KilledWorker:
            return task, None
        except CancelledError:
            return task, TaskResult()

    def close(self) -> None:
        if self.client.status == "running":
            with suppress(OSError):
                self.client.unregister_worker_plugin(self.name)
        # Closing a client that is trying to reconnect logs a traceback.
        noisy = logging.getLogger("distributed.client")
        before, noisy.disabled = noisy.disabled, True
        self.client.close()
        noisy.disabled = before
