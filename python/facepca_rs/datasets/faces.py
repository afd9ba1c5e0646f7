"""Labelled data sets, as they are shipped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from .._base import progress
from .._base.checks import flag
from .._base.types import Array, Size
from ..photos.finder import Finder
from ..photos.survey import Photograph, plain_subjects, survey, without_subject
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.decoding import checked_size, fitted_stack
from ..pictures.lazy import LazyImages
from ..pictures.naming import Skipped
from ..pictures.stacking import file_jobs, stack
from .opening import DataSet, Pattern, open_data_set
from .unlabelled import StrPath


@dataclass(frozen=True, eq=False, repr=False)
class Faces[Images: Array | LazyImages]:
    """A data set: `images` (N, H, W), with `labels` and `paths` to match, and what was `skipped`."""

    images: Images
    labels: NDArray[Any]
    paths: list[str]
    skipped: list[Skipped] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        count, height, width = self.images.shape[:3]
        people = len(np.unique(self.labels))
        return f"<Faces: {count} of {people} people, {height} × {width}, {len(self.skipped)} skipped>"


@overload
def load_faces(
    path: StrPath,
    *,
    size: Size | None = None,
    lazy: Literal[False] = False,
    person: Pattern = None,
    color: bool = False,
    find_faces: bool = False,
    finder: Finder = None,
) -> Faces[Array]: ...
@overload
def load_faces(
    path: StrPath,
    *,
    size: Size | None = None,
    lazy: bool,
    person: Pattern = None,
    color: bool = False,
    find_faces: bool = False,
    finder: Finder = None,
) -> Faces[Any]: ...
def load_faces(
    path: StrPath,
    *,
    size: Size | None = None,
    lazy: bool = False,
    person: Pattern = None,
    color: bool = False,
    find_faces: bool = False,
    finder: Finder = None,
) -> Faces[Any]:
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
    color
        Give RGB bytes, (N, H, W, 3), and not grey.
    find_faces, finder
        Take the pictures as photographs, and give the face that each one's framing points to, aligned, at 80 × 64
        or ``size``. Those with no face or no clear subject are listed in ``skipped``.
        ``finder`` is as for ``find_faces``.

    Returns
    -------
    Faces
        Image files come in natural order of people and then of files, on the scale 0…255: uint8, or
        float32 if any has more than 8 bits. An array file keeps its order and its values.
    """
    size = checked_size(size)
    if finder is not None and not find_faces:
        raise ValueError("a finder is used only with find_faces=True")
    with open_data_set(path, person) as data:
        return faces_of(data, size, lazy, flag("color", color), flag("find_faces", find_faces), finder)


def faces_of(
    data: DataSet,
    size: Size | None,
    lazy: bool = False,
    color: bool = False,
    find_faces: bool = False,
    finder: Finder = None,
) -> Faces[Any]:
    if not find_faces:
        return cropped_faces(data, size, lazy, color)
    if color:
        raise ValueError("aligned faces are grey: give color=True or find_faces=True, not both")
    alignment = GREY_CROP.sized(size)
    return subject_faces(data, survey(data.paths, data.jobs(data.paths), finder, [alignment]), alignment)


def cropped_faces(data: DataSet, size: Size | None, lazy: bool = False, color: bool = False) -> Faces[Any]:
    images: Array | LazyImages
    if data.images is not None:
        images = fitted_stack(data.paths[0].rpartition("#")[0], data.images, size, color)
        progress.report("Reading images", 1.0)
    elif lazy and data.jobs is file_jobs:
        images = LazyImages(data.paths, size, color)
    else:
        images = stack(data.paths, data.jobs(data.paths), size, color)
    return Faces(images, data.labels, data.paths, data.skipped)


def subject_faces(data: DataSet, photographs: Sequence[Photograph], alignment: Alignment) -> Faces[Array]:
    crops, found = plain_subjects(photographs, alignment)
    skipped = data.skipped + without_subject(photographs)
    return Faces(crops[found], data.labels[found], list(compress(data.paths, found)), skipped)
