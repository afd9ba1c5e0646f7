"""Guards on what the jobs write."""

import itertools
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path

from PIL import Image

from .._base.atomic import check_writable, write_atomically

#: What our pictures and videos say made them.
SOFTWARE = "facepca_rs"
JPEG_SUFFIXES = (".jpg", ".jpeg")


def _starts_with_mark(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        return mark in file.read(400)


def is_our_picture(path: Path) -> bool:
    """By a PNG's text chunk or a JPEG's comment."""
    comment = b"\xff\xfe" + (len(SOFTWARE) + 2).to_bytes(2, "big")
    return any(_starts_with_mark(path, start + SOFTWARE.encode()) for start in (b"tEXtSoftware\0", comment))


def is_our_report(path: Path) -> bool:
    return _starts_with_mark(path, b'<meta name="generator" content="facepca_rs">')


def check_output(path: Path, kind: str, is_own_kind: Callable[[Path], bool]) -> None:
    """Fails, before any work is done, unless the path is free or holds this kind of output already."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {path.parent}")
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_own_kind(path))):
        raise FileExistsError(f"{path}: this exists and is not a facepca {kind}, so it is left as it is")
    check_writable(path)


def write_picture(path: Path, picture: Image.Image) -> None:
    """As JPEG if the name says so, and otherwise as PNG."""
    from PIL import PngImagePlugin

    mark, content = PngImagePlugin.PngInfo(), BytesIO()
    mark.add_text("Software", SOFTWARE)
    if path.suffix.lower() in JPEG_SUFFIXES:
        picture.save(content, "JPEG", quality=90, comment=SOFTWARE)
    else:
        picture.save(content, "PNG", pnginfo=mark, icc_profile=None)
    write_atomically(path, [content.getbuffer()])


def distinct_paths(wanted: Iterable[Path]) -> list[Path]:
    """Where two would be one file, also on a disk that ignores case, the later one gets a number."""
    taken: dict[str, Path] = {}
    for path in wanted:
        numbered = (path.with_stem(f"{path.stem} ({number})") for number in itertools.count(2))
        free = next(option for option in itertools.chain([path], numbered) if str(option).casefold() not in taken)
        taken[str(free).casefold()] = free
    return list(taken.values())


class Inputs:
    """The files and folders that a job reads. Its output must neither replace them nor become part of them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._given = {path.resolve(): path for path in paths}

    def refuse(self, output: Path) -> None:
        real = output.resolve()
        if real in self._given and not real.is_dir():
            raise ValueError(
                f"{output}: this is one of the inputs, so it is left as it is; choose another place for the output"
            )
        if folder := next((self._given[path] for path in (real, *real.parents) if path in self._given), None):
            raise ValueError(
                f"{output}: the output would become part of {folder}, which is left as it is; choose a place outside it"
            )
