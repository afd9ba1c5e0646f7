"""Work on a stream of pictures, on several threads."""

from collections.abc import Callable, Iterable, Iterator

_pools: set[object] = set()


def cores_are_shared_out() -> bool:
    """Whether pictures are being shared out among threads, so that one picture's work should start no more."""
    return bool(_pools)


def map_in_order[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[Result]:
    """The results in order, only a few tasks ahead: memory is bounded, and an error ends it soon."""
    if threads <= 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, thread_name_prefix="facepca-read") as pool:
        _pools.add(pool)
        try:
            yield from pool.map(work, tasks, buffersize=2 * threads + 3)
        finally:
            _pools.remove(pool)
