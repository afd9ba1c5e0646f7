"""Opens a data set of any kind: who is in each picture, and how to get at its content."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..pictures.naming import Skipped
from ..pictures.stacking import Job, file_jobs, usual_side
from .archives import open_archive
from .arrays import Variables, images_of
from .file_kinds import Kind, kind_of
from .folders import scan_folder
from .inventory import Inventory
from .label_files import labels_beside
from .layouts import checked_pattern, label_images
from .lists import read_list
from .matlab import matlab_variables
from .numpy_files import npy_variable, npz_variables
from .pixel_tables import pixel_table, table_variables
from .unlabelled import StrPath

type Pattern = str | re.Pattern[str] | None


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
def open_data_set(path: StrPath, person: Pattern, is_labelled: bool = True) -> Iterator[DataSet]:
    """Unless ``is_labelled``, nobody asks who is who, and the labels mean nothing."""
    source, pattern = Path(path).expanduser(), checked_pattern(person)

    def of_inventory(inventory: Inventory, jobs: Callable[[Sequence[str]], Iterable[Job]]) -> DataSet:
        if is_labelled:
            paths, people = label_images(inventory, pattern, is_archive=jobs is not file_jobs)
        else:
            people = paths = [image.path for image in inventory.sorted_images()]
        return DataSet(paths, np.array(people), sorted(inventory.skipped), jobs)

    if source.is_dir():
        yield of_inventory(scan_folder(source), file_jobs)
        return
    if not source.is_file():
        raise FileNotFoundError(f"{source}: no such file or folder")
    kind = kind_of(source)
    if kind == "archive":
        with open_archive(source) as archive:
            yield of_inventory(archive.inventory, archive.jobs)
        return
    if pattern:
        raise ValueError(
            f"{source}: person= reads the paths in a folder or an archive, and this file has its own labels"
        )
    if (opened := _variables(source, kind, is_labelled)) is None:
        paths, listed, skipped = read_list(source)
        yield DataSet(paths, np.array(listed), skipped, file_jobs)
        return
    with opened as variables:
        images, labels = images_of(str(source), variables, is_matlab=kind == "matlab", is_labelled=is_labelled)
    paths = [f"{source}#{number}" for number in range(1, len(images) + 1)]
    yield DataSet(paths, labels, [], partial(_array_jobs, images), images)


def _variables(source: Path, kind: Kind, is_labelled: bool) -> AbstractContextManager[Variables] | None:
    """None for a list."""
    if kind in ("matlab", "hdf5"):
        return matlab_variables(source, kind == "matlab")
    if kind == "npz":
        return npz_variables(source)
    if kind == "npy":
        images = npy_variable(source)
        return nullcontext({source.stem: images} | (labels_beside(source, images.shape) if is_labelled else {}))
    return (table := pixel_table(source)) and table_variables(table, is_labelled)


def _array_jobs(images: Array, paths: Sequence[str]) -> Iterator[Job]:
    return enumerate(partial(images.__getitem__, int(path.rpartition("#")[2]) - 1) for path in paths)
