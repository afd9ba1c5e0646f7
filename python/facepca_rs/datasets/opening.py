"""Opens a data set of any kind: who is in each picture, and how to get at its content."""

import mimetypes
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..pictures.formats import HEAD_BYTES, format_of
from ..pictures.naming import Skipped
from ..pictures.stacking import Job, file_jobs, usual_side
from .archives import is_archive, open_archive
from .arrays import Variables, faces_of
from .folders import scan_folder
from .layouts import checked_pattern, label_images
from .lists import read_list, read_text
from .matlab import matlab_variables
from .numpy_files import npy_variables, npz_variables
from .pixel_tables import delimiter_of, table_variables
from .unlabelled import StrPath

Pattern = str | re.Pattern[str] | None

_SPREADSHEETS = (".xlsx", ".xls", ".ods")
#: These are zip files inside, and may hold pictures.
_DOCUMENTS = (*_SPREADSHEETS, ".docx", ".pptx", ".odt", ".epub", ".whl", ".pt", ".pth", ".keras")


class DataSet(NamedTuple):
    paths: list[str]
    labels: Array
    skipped: list[Skipped]
    #: For some of the paths: each one's place among those, and a call that gives its content.
    jobs: Callable[[Sequence[str]], Iterable[Job]]
    #: The images of an array file, which are read already.
    images: Array | None = None

    def usual_side(self) -> float:
        if self.images is not None:
            return int(max(self.images.shape[1:3]))
        return usual_side(self.paths, self.jobs)


@contextmanager
def open_data_set(path: StrPath, person: Pattern) -> Iterator[DataSet]:
    source, pattern = Path(path).expanduser(), checked_pattern(person)
    if source.is_dir():
        inventory = scan_folder(source)
        paths, people = label_images(inventory, pattern, is_archive=False)
        yield DataSet(paths, np.array(people), sorted(inventory.skipped), file_jobs)
        return
    if not source.is_file():
        raise FileNotFoundError(f"{source}: no such file or folder")
    with source.open("rb") as file:
        head = file.read(HEAD_BYTES)
    open_variables = _array_reader(source, head)
    if open_variables is None and source.suffix.lower() not in _DOCUMENTS and is_archive(source):
        with open_archive(source) as archive:
            paths, people = label_images(archive.inventory, pattern, is_archive=True)
            yield DataSet(paths, np.array(people), sorted(archive.inventory.skipped), archive.jobs)
        return
    if open_variables is None:
        _refuse_unless_text(source, head)
        open_variables = table_variables if delimiter_of(read_text(source, 1 << 22)) else None
    if pattern:
        raise ValueError(
            f"{source}: person= reads the paths in a folder or an archive, and this file has its own labels"
        )
    if open_variables is None:
        paths, listed, skipped = read_list(source)
        yield DataSet(paths, np.array(listed), skipped, file_jobs)
        return
    with open_variables(source) as variables:
        is_matlab = head.startswith(b"MATLAB ") or source.suffix.lower() == ".mat"
        images, labels = faces_of(str(source), variables, is_matlab=is_matlab)
    paths = [f"{source}#{number}" for number in range(1, len(images) + 1)]
    yield DataSet(paths, labels, [], partial(_array_jobs, images), images)


def _array_jobs(images: Array, paths: Sequence[str]) -> Iterator[Job]:
    return enumerate(partial(images.__getitem__, int(path.rpartition("#")[2]) - 1) for path in paths)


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
