"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}, from the '{extra}' extra: "
            f'run pip install ".[{extra}]" in the facepca_rs source folder. '
            "If you have, this Python or this system has no wheel of it",
            name=error.name,
        ) from error
