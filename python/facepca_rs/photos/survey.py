"""The faces of many photographs, and which of each its framing points to."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._base import progress
from .._base.errors import raise_together
from .._base.parallel import map_in_order
from .._base.types import Array
from ..pictures.alignment import Alignment
from ..pictures.decoding import picture_of
from ..pictures.naming import Skipped
from ..pictures.stacking import Job
from .finder import Finder, crops_of, detector_of, largest_first, one_picture, threads_for

#: A face at the centre that spans this share of the picture's longer side is the one that was portrayed.
_PORTRAIT = 0.3
#: Otherwise the subject has this many times the area of any other face.
DOMINANCE = 2.0


class Photograph(NamedTuple):
    name: str
    #: Width and height.
    size: tuple[int, int]
    #: Of the faces, largest first.
    boxes: Array
    #: The faces in each framing that was asked for.
    crops: dict[Alignment, Array]
    #: The user has pointed to its one face.
    is_chosen: bool = False

    @classmethod
    def of_face(cls, name: str, crop: Array, alignment: Alignment, is_chosen: bool = False) -> Self:
        size = alignment.width, alignment.height
        return cls(name, size, np.array([[0.0, 0.0, *size]]), {alignment: crop[None]}, is_chosen)

    def subject(self, among: Array | None = None) -> int | None:
        """The place of the face that the picture is plainly of, by its framing alone."""
        places = np.arange(len(self.boxes)) if among is None else among
        if len(places) < 2:
            return int(places[0]) if len(places) else None
        boxes, centre = self.boxes[places], np.divide(self.size, 2)
        is_central = ((boxes[:, :2] < centre) & (centre < boxes[:, :2] + boxes[:, 2:])).all(axis=1)
        portrayed = places[is_central & (boxes[:, 2:].max(axis=1) >= _PORTRAIT * max(self.size))]
        if len(portrayed) == 1:
            return int(portrayed[0])
        return int(places[0]) if boxes[0, 2:].prod() >= DOMINANCE * boxes[1, 2:].prod() else None

    @property
    def why_no_subject(self) -> str:
        return f"{len(self.boxes)} faces and no clear subject" if len(self.boxes) else "no face found"


def survey(
    names: Sequence[str], jobs: Iterable[Job], finder: Finder, alignments: Sequence[Alignment]
) -> list[Photograph]:
    outcomes = survey_each(names, jobs, finder, alignments)
    raise_together([outcome for outcome in outcomes if isinstance(outcome, Exception)])
    return [outcome for outcome in outcomes if isinstance(outcome, Photograph)]


def survey_each(
    names: Sequence[str], jobs: Iterable[Job], finder: Finder, alignments: Sequence[Alignment]
) -> list[Photograph | Exception]:
    """Find the faces for one job for each of ``names``, or keep the error. Of the pixels, only the crops are kept."""
    detector = detector_of(finder)

    def look(job: Job) -> tuple[int, Photograph | ValueError | OSError]:
        index, read = job
        try:
            picture = picture_of(names[index], read(), color=True)
        except (ValueError, OSError) as error:
            return index, error
        faces = largest_first(detector(picture))
        crops = {alignment: crops_of(picture, faces, alignment) for alignment in alignments}
        show = np.array([np.ptp(crop) > 0 for crop in crops[alignments[0]]], bool)
        return index, Photograph(
            names[index], picture.size, faces.boxes[show], {key: crops[key][show] for key in crops}
        )

    found: dict[int, Any] = {}
    for index, outcome in map_in_order(look, jobs, threads_for(finder, len(names))):
        found[index] = outcome
        progress.report("Finding faces", len(found) / len(names))
    return [found[index] for index in range(len(names))]


def subject_of(picture: Any, finder: Finder, alignment: Alignment) -> Array:
    """One picture's plain subject, or an error."""
    name, opened = one_picture(picture)
    (photograph,) = survey([name], [(0, lambda: opened)], finder, [alignment])
    if (place := photograph.subject()) is None:
        raise ValueError(f"{name}: {photograph.why_no_subject}")
    return np.asarray(photograph.crops[alignment][place])


def plain_subjects(photographs: Sequence[Photograph], alignment: Alignment) -> tuple[Array, Array]:
    """Each one's crop, and whether it has a subject. The crop is blank where it has none."""
    places = [photograph.subject() for photograph in photographs]
    crops = np.zeros((len(photographs), *alignment.shape), np.uint8)
    for crop, photograph, place in zip(crops, photographs, places, strict=True):
        if place is not None:
            crop[:] = photograph.crops[alignment][place]
    return crops, np.array([place is not None for place in places], bool)


def without_subject(photographs: Sequence[Photograph]) -> list[Skipped]:
    return [Skipped(one.name, one.why_no_subject) for one in photographs if one.subject() is None]
