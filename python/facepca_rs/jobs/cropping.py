"""Photographs to a cropped data set."""

from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from .._base.progress import report
from .._base.types import Size
from ..datasets.opening import Pattern, open_data_set
from ..datasets.unlabelled import StrPath
from ..photos.survey import Photograph, survey_each, without_subject
from ..pictures.alignment import GREY_CROP
from ..pictures.decoding import checked_size
from ..pictures.formats import has_image_suffix
from ..pictures.naming import Skipped, unreadable
from .data import note_left_out, note_passed_over, refuse_faceless
from .folders import OutputFolder, file_name
from .outputs import write_picture


class Cropped(NamedTuple):
    #: The label of each crop that was written.
    labels: list[Any]
    skipped: list[Skipped]
    #: The files that could not be read.
    errors: list[Skipped]


def crop(data: StrPath, output: StrPath, *, size: Size | None = None, person: Pattern = None) -> Cropped:
    """Write each photograph's subject, aligned and grey, into a folder for each person."""
    alignment, root = GREY_CROP.sized(checked_size(size)), Path(data).expanduser()
    with open_data_set(data, person) as opened:
        folder = OutputFolder(output, "crop", [root, *map(Path, opened.paths)])
        note_passed_over(opened.skipped)
        outcomes = survey_each(opened.paths, opened.jobs(opened.paths), None, [alignment])
    errors = [
        unreadable(path, one) for path, one in zip(opened.paths, outcomes, strict=True) if isinstance(one, Exception)
    ]
    read = [
        (one, label) for one, label in zip(outcomes, opened.labels.tolist(), strict=True) if isinstance(one, Photograph)
    ]
    if not errors:
        refuse_faceless(data, [one for one, _ in read])
    note_left_out(missed := without_subject([one for one, _ in read]))
    subjects = [(one, label, place) for one, label in read if (place := one.subject()) is not None]
    with folder:
        # A picture that has moved to another person's folder has a new path, so all of this data set's crops go.
        folder.clear([root, *map(Path, opened.paths)])
        for done, (one, label, place) in enumerate(subjects):
            report("Writing", done / len(subjects))
            stem = Path(one.name).stem if has_image_suffix(one.name) else Path(one.name).name
            with folder.writing(Path(file_name(label), f"{file_name(stem)}.png"), Path(one.name)) as target:
                write_picture(target, Image.fromarray(one.crops[alignment][place]))
    return Cropped([label for _, label, _ in subjects], opened.skipped + missed, errors)
