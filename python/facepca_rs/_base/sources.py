"""Where enrolled pictures came from."""

import os
from typing import Any

import numpy as np

from .types import Array


def as_sources(sources: Any, count: int) -> Array | None:
    """One text, or None, for each of ``count`` images. A lone one serves for all."""
    if sources is None:
        return None
    items = [sources] * count if isinstance(sources, str | os.PathLike) else list(sources)
    if len(items) != count:
        raise ValueError(f"expected one source for each of {count} images, got {len(items)}")
    return np.array([None if item is None else _as_text(item) for item in items], object)


def _as_text(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a source must be a path, a text or None, got {source!r}")
    return str(os.fsdecode(source))


def source_of(picture: Any) -> str | None:
    """A file is its own source. The path is absolute, because one relative path can be two files in two commands."""
    # Links are not followed, so that the user knows the path again.
    return os.path.abspath(picture) if isinstance(picture, str | os.PathLike) else None  # noqa: PTH100


def are_source(sources: Array, wanted: Any) -> Array:
    """Which of them are this text or, failing that, this file under another spelling. It need not exist any more."""
    wanted = _as_text(wanted)
    if (exact := np.array([source == wanted for source in sources], bool)).any():
        return exact
    name, file = os.path.normcase(os.path.basename(wanted)), os.path.realpath(wanted)  # noqa: PTH119
    return np.array(
        [
            bool(source) and os.path.normcase(source).endswith(name) and os.path.realpath(source) == file
            for source in sources
        ],
        bool,
    )
