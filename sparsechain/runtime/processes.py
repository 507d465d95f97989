"""Independent calls on several processes. A sweep has executors of its own, which retry."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Found = TypeVar("Found")


def in_processes(workers: int, calls: Iterable[Callable[[], Found]]) -> Iterator[Found]:
    """What the calls return, in order. With one worker they run in this process."""
    from joblib import Parallel, delayed

    # joblib replaces a worker that has grown by 300 MB, between two calls, and nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    # A large array would otherwise arrive read-only, a type for which kernels compile again.
    with Parallel(workers, "loky", "generator", batch_size=1, max_nbytes=None) as parallel:
        yield from parallel(delayed(call)() for call in calls)
