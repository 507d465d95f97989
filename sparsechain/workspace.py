"""The threads and work arrays that the solves within a block share."""

from collections.abc import Iterator
from contextlib import contextmanager

from sparsechain import scratch, team


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Let the solves within the block use this many cores, BLAS included, and share work arrays."""
    # SciPy has a BLAS of its own, and only a library that is loaded can be capped.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    with team.of_size(count), threadpool_limits(count), scratch.recycling():
        yield
