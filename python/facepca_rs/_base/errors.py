"""Errors that name the files at fault."""

import errno
import os
from collections.abc import Iterator, Sequence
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


def described(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        # Windows words a missing file in several ways, by the call that missed it.
        missing = isinstance(error, FileNotFoundError) and getattr(error, "winerror", None)
        return f"{error.filename}: {os.strerror(errno.ENOENT) if missing else error.strerror}"
    return str(error)


def raise_together(errors: Sequence[Exception]) -> None:
    """So that one run shows every bad file."""
    if len(errors) > 1:
        raise ValueError(f"{len(errors)} files cannot be read: {'; '.join(map(described, errors))}") from errors[0]
    if errors:
        raise errors[0]
