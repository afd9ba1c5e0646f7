"""Progress reports from long calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float], object]

listener: ContextVar[Listener | None] = ContextVar("facepca_progress", default=None)


@contextmanager
def progress(callback: Listener) -> Iterator[None]:
    """Call ``callback(stage, fraction)`` during this thread's long calls inside the block.

    An exception from the callback stops the call and leaves the model as it was.
    """
    token = listener.set(callback)
    try:
        yield
    finally:
        listener.reset(token)


def report(stage: str, fraction: float) -> None:
    if callback := listener.get():
        callback(stage, fraction)


@contextmanager
def step(stage: str, number: int, total: int) -> Iterator[None]:
    """One of ``total`` equal steps. Reports from inside it are passed on as this stage's."""
    outer = listener.get()
    if outer is None:
        yield
        return
    outer(stage, number / total)
    with progress(lambda *_: outer(stage, number / total)):
        yield
