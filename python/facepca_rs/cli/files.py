"""Guards on what the commands read and write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from .._base.types import Array
from ..recognition.recognizer import FaceRecognizer
from ..storage.atomic import check_writable, write_atomically
from ..storage.models import load, save

#: What our PNG files say made them.
SOFTWARE = "facepca_rs"


def _starts_with_mark(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        return mark in file.read(400)


def is_our_picture(path: Path) -> bool:
    return _starts_with_mark(path, b"tEXtSoftware\0" + SOFTWARE.encode())


def is_our_report(path: Path) -> bool:
    return _starts_with_mark(path, b'<meta name="generator" content="facepca_rs">')


def check_output(path: Path, kind: str, is_own_kind: Callable[[Path], bool]) -> None:
    """Fails, before any work is done, unless the path is free or holds this kind of output already."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {path.parent}")
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_own_kind(path))):
        raise FileExistsError(f"{path}: this exists and is not a facepca {kind}, so it is left as it is")
    check_writable(path)


def write_picture(path: Path, pixels: Array) -> None:
    from PIL import Image, PngImagePlugin

    mark, content = PngImagePlugin.PngInfo(), BytesIO()
    mark.add_text("Software", SOFTWARE)
    Image.fromarray(pixels).save(content, "PNG", pnginfo=mark)
    write_atomically(path, [content.getbuffer()])


def load_recognizer(path: Path) -> FaceRecognizer:
    model = load(path)
    if not isinstance(model, FaceRecognizer):
        raise ValueError(f"{path}: this holds {type(model).__name__} features, which know no people; use facepca train")
    return model


def picture_size(model: Any, path: Path) -> tuple[int, int]:
    if len(model.image_shape_) != 2:
        raise ValueError(f"{path}: the model was fitted on flat rows, so it has no picture size")
    height, width = model.image_shape_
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
def editing(path: Path) -> Iterator[FaceRecognizer]:
    # A missing model is to fail before a lock file is made beside it.
    path.stat()
    check_writable(path)
    with locked(path):
        recognizer = load_recognizer(path)
        yield recognizer
        save(recognizer, path)
