"""One kernel on several threads, each with its own stretch of the states.

Waking a sleeping thread takes as long as a short kernel, and may move it away from the cache that
holds its stretch. So a thread that waits for a queue first lingers, awake, for a few milliseconds.
"""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

import numpy as np

from sparsechain.arrays import Array, Integers
from sparsechain.jit import kernel
from sparsechain.lanes import give_way, observe

LEAST_STATES = 2**16  # for each thread
MOST_PARTS = 16
# In turns of a waiting loop, each a system call: how long to linger, and how long the thread that
# sent a message is given to let go of the interpreter lock, as waiting for that means sleeping.
PATIENCE, GRACE = 20_000, 16


class _Channel:
    def __init__(self, grace: int) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._sent, self._received, self._grace = np.zeros(1, np.int64), 0, grace

    def send(self, message: Any) -> None:
        self._queue.put(message)
        self._sent[0] += 1

    def receive(self) -> Any:
        _linger(self._sent, self._received, self._grace)
        message = self._queue.get()
        self._received += 1
        return message


@kernel
def _linger(sent: Integers, received: int, grace: int) -> None:
    for turn in range(PATIENCE):
        if observe(sent, 0) > received:
            for _ in range(grace if turn else 0):
                give_way()
            break
        give_way()


class _Helper:
    def __init__(self, rank: int) -> None:
        self.jobs, self._replies = _Channel(GRACE * rank), _Channel(GRACE)
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        while job := self.jobs.receive():
            ticket, function, arguments = job
            try:
                reply = function(*arguments)
            except Exception as error:
                reply = error
            # The arguments are work arrays, which are reused only once nothing refers to them.
            del job, function, arguments
            self._replies.send((ticket, reply))

    def reply(self, ticket: object) -> Any:
        """Replies to jobs that an interrupt abandoned are dropped."""
        while (message := self._replies.receive())[0] is not ticket:
            pass
        if isinstance(message[1], Exception):
            raise message[1]
        return message[1]


_team: ContextVar[tuple[int, list[_Helper]]] = ContextVar("team")


@contextmanager
def of_size(count: int) -> Iterator[None]:
    """Threads start on first use, and none outlives the block, so it is safe to fork after it."""
    helpers: list[_Helper] = []
    token = _team.set((count, helpers))
    try:
        yield
    finally:
        _team.reset(token)
        for helper in helpers:
            helper.jobs.send(None)
        for helper in helpers:
            helper.thread.join()


def threads() -> int:
    """The threads that one solve may use: 1 outside a team."""
    return _team.get((1, None))[0]


def parts_for(states: int) -> int:
    """How many threads to use: a power of two, so that the parts of a cube are cubes."""
    if states < 2 * LEAST_STATES:
        return 1
    return 1 << min(threads(), states // LEAST_STATES, MOST_PARTS).bit_length() - 1


def _run(function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> list[Any]:
    helpers, ticket = _team.get()[1], object()
    while len(helpers) < len(calls) - 1:
        helpers.append(_Helper(len(helpers) + 1))
    # A part of a sweep waits for earlier ones. They start in order, so an interrupt strands none.
    for helper, arguments in zip(helpers, calls[:-1], strict=False):
        helper.jobs.send((ticket, function, arguments))
    last = function(*calls[-1])
    return [*(helper.reply(ticket) for helper in helpers[: len(calls) - 1]), last]


def over_ranges(function: Callable[..., Any], parts: int, count: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on equal parts of `range(count)`."""
    if parts == 1:
        function(0, count, *arguments)
    else:
        bounds = [count * part // parts for part in range(parts + 1)]
        _run(function, [(bounds[part], bounds[part + 1], *arguments) for part in range(parts)])


def over_slices(function: Callable[..., Any], *arguments: Any, merge: Any = np.add) -> Any:
    """Call an entry-by-entry function on slices of its arrays, and merge what the calls return.

    The last argument is an array.
    """
    size = len(arguments[-1])
    if size < 2 * LEAST_STATES or (parts := parts_for(size)) == 1:
        return function(*arguments)
    cuts = [slice(size * part // parts, size * (part + 1) // parts) for part in range(parts)]
    calls = [tuple([a[cut] if type(a) is np.ndarray else a for a in arguments]) for cut in cuts]
    results = _run(function, calls)
    return None if results[0] is None else merge.reduce(results).tolist()


def caller_for(states: int) -> Callable[..., Any]:
    """`over_slices`, or a plain call where it would only add its own cost to an inner loop."""
    return over_slices if parts_for(states) > 1 else operator.call


def largest(array: Array) -> np.float64:
    return np.float64(over_slices(np.maximum.reduce, array, merge=np.maximum))
