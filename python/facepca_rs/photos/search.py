"""Searches a picture with YuNet, for faces of any size and any way up."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._base.types import Array
from ..networks.yunet import Detections, YuNet
from ..pictures.alignment import MIRRORED, Alignment

#: The network was trained on faces of 10 to 300 pixels. So a picture is searched at the first of these areas at
#: most, and for faces that are too large then, again with its longer side at most the second.
_FINE_AREA, _COARSE_SIDE = 1280 * 1024, 224
#: Beside a face narrower than this, others may be too small to find. Finer views are then searched, up to this area.
_SMALL_FACE, _FINEST_AREA = 24, 16_000_000
#: Scores: of a candidate; of a face; of one that is turned; and of one that is surely upright. A clear face that is
#: upside down reaches 0.91, with its landmarks where an upright one's would be.
_CANDIDATE, _FACE, _TURNED_FACE, _UPRIGHT = 0.6, 0.8, 0.88, 0.915
#: The network's landmarks show about a third of a face's tilt. One of less than this, in radians, does no harm.
_TILT_SHOWN, _HARMLESS_TILT = 0.35, 0.15
#: The framing of a closer look, and the eyes' distance in it.
_CLOSE_UP, _EYE_GAP = Alignment.frontal((96, 96), eyes=(0.25, 0.42), mouth=(0.21, 0.68), colour=True), 24


class _Look(NamedTuple):
    landmarks: Array
    score: float


@dataclass(frozen=True)
class Search:
    network: YuNet
    #: Where no upright face is seen, also search the picture turned, and more finely. A video has no time for it.
    is_thorough: bool = True

    def __call__(self, picture: Image.Image) -> Detections:
        fine = _shrunk(picture, shrinking := _shrinking(picture, _FINE_AREA))
        coarse = -(-max(fine.size) // _COARSE_SIDE)
        views = [fine, fine.reduce(coarse)] if min(fine.size) > 1.5 * _COARSE_SIDE else [fine]
        found = self._faces(picture, fine, [self._candidates(picture, view) for view in views])
        turns = [0]
        if self.is_thorough and not any(
            score >= _TURNED_FACE and _is_upright(points) for _, points, score in zip(*found, strict=True)
        ):
            for turn in (1, 2, 3):
                more = self._faces(
                    picture, fine, [self._candidates(picture, view, turn) for view in views], _TURNED_FACE
                )
                found = Detections.joined([found, more]).distinct()
            turns = sorted({round(_angle(points) / (math.pi / 2)) % 4 for points in found.landmarks}) or turns
        while shrinking > _shrinking(picture, _FINEST_AREA) and (
            found.boxes[:, 2:].min() < _SMALL_FACE * shrinking if len(found.boxes) else self.is_thorough
        ):
            finer = _shrunk(picture, shrinking := max(shrinking // 2, _shrinking(picture, _FINEST_AREA)))
            more = self._faces(picture, finer, [self._candidates(picture, finer, turn) for turn in turns])
            found = Detections.joined([found, more]).distinct()
        return found

    def _candidates(self, picture: Image.Image, view: Image.Image, turn: int = 0) -> Detections:
        """In the picture's pixels, from a view of it that is turned anticlockwise by so many quarters."""
        pixels = np.rot90(np.asarray(view), turn)
        boxes, landmarks, scores = self.network.candidates(pixels, _CANDIDATE)
        if turn:
            ends = _turned_back(np.stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1), pixels, turn)
            boxes, landmarks = (
                np.hstack([ends.min(axis=1), np.ptp(ends, axis=1)]),
                _turned_back(landmarks, pixels, turn),
            )
        scale = np.divide(picture.size, view.size)
        return Detections(boxes * np.tile(scale, 2), landmarks * scale, scores)

    def _faces(
        self, picture: Image.Image, view: Image.Image, parts: list[Detections], least: float = _FACE
    ) -> Detections:
        found, shrinking = Detections.joined(parts).distinct(), -(-picture.width // view.width)
        for index, (box, landmarks, score) in enumerate(zip(*found, strict=True)):
            # A large face has detail enough in the small view.
            source, scale = (view, shrinking) if abs(_CLOSE_UP.to_picture(landmarks)[0]) >= shrinking else (picture, 1)
            best = self._best_look(source, box / scale, _Look(landmarks / scale, score))
            found.landmarks[index], found.scores[index] = best.landmarks * scale, best.score
        return found.chosen(found.scores >= least)

    def _best_look(self, picture: Image.Image, box: Array, first: _Look) -> _Look:
        """A second look, upright and enlarged, places the landmarks more precisely."""
        closer = self._settled(picture, first.landmarks)
        # A small, blurred face scores higher where it was found than when it is enlarged.
        best = _Look(closer.landmarks, max(first.score, closer.score))
        if best.score >= _UPRIGHT or (turned := self._turned(picture, box, first.landmarks)) is None:
            return best
        other = self._settled(picture, turned)
        return other if other.score >= max(_TURNED_FACE, best.score) else best

    def _settled(self, picture: Image.Image, landmarks: Array) -> _Look:
        """It may take a few looks to set a face upright."""
        for _ in range(4):
            look = self._look(picture, landmarks)
            shown = math.remainder(_angle(look.landmarks) - _angle(landmarks), math.tau)
            if abs(shown) < _TILT_SHOWN * _HARMLESS_TILT:
                break
            points, unseen = _complex(look.landmarks), np.clip(shown / _TILT_SHOWN, -1, 1) - np.clip(shown, -1, 1)
            landmarks = _real((points - points.mean()) * cmath.rect(1, unseen) + points.mean())
        return look

    def _look(self, picture: Image.Image, landmarks: Array) -> _Look:
        """The landmarks are averaged over the face's mirror image and over nearby cells."""
        factor, offset = _CLOSE_UP.to_picture(landmarks)
        crop, width = _CLOSE_UP.cut(picture, factor, offset), _CLOSE_UP.width
        found = self.network.candidates(np.concatenate([crop, crop[:, ::-1]], axis=1), _CANDIDATE / 2)
        points, is_mirrored = _complex(found.landmarks), found.boxes[:, 0] + found.boxes[:, 2] / 2 > width
        points = np.where(is_mirrored[:, None], 2 * width - points[:, MIRRORED].conj(), points)
        is_same = np.abs(points.sum(axis=1) - (_complex(landmarks) - offset).sum() / factor) < 5 * 0.75 * _EYE_GAP
        if not len(scores := found.scores[is_same]):
            return _Look(landmarks, 0.0)
        # A high power lets the best cells count alike, and the poor ones hardly at all.
        weights = scores**8
        return _Look(_real(factor * (weights @ points[is_same]) / weights.sum() + offset), float(scores.max()))

    def _turned(self, picture: Image.Image, box: Array, landmarks: Array) -> Array | None:
        """The landmarks that the likeliest of the other three quarter turns gives."""
        side, centre = _CLOSE_UP.width, complex(*box[:2] + box[2:] / 2)
        # The landmarks may be anywhere, so the box gives the place and the size.
        factor = cmath.rect(1.4 * box[2:].max() / side, _angle(landmarks))
        offset = centre - factor * complex(side, side) / 2
        crop = _CLOSE_UP.cut(picture, factor, offset)
        found = self.network.candidates(np.hstack([np.rot90(crop, turn) for turn in (1, 2, 3)]), _FACE)
        panels, across = np.divmod(found.boxes[:, 0] + found.boxes[:, 2] / 2, side)
        is_central = (np.abs(across - side / 2) < _EYE_GAP) & (found.boxes[:, 3] > side / 3)
        if not is_central.any():
            return None
        best = int(np.argmax(found.scores * is_central))
        in_crop = _turned_back(found.landmarks[best] - (side * panels[best], 0), crop, int(panels[best]) + 1)
        return _real(factor * _complex(in_crop) + offset)


def _complex(points: Array) -> Array:
    return np.ascontiguousarray(points, float).view(complex)[..., 0]


def _real(points: Array) -> Array:
    return np.ascontiguousarray(points[..., None]).view(float)


def _turned_back(points: Array, turned: Array, turn: int) -> Array:
    """From places in pixels that ``np.rot90`` has turned, to the places that they had before."""
    size = complex(turned.shape[1], turned.shape[0])
    size_before = complex(size.imag, size.real) if turn % 2 else size
    return _real((_complex(points) - size / 2) * 1j**turn + size_before / 2)


def _angle(landmarks: Array) -> float:
    """Clockwise from upright."""
    return cmath.phase(_CLOSE_UP.to_picture(landmarks)[0])


def _is_upright(landmarks: Array) -> bool:
    return abs(_angle(landmarks)) < math.pi / 4


def _shrinking(picture: Image.Image, area: int) -> int:
    """A whole factor, which is several times quicker than any other."""
    return math.ceil(math.sqrt(picture.width * picture.height / area))


def _shrunk(picture: Image.Image, factor: int) -> Image.Image:
    return picture.reduce(factor) if factor > 1 else picture
