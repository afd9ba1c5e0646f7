"""Finds the faces in one picture."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .._base.sources import source_of
from .._base.threads import get_num_threads
from .._base.types import Array
from ..networks.yunet import WEIGHTS, Detections, YuNet
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.decoding import picture_of
from ..pictures.naming import named_pictures
from .search import Search

#: None for the default, the path of a YuNet model, or a callable as ``find_faces`` describes it.
type Finder = str | os.PathLike[str] | Callable[[Array], Any] | None
type Detector = Callable[[Image.Image], Detections]


class _FaceFields(NamedTuple):
    #: x, y, width and height, in pixels of the upright picture.
    box: tuple[float, float, float, float]
    #: (5, 2): the eyes, the tip of the nose and the mouth's corners, each pair from the picture's left.
    landmarks: Array
    #: How sure the finder is, in 0…1.
    score: float
    #: The aligned grey crop.
    image: Array


class Face(_FaceFields):
    """A face that was found. It keeps enough of its picture for ``PhotoRecognizer.enroll`` to take it."""

    _surroundings: Surroundings
    _file: str | None = None

    def _crop(self, alignment: Alignment) -> Array:
        if not hasattr(self, "_surroundings"):
            raise TypeError("this Face has lost its picture: pass it as find_faces gave it")
        return alignment.crop(*self._surroundings)


class Surroundings(NamedTuple):
    """A face with room around it, for any framing."""

    picture: Image.Image
    landmarks: Array

    @classmethod
    def of(cls, picture: Image.Image, landmarks: Array) -> Surroundings:
        # Upright, with the face across the middle two fifths. Twice SFace's size leaves nothing to blur.
        room = Alignment.frontal((256, 256), eyes=(0.18, 0.45), mouth=(0.15, 0.645), colour=True)
        factor, offset = room.to_picture(landmarks)
        points = (landmarks @ np.array([1, 1j]) - offset) / factor
        return cls(Image.fromarray(room.cut(picture, factor, offset)), np.c_[points.real, points.imag])


def find_faces(picture: Any, *, finder: Finder = None) -> list[Face]:
    """The faces in a picture, largest first. It may be a path, a Pillow image, or an RGB or grey array.

    ``finder`` replaces the default detector: the path of another YuNet model, or a callable. That gets the
    upright picture as (H, W, 3) RGB bytes, and returns ``(boxes, landmarks)``, of shapes (faces, 4) and
    (faces, 5, 2) as in ``Face``, with scores as an optional third. A list of such tuples, one a face, will do too.
    """
    opened, faces = one_picture(picture)[1], []
    for box, landmarks, score in zip(*largest_first(detector_of(finder)(opened)), strict=True):
        faces.append(face := Face(tuple(box.tolist()), landmarks, float(score), GREY_CROP.crop(opened, landmarks)))
        face._surroundings, face._file = Surroundings.of(opened, landmarks), source_of(picture)
    return faces


def one_picture(picture: Any) -> tuple[str, Image.Image]:
    pictures = named_pictures(picture)
    if len(pictures) != 1:
        raise ValueError(f"expected one picture, got {len(pictures)}")
    ((name, read),) = pictures
    return name, picture_of(name, read(), color=True)


def largest_first(found: Detections) -> Detections:
    return found.chosen(np.argsort(-found.boxes[:, 2:].prod(axis=1), kind="stable"))


def crops_of(picture: Image.Image, found: Detections, alignment: Alignment) -> Array:
    return np.array([alignment.crop(picture, points) for points in found.landmarks], np.uint8).reshape(
        -1, *alignment.shape
    )


def threads_for(finder: Finder, pictures: int = sys.maxsize) -> int:
    """A finder of the user's own may not be safe to call from two threads."""
    return 1 if callable(finder) else min(get_num_threads(), pictures)


def detector_of(finder: Finder, *, is_thorough: bool = True) -> Detector:
    """``is_thorough`` is as for ``Search``."""
    if finder is None:
        return Search(YuNet.published(WEIGHTS.own_copy), is_thorough)
    if isinstance(finder, str | os.PathLike):
        return Search(YuNet.of_user(os.fspath(finder), Path(finder).expanduser().read_bytes()), is_thorough)
    if not callable(finder):
        raise TypeError(f"finder={finder!r} must be the path of a YuNet model, or a callable")
    return lambda picture: _checked(finder(np.asarray(picture)), max(picture.size))


def _checked(result: Any, longest_side: int) -> Detections:
    problem = "a finder must return boxes of shape (faces, 4) and landmarks of shape (faces, 5, 2)"
    try:
        parts = [] if result is None else list(result)
        if parts and isinstance(parts[0], tuple | list) and len(parts[0]) > 1 and np.shape(parts[0][1]) == (5, 2):
            parts = list(zip(*(face[:3] for face in parts), strict=True))
        boxes, landmarks, *rest = (np.asarray(part, float) for part in parts or [[], []])
        count = boxes.size // 4
        found = Detections(
            boxes.reshape(count, 4), landmarks.reshape(count, 5, 2), (rest or [np.ones(count)])[0].reshape(count)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{problem}: {error}") from error
    if not all(np.all(np.abs(part) < 10 * longest_side) for part in found[:2]):
        raise ValueError(f"{problem}, in pixels: some are NaN, or far outside the picture")
    if np.any(np.all(found.landmarks[:, 0] == found.landmarks[:, 1], axis=1)):
        raise ValueError(f"{problem}: both eyes of a face are in one place")
    return found
