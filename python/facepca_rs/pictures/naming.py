"""Pictures as users pass them: one or many, as paths, Pillow images or arrays."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PIL import Image

from .._base.errors import described
from .._base.stack import refuse_none
from .decoding import Content
from .stacking import read_bytes


class Skipped(NamedTuple):
    """A picture, or something else in a data set, that was passed over."""

    path: str
    reason: str


def unreadable(path: str, error: Exception) -> Skipped:
    return Skipped(path, described(error).removeprefix(f"{path}: "))


def one_or_several(pictures: Any) -> list[Any]:
    refuse_none(pictures)
    if isinstance(pictures, str | os.PathLike) and os.path.isdir(pictures):  # noqa: PTH112 - a long name is no error here
        raise IsADirectoryError(f"{pictures}: this is a folder; pass a list of its pictures, or use load_faces")
    shape: Any = getattr(pictures, "shape", ())
    is_one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))
    return (
        [pictures] if is_one_array or isinstance(pictures, str | bytes | os.PathLike | Image.Image) else list(pictures)
    )


def named(index: int, picture: Any) -> tuple[str, Callable[[], Content]]:
    """A name for errors, and a call that gives the picture's content."""
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture), partial(read_bytes, os.fspath(picture))
    return f"picture {index}", lambda: picture


def named_pictures(pictures: Any) -> list[tuple[str, Callable[[], Content]]]:
    return [named(index, picture) for index, picture in enumerate(one_or_several(pictures))]
