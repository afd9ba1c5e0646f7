"""A face finder before a FaceRecognizer."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from .._base import checks
from .._base.estimator import Classifier, clone
from .._base.labels import as_labels, check_same_kind, each_labelled
from .._base.sources import as_sources, source_of
from .._base.types import Array, Shape, Size
from ..features.remembering import remembering
from ..pictures import video
from ..pictures.alignment import Alignment
from ..pictures.naming import Skipped, named, one_or_several
from ..recognition.methods import make_features, usual_method
from ..recognition.recognizer import FaceRecognizer
from ..recognition.suspects import Suspect
from .appearances import Appearance, Sighting, Step, Watcher
from .finder import Face, Finder, crops_of, detector_of, largest_first, one_picture, threads_for
from .subjects import Subjects, subject_of_video
from .survey import Photograph, plain_subjects, subject_of, survey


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


class PhotoRecognizer(Classifier[Photos]):
    """Finds, aligns and names the faces in ordinary photographs and videos.

    A picture is a path, a Pillow image, or an RGB or grey array, of any size and any way up.

    Parameters
    ----------
    recognizer
        A ``FaceRecognizer``, which is cloned. None is ``FaceRecognizer("sface")``, which is pretrained.
        With ``"pcanet"``, its cells are made finer, as suits aligned faces.
    finder
        As for ``find_faces``. A model file does not keep it: set ``finder`` again after loading.
    """

    def __init__(self, recognizer: FaceRecognizer | None = None, *, finder: Finder = None) -> None:
        self.recognizer = recognizer
        self.finder = finder

    def _new_recognizer(self) -> FaceRecognizer:
        if not isinstance(self.recognizer, FaceRecognizer | None):
            raise TypeError(f"recognizer={self.recognizer!r} must be a FaceRecognizer or None")
        made: FaceRecognizer = clone(self.recognizer) or FaceRecognizer(usual_method(photographs=True))
        if isinstance(made.features, str):
            made.features = make_features(made.features)._for_photographs()
        return made

    def _framing(self, size: Size | None = None) -> Alignment:
        """Of the next fit. A pretrained network has one size."""
        framing = self._new_recognizer()._traits.framing
        return framing if framing.colour else framing.sized(size)

    def _survey(self, pictures: Sequence[Any], alignment: Alignment) -> list[Photograph]:
        places = [place for place, picture in enumerate(pictures) if not isinstance(picture, Face)]
        names, reads = ([named(place, pictures[place])[part] for place in places] for part in (0, 1))
        surveyed = iter(survey(names, enumerate(reads), self.finder, [alignment]) if places else [])  # type: ignore[arg-type]
        return [
            Photograph.of_face(one._file or f"face {place}", one._crop(alignment), alignment, True)
            if isinstance(one, Face)
            else next(surveyed)
            for place, one in enumerate(pictures)
        ]

    def fit(self, pictures: Any, labels: Any, sources: Any = None) -> Self:
        """Enrol each picture's subject. Pictures with no face, or no clear subject, are listed in ``skipped_``.

        A ``Face`` from ``find_faces`` is its own subject. A file is its own source, unless ``sources`` names another.
        """
        pictures, alignment = _listed(pictures), self._framing()
        labels, sources = as_labels(labels, len(pictures)), _sources(pictures, sources)
        return self._fit_surveyed(self._survey(pictures, alignment), labels, sources, alignment)

    def _fit_surveyed(
        self,
        photographs: list[Photograph],
        labels: Array,
        sources: Array,
        alignment: Alignment,
        optional: Array | bool = False,
    ) -> Self:
        recognizer = self._new_recognizer()
        with remembering():
            chosen = Subjects(None, recognizer, alignment).of(photographs, labels, optional)
            recognizer.fit(chosen.crops, labels[chosen.places], sources[chosen.places])
        self._assign(Photos(alignment, recognizer, chosen.skipped))
        return self

    def enroll(self, pictures: Any, labels: Any, sources: Any = None, *, trust: bool = False) -> Self:
        """Add pictures of new or known people. One label serves for all the pictures.

        A picture may also be a ``Face`` from ``find_faces``, or the path of a video, whose subject's best and most
        varied frames are taken. A face that is another enrolled person's is left out, unless you ``trust`` the label.
        """
        pictures, (alignment, recognizer, _) = _listed(pictures), self._fitted
        labels, sources = each_labelled(labels, len(pictures), recognizer.labels_), _sources(pictures, sources)
        trust = checks.flag("trust", trust)
        are_videos = np.array(
            [isinstance(one, str | os.PathLike) and video.is_video(Path(one)) for one in pictures], bool
        )
        places = np.flatnonzero(~are_videos).tolist()
        photographs = self._survey([pictures[place] for place in places], alignment)
        for place in np.flatnonzero(are_videos).tolist():
            steps = self._watch(pictures[place])
            frames = subject_of_video(os.fspath(pictures[place]), steps, labels[place].item(), alignment, trust)
            photographs, places = photographs + frames, places + [place] * len(frames)
        labels, sources = labels[places], sources[places]
        with remembering():
            chosen = Subjects(recognizer._fitted, recognizer, alignment, trust).of(photographs, labels)
            return self._change(
                lambda model: model.enroll(chosen.crops, labels[chosen.places], sources[chosen.places]), chosen.skipped
            )

    def remove(self, label: Any = None, *, source: Any = None) -> Self:
        """Delete a person's templates, or those from one file, or with both, that person's from that file."""
        return self._change(lambda model: model.remove(label, source=source), [])

    def rename(self, old: Any, new: Any) -> Self:
        """Give a person another label. If someone has it already, the two become one person."""
        return self._change(lambda model: model.rename(old, new), self.skipped_)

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
        crops, found = plain_subjects(self._survey(_listed(pictures), alignment), alignment)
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

    def identify(self, picture: Any, *, threshold: float | None = None) -> list[Match]:
        """Every face in one picture, largest first. ``threshold`` is as for ``FaceRecognizer.identify``."""
        (alignment, recognizer, _), opened = self._fitted, one_picture(picture)[1]
        faces = largest_first(detector_of(self.finder)(opened))
        if not len(faces.boxes):
            return []
        found = recognizer.identify(crops_of(opened, faces, alignment), threshold=threshold)
        columns = (
            map(tuple, faces.boxes.tolist()),
            found.labels.tolist(),
            found.nearest.tolist(),
            found.distances.tolist(),
        )
        return list(map(Match, *columns, strict=True))

    def identify_video(self, video: Any, *, threshold: float | None = None, fps: float = 25) -> Iterator[Appearance]:
        """One ``Appearance`` for each face that is followed through a video, as soon as its track has ended.

        ``video`` is a path, or an iterable of pictures that come at ``fps`` a second. If a file is damaged, the
        error comes after all that could be read.
        """
        return (appearance for step in self._watch(video, threshold, fps) for appearance, _ in step.ended)

    def follow(self, video: Any, *, threshold: float | None = None, fps: float = 25) -> Iterator[list[Sighting]]:
        """As ``identify_video``, but for each frame at once: its faces, and who each one's track seems to be so far."""
        return (step.sightings for step in self._watch(video, threshold, fps) if step.frame)

    def _watch(self, source: Any, threshold: float | None = None, fps: float = 25) -> Iterator[Step]:
        alignment, recognizer, _ = self._fitted
        threshold, fps = (
            None if threshold is None else checks.distance("threshold", threshold),
            checks.positive("fps", fps),
        )
        detector = detector_of(self.finder, is_thorough=False)
        if isinstance(source, str | os.PathLike):
            frames, threads = video.frames(Path(source).expanduser()), threads_for(self.finder)
        else:
            # Working ahead would make a camera's names late.
            frames, threads = (video.Frame(at, at / fps, one_picture(one)[1]) for at, one in enumerate(source)), 1
        return Watcher(recognizer._fitted, threshold).watch(frames, detector, alignment, threads)

    def _load_networks(self) -> None:
        detector_of(self.finder)
        self.recognizer_._fitted.features._load_weights()

    def _subject(self, picture: Any) -> Array:
        alignment = self._fitted.alignment
        if isinstance(picture, Face):
            return picture._crop(alignment)
        return subject_of(picture, self.finder, alignment)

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
    def sources_(self) -> Array:
        return self.recognizer_.sources_

    @property
    def suspects_(self) -> list[Suspect]:
        return self.recognizer_.suspects_

    @property
    def classes_(self) -> Array:
        return self.recognizer_.classes_

    @property
    def threshold_(self) -> float:
        return self.recognizer_.threshold_

    @property
    def pair_threshold_(self) -> float:
        return self.recognizer_.pair_threshold_


def _listed(pictures: Any) -> list[Any]:
    return [pictures] if isinstance(pictures, Face) else one_or_several(pictures)


def _sources(pictures: list[Any], given: Any) -> Array:
    own = (picture._file if isinstance(picture, Face) else source_of(picture) for picture in pictures)
    return np.asarray(as_sources(own if given is None else given, len(pictures)))
