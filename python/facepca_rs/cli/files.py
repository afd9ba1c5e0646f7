"""Guards on what the commands read and write."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from .._base.atomic import check_writable, write_atomically
from ..photos.recognizer import PhotoRecognizer
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import load, save

Recognizer = FaceRecognizer | PhotoRecognizer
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


def load_recognizer(path: Path) -> Recognizer:
    model = load(path)
    if not isinstance(model, Recognizer):
        raise ValueError(f"{path}: this holds {type(model).__name__} features, which know no people; use facepca train")
    return model


def of_crops(model: Any) -> Any:
    """The model without its finder."""
    return model.recognizer_ if isinstance(model, PhotoRecognizer) else model


def picture_size(model: Any, path: Path) -> tuple[int, int]:
    if len(model.image_shape_) < 2:
        raise ValueError(f"{path}: the model was fitted on flat rows, so it has no picture size")
    height, width = model.image_shape_[:2]
    return height, width


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One writer at a time. The model itself cannot carry the lock, because a save replaces it."""
    from filelock import FileLock

    target = path.resolve()
    # Whoever may change a shared model must be able to open its lock, whoever made that.
    with FileLock(target.with_name(f".{target.name}.lock"), mode=0o666):
        yield


@contextmanager
def editing(path: Path) -> Iterator[Recognizer]:
    # A missing model is to fail before a lock file is made beside it.
    path.stat()
    check_writable(path)
    with locked(path):
        recognizer = load_recognizer(path)
        yield recognizer
        save(recognizer, path)
