"""Work on a stream of pictures, on several threads."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_in_order(work: Callable[[Task], Result], tasks: Iterator[Task], threads: int) -> Iterator[Result]:
    """Like `Executor.map`, but only a few tasks ahead: memory is bounded, and an error ends it soon."""
    if threads <= 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, thread_name_prefix="facepca-read") as pool:
        pending = deque(pool.submit(work, task) for task in islice(tasks, 2 * threads))
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(work, task) for task in islice(tasks, 1))
            yield result
