"""Work on a stream of pictures, on several threads."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_pools: set[object] = set()


def cores_are_shared_out() -> bool:
    """Whether pictures are being shared out among threads, so that one picture's work should start no more."""
    return bool(_pools)


def map_in_order(work: Callable[[Task], Result], tasks: Iterator[Task], threads: int) -> Iterator[Result]:
    """Like `Executor.map`, but only a few tasks ahead: memory is bounded, and an error ends it soon."""
    if threads <= 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, thread_name_prefix="facepca-read") as pool:
        _pools.add(pool)
        try:
            pending = deque(pool.submit(work, task) for task in islice(tasks, 2 * threads + 4))
            while pending:
                result = pending.popleft().result()
                pending.extend(pool.submit(work, task) for task in islice(tasks, 1))
                yield result
        finally:
            _pools.remove(pool)
