"""Labelled data sets, as they are shipped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .._base.types import Size
from ..pictures.decoding import Pixels, checked_size
from ..pictures.formats import HEAD_BYTES, format_of
from ..pictures.lazy import LazyImages
from ..pictures.stacking import read_files, stack
from .archives import is_archive, open_archive
from .folders import scan_folder
from .inventory import Skipped
from .layouts import label_images
from .lists import read_list
from .matlab import read_matlab
from .unlabelled import StrPath

Images = TypeVar("Images", bound=Pixels | LazyImages, covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Faces(Generic[Images]):
    """A data set: `images` (N, H, W), with `labels` and `paths` to match, and what was `skipped`."""

    images: Images
    labels: NDArray[Any]
    paths: list[str]
    skipped: list[Skipped] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        count, height, width = self.images.shape
        people = len(np.unique(self.labels))
        return f"<Faces: {count} of {people} people, {height} × {width}, {len(self.skipped)} skipped>"


@overload
def load_faces(path: StrPath, *, size: Size | None = None, lazy: Literal[False] = False) -> Faces[Pixels]: ...
@overload
def load_faces(path: StrPath, *, size: Size | None = None, lazy: bool) -> Faces[Pixels | LazyImages]: ...
def load_faces(path: StrPath, *, size: Size | None = None, lazy: bool = False) -> Faces[Pixels | LazyImages]:
    """Load labelled faces as upright grey images.

    Parameters
    ----------
    path
        A folder with a folder for each person, a flat folder whose file names start with the person's,
        a zip or tar archive of either, a text file of ``path;label`` lines, or a MATLAB file.
    size
        (height, width). Each picture is scaled to cover it and cropped to the centre. Without it, all
        pictures must be of one size.
    lazy
        For a folder or a list, decode images only when they are indexed. Archives and MATLAB files are
        always read at once.

    Returns
    -------
    Faces
        Image files come in natural order of people and then of files, on the scale 0…255: uint8, or
        float32 if any has more than 8 bits. A MATLAB file keeps its order and its values.
    """
    source, size = Path(path).expanduser(), checked_size(size)
    if source.is_dir():
        inventory = scan_folder(source)
        paths, people = label_images(inventory)
        return _from_files(paths, people, sorted(inventory.skipped), size, lazy)
    if not source.is_file():
        raise FileNotFoundError(f"{source}: no such file or folder")
    with source.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(b"MATLAB ") or source.suffix.lower() == ".mat":
        images, labels = read_matlab(source, size)
        return Faces(images, labels, [f"{source}#{number}" for number in range(1, len(images) + 1)])
    if source.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{source}: spreadsheets cannot be read; save the list as CSV in UTF-8")
    if is_archive(source):
        with open_archive(source) as archive:
            paths, people = label_images(archive.inventory, is_archive=True)
            images = stack(paths, archive.jobs(paths), size)
        return Faces(images, np.array(people), paths, sorted(archive.inventory.skipped))
    if format_of(head):
        raise ValueError(f"{source}: this is one image, not a data set; give the folder that holds the faces")
    return _from_files(*read_list(source), size, lazy)


def _from_files(
    paths: list[str], labels: Sequence[str | int], skipped: list[Skipped], size: Size | None, lazy: bool
) -> Faces[Pixels | LazyImages]:
    images = LazyImages(paths, size) if lazy else read_files(paths, size)
    return Faces(images, np.array(labels), paths, skipped)
