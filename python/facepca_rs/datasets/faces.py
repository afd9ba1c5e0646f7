"""Labelled data sets, as they are shipped."""

import mimetypes
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .._base import progress
from .._base.types import Array, Size
from ..pictures.decoding import checked_size, fitted_stack
from ..pictures.formats import HEAD_BYTES, format_of
from ..pictures.lazy import LazyImages
from ..pictures.stacking import read_files, stack
from .archives import is_archive, open_archive
from .arrays import Variables, faces_of
from .folders import scan_folder
from .inventory import Skipped
from .layouts import checked_pattern, label_images
from .lists import read_list, read_text
from .matlab import matlab_variables
from .numpy_files import npy_variables, npz_variables
from .pixel_tables import delimiter_of, table_variables
from .unlabelled import StrPath

_SPREADSHEETS = (".xlsx", ".xls", ".ods")
#: These are zip files inside, and may hold pictures.
_DOCUMENTS = (*_SPREADSHEETS, ".docx", ".pptx", ".odt", ".epub", ".whl", ".pt", ".pth", ".keras")

Pattern = str | re.Pattern[str] | None
Images = TypeVar("Images", bound=Array | LazyImages, covariant=True)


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
def load_faces(
    path: StrPath, *, size: Size | None = None, lazy: Literal[False] = False, person: Pattern = None
) -> Faces[Array]: ...
@overload
def load_faces(path: StrPath, *, size: Size | None = None, lazy: bool, person: Pattern = None) -> Faces[Any]: ...
def load_faces(path: StrPath, *, size: Size | None = None, lazy: bool = False, person: Pattern = None) -> Faces[Any]:
    """Load labelled faces as upright grey images.

    Parameters
    ----------
    path
        A folder with a folder for each person, a flat folder whose file names start with the person's,
        a zip or tar archive of either, a text file of ``path;label`` lines, or a file of arrays
        (MATLAB, HDF5, ``.npz``, ``.npy`` or a CSV table of pixels).
    size
        (height, width). Each picture is scaled to cover it and cropped to the centre. Without it, all
        pictures must be of one size.
    lazy
        For a folder or a list, decode images only when they are indexed. Archives and array files are
        always read at once.
    person
        For a folder or an archive whose layout can be read in more than one way: a regular expression
        that is searched for in each picture's relative path. Its group 1 is the person.

    Returns
    -------
    Faces
        Image files come in natural order of people and then of files, on the scale 0…255: uint8, or
        float32 if any has more than 8 bits. An array file keeps its order and its values.
    """
    source, size, pattern = Path(path).expanduser(), checked_size(size), checked_pattern(person)
    if source.is_dir():
        inventory = scan_folder(source)
        paths, people = label_images(inventory, pattern, is_archive=False)
        return _from_files(paths, people, sorted(inventory.skipped), size, lazy)
    if not source.is_file():
        raise FileNotFoundError(f"{source}: no such file or folder")
    with source.open("rb") as file:
        head = file.read(HEAD_BYTES)
    open_variables = _array_reader(source, head)
    if open_variables is None and source.suffix.lower() not in _DOCUMENTS and is_archive(source):
        with open_archive(source) as archive:
            paths, people = label_images(archive.inventory, pattern, is_archive=True)
            images = stack(paths, archive.jobs(paths), size)
        return Faces(images, np.array(people), paths, sorted(archive.inventory.skipped))
    if open_variables is None:
        _refuse_unless_text(source, head)
        open_variables = table_variables if delimiter_of(read_text(source, 1 << 22)) else None
    if pattern:
        raise ValueError(
            f"{source}: person= reads the paths in a folder or an archive, and this file has labels of its own"
        )
    if open_variables is None:
        return _from_files(*read_list(source), size, lazy)
    with open_variables(source) as variables:
        images, labels = faces_of(
            str(source), variables, is_matlab=head[:7] == b"MATLAB " or source.suffix.lower() == ".mat"
        )
    images = fitted_stack(str(source), images, size)
    progress.report("Reading images", 1.0)
    return Faces(images, labels, [f"{source}#{number}" for number in range(1, len(images) + 1)])


def _array_reader(source: Path, head: bytes) -> Callable[[Path], AbstractContextManager[Variables]] | None:
    if head.startswith((b"MATLAB ", b"\x89HDF")) or source.suffix.lower() == ".mat":
        return matlab_variables
    return (
        npy_variables if head.startswith(b"\x93NUMPY") else npz_variables if source.suffix.lower() == ".npz" else None
    )


def _refuse_unless_text(source: Path, head: bytes) -> None:
    kind = mimetypes.guess_type(source)[0]
    if source.suffix.lower() in _SPREADSHEETS:
        raise ValueError(f"{source}: spreadsheets cannot be read; save the list as CSV in UTF-8")
    if format_of(head):
        raise ValueError(f"{source}: this is one image, not a data set; give the folder that holds the faces")
    if b'facepca_rs":' in head[:64]:
        raise ValueError(f"{source}: this is a model file, not a data set")
    if head.startswith(b"\x80") or source.suffix.lower() in (".pkl", ".pkz", ".pickle"):
        raise ValueError(f"{source}: this is a pickle, which can run code and is never read; save it with numpy.savez")
    # Text in UTF-16 has zeros too, and is told to become UTF-8 when it is read.
    if head.startswith(b"%PDF") or (b"\0" in head and head[:2] not in (b"\xff\xfe", b"\xfe\xff")):
        what = f"a file of type {kind}" if kind else "a binary file"
        raise ValueError(
            f"{source}: this is {what}, not a data set; give a folder, an archive, a list or an array file"
        )


def _from_files(
    paths: list[str], labels: Sequence[str | int], skipped: list[Skipped], size: Size | None, lazy: bool
) -> Faces[Array | LazyImages]:
    images = LazyImages(paths, size) if lazy else read_files(paths, size)
    return Faces(images, np.array(labels), paths, skipped)
