"""Puts the name of a file in front of an error that was raised without it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def blaming(
    name: object, doing: str = "", caught: type[Exception] | tuple[type[Exception], ...] = ValueError
) -> Iterator[None]:
    """Raise what is ``caught`` inside the block as a ValueError of one line: "name: doing: cause"."""
    try:
        yield
    except MemoryError:
        raise
    except caught as error:
        cause = " ".join(str(error).splitlines()) or type(error).__name__
        raise ValueError(f"{name}: {doing}{': ' if doing else ''}{cause}") from error
