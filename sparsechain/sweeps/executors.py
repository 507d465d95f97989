"""Who performs a sweep's tasks: this process, or local worker processes."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, Protocol

import psutil

from sparsechain.modelling.question import Question
from sparsechain.runtime import machine
from sparsechain.runtime.workspace import using_cores
from sparsechain.sweeps.stopping import STOP_SIGNALS, Stop
from sparsechain.sweeps.work import Task, TaskResult, perform

# A task, and its result or None if its worker was killed.
Ended = tuple[Task, TaskResult | None]


class Executor(Protocol):
    """What a `Dispatcher` needs of those who perform its tasks."""

    def capacity(self) -> int:
        """The number of tasks to keep under way."""

    def submit(self, task: Task) -> None: ...

    def collect(self, seconds: float) -> Ended | None:
        """A task that has ended, if one does within this time."""

    def close(self) -> None: ...


class SerialExecutor:
    """Performs one task at a time in this process, when its result is collected."""

    def __init__(self, question: Question, stop: Stop) -> None:
        self.question, self.stop = question, stop

    def capacity(self) -> int:
        return 1

    def submit(self, task: Task) -> None:
        self.task = task

    def collect(self, seconds: float) -> Ended:
        with self.stop:
            return self.task, perform(self.task, self.question)

    def close(self) -> None:
        pass


class ProcessExecutor:
    """Local worker processes. Each has a pipe of its own, which closes when it dies.

    The pools of joblib and the standard library share one pipe for results. They wait for ever for
    the rest of a message whose sender was killed.
    """

    def __init__(self, question: Question, stop: Stop, workers: int) -> None:
        self.question, self.stop, self.workers = question, stop, workers
        self.processes: dict[Any, Any] = {}  # by their pipes
        self.tasks: dict[Any, Task] = {}

    def capacity(self) -> int:
        return self.workers

    def submit(self, task: Task) -> None:
        pipe = next(iter(self.processes.keys() - self.tasks.keys()), None) or self._start()
        self.tasks[pipe] = task
        # `collect` finds that the worker is dead.
        with suppress(OSError), self.stop:
            pipe.send(task)

    def _start(self) -> Any:
        # A fork has the system and the loaded kernels at no cost, but is safe only on Linux and
        # with no other thread running. Unlike "spawn", "loky" does not run the user's script again.
        if sys.platform == "linux" and threading.active_count() == 1:
            context: Any = multiprocessing.get_context("fork")
        else:
            from joblib.externals.loky.backend import get_context

            context = get_context("loky")
        ours, theirs = context.Pipe()
        with theirs:
            arguments = theirs, self.question, self.workers, os.getpid()
            process = context.Process(target=_serve, args=arguments)
            process.start()
        self.processes[ours] = process
        return ours

    def collect(self, seconds: float) -> Ended | None:
        ready = wait(list(self.tasks), seconds)
        # The oldest task comes first, so that no worker is left waiting.
        for pipe in filter(ready.__contains__, self.tasks):
            try:
                with self.stop:
                    result = pipe.recv()
            except (EOFError, OSError):
                result = None
                self._end(pipe)
            return self.tasks.pop(pipe), result
        return None

    def _end(self, pipe: Any) -> None:
        process = self.processes.pop(pipe)
        if process.is_alive():
            with suppress(psutil.NoSuchProcess):
                psutil.Process(process.pid).kill()
        process.join()
        pipe.close()

    def close(self) -> None:
        for pipe in list(self.processes):
            self._end(pipe)


def _serve(pipe: Any, question: Question, workers: int, parent: int) -> None:
    """Perform tasks in a worker process, which exits when its parent does, even by SIGKILL."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)
    machine.share_memory(workers)

    def watch() -> None:
        # On Windows an orphan keeps its parent's number.
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    with using_cores(1), suppress(EOFError, OSError):
        while True:
            pipe.send(perform(pipe.recv(), question))
