"""Which face of a photograph is its subject."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base import progress
from .._base.labels import numbered, place_within_person
from .._base.stack import Stack
from .._base.threads import get_num_threads
from .._base.types import Array
from ..features.pcanet import PCANet
from ..pictures.alignment import Alignment
from ..pictures.decoding import picture_of
from ..pictures.naming import Skipped
from ..pictures.parallel import map_in_order
from ..pictures.stacking import Job
from ..recognition.matcher import Matcher
from ..recognition.recognizer import FaceRecognizer
from .finder import Face, Finder, detector_of, faces_in, one_picture

#: A face at the centre that spans this share of the picture's longer side is the one that was portrayed.
_PORTRAIT = 0.3
#: Otherwise the subject has this many times the area of any other face.
_DOMINANCE = 2.0
#: A face at this share of another's distance from the person is clearly the nearer.
_CLEARLY_NEARER = 0.9
#: Pictures of a person that are enough to know them among a few others.
_ENOUGH_REFERENCES = 10


def photo_features() -> PCANet:
    """Aligned faces line up well enough for finer cells than the default ones, which allow for loose crops."""
    return PCANet((8, 6), patch_size=5, cells=((8, 6), (4, 4), (4, 1)), size=80)


class Photograph(NamedTuple):
    name: str
    #: Width and height.
    size: tuple[int, int]
    faces: list[Face]

    @property
    def plain_subject(self) -> int | None:
        """The place of the face that the picture is plainly of, by its framing alone."""
        if len(self.faces) < 2:
            return 0 if self.faces else None
        boxes, centre = np.array([face.box for face in self.faces]), np.divide(self.size, 2)
        is_central = ((boxes[:, :2] < centre) & (centre < boxes[:, :2] + boxes[:, 2:])).all(axis=1)
        portrayed = np.flatnonzero(is_central & (boxes[:, 3] >= _PORTRAIT * max(self.size)))
        if len(portrayed) == 1:
            return int(portrayed[0])
        return 0 if boxes[0, 2:].prod() >= _DOMINANCE * boxes[1, 2:].prod() else None

    def skipped(self) -> Skipped:
        return Skipped(self.name, f"{len(self.faces)} faces and no clear subject" if self.faces else "no face found")


def survey(names: Sequence[str], jobs: Iterable[Job], finder: Finder, alignment: Alignment) -> list[Photograph]:
    """Find the faces for one job for each of ``names``. Only the crops are kept."""
    # A finder of the user's own may not be safe to call from two threads.
    detector, threads = detector_of(finder), 1 if callable(finder) else min(get_num_threads(), len(names))

    def look(job: Job) -> tuple[int, Photograph]:
        index, read = job
        picture = picture_of(names[index], read(), color=True)
        faces = [face for face in faces_in(picture, detector, alignment) if np.ptp(face.image)]
        return index, Photograph(names[index], picture.size, faces)

    found: dict[int, Photograph] = {}
    for index, photograph in map_in_order(look, iter(jobs), threads):
        found[index] = photograph
        progress.report("Finding faces", len(found) / len(names))
    return [found[index] for index in range(len(names))]


def subject_of(picture: Any, finder: Finder, alignment: Alignment) -> Array:
    """One picture's plain subject, or an error."""
    name, opened = one_picture(picture)
    (photograph,) = survey([name], [(0, lambda: opened)], finder, alignment)
    if (place := photograph.plain_subject) is None:
        raise ValueError(f"{name}: {photograph.skipped().reason}")
    return photograph.faces[place].image


def plain_subjects(photographs: Sequence[Photograph], alignment: Alignment) -> tuple[Array, Array]:
    """Each one's crop, and whether it has a subject. The crop is blank where it has none."""
    places = [photograph.plain_subject for photograph in photographs]
    crops = np.zeros((len(photographs), *alignment.shape), np.uint8)
    for crop, photograph, place in zip(crops, photographs, places, strict=True):
        if place is not None:
            crop[:] = photograph.faces[place].image
    return crops, np.array([place is not None for place in places], bool)


def left_out(photographs: Sequence[Photograph], found: Array) -> list[Skipped]:
    return [photographs[index].skipped() for index in np.flatnonzero(~found).tolist()]


def labelled_subjects(
    photographs: Sequence[Photograph], labels: Array, alignment: Alignment, known: Matcher | None = None
) -> tuple[Array, Array]:
    """As ``plain_subjects``, where each person's other pictures, and any ``known`` ones, also have a say."""
    crops, found = plain_subjects(photographs, alignment)
    counts = np.array([len(photograph.faces) for photograph in photographs], int)
    if (matcher := _of_references(crops, labels, counts, found, known)) is not None:
        for index in np.flatnonzero((counts > 1) & np.isin(labels, matcher.gallery.labels)).tolist():
            faces, own = [face.image for face in photographs[index].faces], matcher.gallery.labels == labels[index]
            distances = matcher.scorer.table(matcher.encode(Stack(faces)))[:, own].min(axis=1)
            place = _matching(distances, photographs[index].plain_subject, max(matcher.thresholds))
            crops[index], found[index] = (0, False) if place is None else (faces[place], True)
    if lost := [name for name in dict.fromkeys(labels[~found].tolist()) if name not in labels[found]]:
        path, reason = photographs[int(np.argmax(labels == lost[0]))].skipped()
        others = f" or of {len(lost) - 1} more people" if lost[1:] else ""
        raise ValueError(f"no picture of {lost[0]!r}{others} is left ({path}: {reason}); add one that shows them alone")
    return crops, found


def _of_references(crops: Array, labels: Array, counts: Array, found: Array, known: Matcher | None) -> Matcher | None:
    """A matcher of the people who have pictures with several faces, from the surest of their other pictures."""
    if counts.max(initial=0) < 2:
        return None
    known = known if known is not None and known.rate is not None else None
    has_surer: Any = np.isin(labels, labels[counts == 1]) | (
        known is not None and np.isin(labels, known.gallery.labels)
    )
    chosen = np.flatnonzero(np.isin(labels, labels[counts > 1]) & np.where(has_surer, counts == 1, found))
    chosen = chosen[place_within_person(numbered(labels[chosen])[1]) < _ENOUGH_REFERENCES]
    if not len(chosen):
        return known
    if known is not None:
        return known.enrolled(Stack(crops[chosen]), labels[chosen])
    return FaceRecognizer(photo_features()).fit(crops[chosen], labels[chosen])._fitted


def _matching(distances: Array, plain: int | None, threshold: float) -> int | None:
    nearest, runner_up = distances.argsort()[:2].tolist()
    if plain is not None and distances[plain] <= threshold:
        return plain
    # One of the faces is known to be the person's. So one that stands out may be a little beyond the threshold.
    stands_out = distances[nearest] <= _CLEARLY_NEARER * distances[runner_up]
    if distances[nearest] <= threshold / (_CLEARLY_NEARER if stands_out else 1):
        return int(nearest)
    return plain if plain is not None and distances[nearest] > _CLEARLY_NEARER * distances[plain] else None
