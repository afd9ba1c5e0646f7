"""Pictures without labels: finding them and reading them."""

import os
from collections.abc import Iterable
from pathlib import Path

from .._base.types import Size
from ..pictures.decoding import Pixels, checked_size
from ..pictures.stacking import read_files

StrPath = str | os.PathLike[str]


def find_images(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """Files as given, and for each folder the images in it at any depth, in natural order."""
    found: list[Path] = []
    for path in map(Path, _as_strings(paths)):
        if path.is_dir():
            from .folders import scan_folder

            found += [Path(image.path) for image in scan_folder(path).sorted_images()]
        elif path.exists():
            found.append(path)
        else:
            raise FileNotFoundError(f"{path}: no such file or folder")
    return found


def read_images(paths: StrPath | Iterable[StrPath], size: Size | None = None) -> Pixels:
    """Decode image files to upright grey pixels, (N, H, W), on the scale 0…255.

    The result is uint8, or float32 if any file has more than 8 bits. With `size`, (height, width), each
    picture is scaled to cover it and cropped to the centre; without, all must be of one size.
    """
    names = _as_strings(paths)
    if not names:
        raise ValueError("no image files were given")
    return read_files(names, checked_size(size))


def _as_strings(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
