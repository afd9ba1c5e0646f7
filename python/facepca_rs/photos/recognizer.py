"""A face finder before a FaceRecognizer."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.estimator import Estimator, clone
from .._base.labels import as_labels, check_same_kind, each_labelled
from .._base.types import Array, Shape
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.naming import Skipped, named_pictures
from ..recognition.recognizer import FaceRecognizer
from .finder import Face, Finder, detector_of, faces_in, one_picture
from .subjects import Photograph, labelled_subjects, left_out, photo_features, plain_subjects, subject_of, survey


class Match(NamedTuple):
    """One face of a picture, and who it is."""

    #: x, y, width and height, in pixels of the upright picture.
    box: tuple[float, float, float, float]
    #: The person, or None for a stranger.
    label: Any
    #: The nearest person and the distance to them, also for a stranger.
    nearest: Any
    distance: float


class Photos(NamedTuple):
    alignment: Alignment
    recognizer: FaceRecognizer
    skipped: list[Skipped]

    @property
    def shape(self) -> Shape:
        return self.alignment.shape


class PhotoRecognizer(Estimator[Photos]):
    """Finds, aligns and names the faces in ordinary photographs.

    A picture is a path, a Pillow image, or an RGB or grey array, of any size.

    Parameters
    ----------
    recognizer
        A ``FaceRecognizer``, which is cloned. None is the default one, with PCANet's cells made finer.
    finder
        As for ``find_faces``. A model file does not keep it: set ``finder`` again after loading.
    """

    _needs_labels = True

    def __init__(self, recognizer: FaceRecognizer | None = None, *, finder: Finder = None) -> None:
        self.recognizer = recognizer
        self.finder = finder

    @classmethod
    def _around(cls, fitted: FaceRecognizer, alignment: Alignment) -> Self:
        model = cls(clone(fitted))
        model._state = Photos(alignment, fitted, [])
        return model

    def _new_recognizer(self) -> FaceRecognizer:
        if not isinstance(self.recognizer, FaceRecognizer | None):
            raise TypeError(f"recognizer={self.recognizer!r} must be a FaceRecognizer or None")
        made: FaceRecognizer = clone(self.recognizer) or FaceRecognizer(photo_features())
        return made

    def _survey(self, pictures: Any, alignment: Alignment) -> list[Photograph]:
        named = named_pictures(pictures)
        return survey([name for name, _ in named], enumerate(read for _, read in named), self.finder, alignment)

    def fit(self, pictures: Any, labels: Any) -> Self:
        """Enrol each picture's subject. Pictures with no face, or no clear subject, are listed in ``skipped_``."""
        recognizer, alignment = self._new_recognizer(), GREY_CROP
        photographs = self._survey(pictures, alignment)
        labels = as_labels(labels, len(photographs))
        crops, found = labelled_subjects(photographs, labels, alignment)
        self._assign(Photos(alignment, recognizer.fit(crops[found], labels[found]), left_out(photographs, found)))
        return self

    def enroll(self, pictures: Any, labels: Any) -> Self:
        """Add pictures of new or known people. One label serves for all the pictures."""
        alignment, recognizer, _ = self._fitted
        photographs = self._survey(pictures, alignment)
        labels = each_labelled(labels, len(photographs), recognizer.labels_)
        crops, found = labelled_subjects(photographs, labels, alignment, recognizer._fitted)
        return self._change(lambda model: model.enroll(crops[found], labels[found]), left_out(photographs, found))

    def remove(self, label: Any) -> Self:
        """Delete a person's templates."""
        return self._change(lambda model: model.remove(label), [])

    def recalibrate(self, false_accept_rate: float) -> Self:
        """Move the thresholds to another rate."""
        return self._change(lambda model: model.recalibrate(false_accept_rate), self.skipped_)

    def _change(self, change: Callable[[FaceRecognizer], FaceRecognizer], skipped: list[Skipped]) -> Self:
        with self._lock:
            self._state = Photos(self._fitted.alignment, change(copy.copy(self.recognizer_)), skipped)
        return self

    def predict(self, pictures: Any) -> Array:
        """The nearest person to each picture's subject, also for a stranger. None where there is no clear subject."""
        alignment, recognizer, _ = self._fitted
        crops, found = plain_subjects(self._survey(pictures, alignment), alignment)
        if found.all():
            return recognizer.predict(crops)
        labels = np.full(len(found), None)
        labels[found] = recognizer.predict(crops[found])
        return labels

    def score(self, pictures: Any, labels: Any) -> float:
        """The share of pictures that ``predict`` names rightly. One without a clear subject is an error."""
        predicted = self.predict(pictures)
        expected = as_labels(labels, len(predicted))
        check_same_kind(self.labels_, expected)
        return float(np.mean(predicted == expected))

    def identify(self, picture: Any) -> list[Match]:
        """Every face in one picture, largest first."""
        return self._named(faces_in(one_picture(picture)[1], detector_of(self.finder), self._fitted.alignment))

    def _named(self, faces: Sequence[Face]) -> list[Match]:
        if not faces:
            return []
        found = self.recognizer_.identify([face.image for face in faces])
        columns = found.labels.tolist(), found.nearest.tolist(), found.distances.tolist()
        return [Match(face.box, *row) for face, *row in zip(faces, *columns, strict=True)]

    def _subject(self, picture: Any) -> Array:
        return subject_of(picture, self.finder, self._fitted.alignment)

    def verify(self, a: Any, b: Any) -> bool:
        """Whether two pictures' subjects are one person, who need not be enrolled."""
        return bool(self.recognizer_.verify(self._subject(a), self._subject(b)))

    def distance(self, a: Any, b: Any, *, scaled: bool = True) -> float:
        """The distance between two pictures' subjects."""
        return float(self.recognizer_.distance(self._subject(a), self._subject(b), scaled=scaled))

    @property
    def recognizer_(self) -> FaceRecognizer:
        """The fitted recognizer of aligned crops."""
        return self._fitted.recognizer

    @property
    def skipped_(self) -> list[Skipped]:
        """The pictures that the last ``fit`` or ``enroll`` left out, as (path, reason). It is not saved."""
        return self._fitted.skipped

    @property
    def labels_(self) -> Array:
        return self.recognizer_.labels_

    @property
    def classes_(self) -> Array:
        return self.recognizer_.classes_

    @property
    def threshold_(self) -> float:
        return self.recognizer_.threshold_

    @property
    def pair_threshold_(self) -> float:
        return self.recognizer_.pair_threshold_
