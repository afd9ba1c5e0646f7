"""Finds the faces in one picture and aligns them."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .._base.types import Array
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.decoding import picture_of
from ..pictures.naming import named_pictures
from .yunet import WEIGHTS, Detections, YuNet

#: None for the default, the path of a YuNet model, or a callable as ``find_faces`` describes it.
Finder = str | os.PathLike[str] | Callable[[Array], Any] | None
Detector = Callable[[Image.Image], Detections]


class Face(NamedTuple):
    #: x, y, width and height, in pixels of the upright picture.
    box: tuple[float, float, float, float]
    #: (5, 2): the eyes, the tip of the nose and the mouth's corners, each pair from the picture's left.
    landmarks: Array
    #: How sure the finder is, in 0…1.
    score: float
    #: The aligned grey crop.
    image: Array


def find_faces(picture: Any, *, finder: Finder = None) -> list[Face]:
    """The faces in a picture, largest first. It may be a path, a Pillow image, or an RGB or grey array.

    ``finder`` replaces the default detector: the path of another YuNet model, or a callable. That gets the
    upright picture as (H, W, 3) RGB bytes, and returns ``(boxes, landmarks)``, of shapes (faces, 4) and
    (faces, 5, 2) as in ``Face``, with scores as an optional third. A list of such tuples, one a face, will do too.
    """
    return faces_in(one_picture(picture)[1], detector_of(finder), GREY_CROP)


def one_picture(picture: Any) -> tuple[str, Image.Image]:
    pictures = named_pictures(picture)
    if len(pictures) != 1:
        raise ValueError(f"expected one picture, got {len(pictures)}")
    ((name, read),) = pictures
    return name, picture_of(name, read(), color=True)


def faces_in(picture: Image.Image, detector: Detector, alignment: Alignment) -> list[Face]:
    found = detector(picture)
    found = found.chosen(np.argsort(-found.boxes[:, 2:].prod(axis=1), kind="stable"))
    return [
        Face(tuple(box.tolist()), landmarks, float(score), alignment.crop(picture, landmarks))
        for box, landmarks, score in zip(*found, strict=True)
    ]


def detector_of(finder: Finder) -> Detector:
    if finder is None:
        return _default(WEIGHTS.own_copy)
    if isinstance(finder, str | os.PathLike):
        return _from_weights(os.fspath(finder), Path(finder).expanduser().read_bytes())
    if not callable(finder):
        raise TypeError(f"finder={finder!r} must be the path of a YuNet model, or a callable")
    return lambda picture: _checked(finder(np.asarray(picture)), max(picture.size))


@functools.cache
def _default(copy: str | None) -> YuNet:
    return YuNet(WEIGHTS.file, WEIGHTS.read())


_from_weights = functools.lru_cache(maxsize=4)(YuNet)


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
