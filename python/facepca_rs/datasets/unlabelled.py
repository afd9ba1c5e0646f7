"""Pictures without labels: finding them and reading them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._base.types import Array, Size
from ..pictures.decoding import checked_size
from ..pictures.formats import HEAD_BYTES, format_of, has_image_suffix
from ..pictures.naming import Skipped, named_pictures
from ..pictures.stacking import stack
from ..pictures.video import is_video

type StrPath = str | os.PathLike[str]


def find_files(
    paths: StrPath | Iterable[StrPath], videos: bool = False, lenient: bool = False
) -> tuple[list[Path], list[Skipped]]:
    """Files as given, and for each folder the images (and ``videos``) in it at any depth, in natural order.

    Also gives what was passed over, but for hidden files. If ``lenient``, what cannot be opened is listed as a file.
    """
    found: list[Path] = []
    passed_over: list[Skipped] = []
    for path in map(Path, _as_strings(paths)):
        if path.is_dir():
            from .folders import scan_folder
            from .inventory import Found

            inventory = scan_folder(path, lenient)
            for other in sorted(inventory.skipped):
                if other.reason == "not an image" and is_video(file := Path(other.path)):
                    if videos:
                        inventory.images.append(Found(other.path, file.relative_to(path).parts))
                    else:
                        passed_over.append(other._replace(reason="a video"))
                elif other.reason not in ("hidden or system file", "empty folder"):
                    passed_over.append(other)
            found += [Path(image.path) for image in inventory.sorted_images()]
        elif lenient or path.exists():
            found.append(path)
        else:
            raise FileNotFoundError(f"{path}: no such file or folder")
    return found, passed_over


def holds_images(path: Path) -> bool:
    """Whether this is a picture, or a folder with one somewhere in it."""
    files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names) if path.is_dir() else [path]
    for file in filter(Path.is_file, files):
        with file.open("rb") as opened:
            if has_image_suffix(file.name) or format_of(opened.read(HEAD_BYTES)):
                return True
    return False


def read_images(paths: Any, size: Size | None = None, *, color: bool = False) -> Array:
    """Upright grey pixels, (N, H, W), on the scale 0…255, from image files, Pillow images or arrays.

    The result is uint8, or float32 if any picture has more than 8 bits. With `size`, (height, width), each
    picture is scaled to cover it and cropped to the centre; without, all must be of one size.
    With `color`, the result is RGB bytes, (N, H, W, 3).
    """
    size, pictures = checked_size(size), named_pictures(paths)
    if not pictures:
        return np.empty((0, *(size or (0, 0)), *[3] * color), np.uint8)
    return stack([name for name, _ in pictures], enumerate(read for _, read in pictures), size, color)


def _as_strings(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
