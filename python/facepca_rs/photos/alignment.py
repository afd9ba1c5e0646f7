"""From five landmarks to an upright crop.

Landmarks are (x, y) in pixels, with the picture's corner at (0, 0): the eye on the picture's left, the other
eye, the tip of the nose, the mouth's left corner and its right corner.
"""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from .. import _core
from .._base.types import Array, Size

#: The nose is left out of the fit: it swings when the head turns.
_ANCHORS = [0, 1, 3, 4]
#: The landmarks' places in a mirror image.
MIRRORED = [1, 0, 2, 4, 3]


class Alignment(NamedTuple):
    """Where the eyes and the mouth's corners go. Gaps are shares of the crop's width, and levels of its height."""

    height: int = 80
    width: int = 64
    eye_gap: float = 0.42
    eye_level: float = 0.4
    mouth_gap: float = 0.353
    mouth_level: float = 0.753

    @property
    def shape(self) -> Size:
        return self.height, self.width

    def sized(self, size: Size | None) -> "Alignment":
        """The same framing, scaled to cover ``size`` and cropped to its centre."""
        if size is None:
            return self
        scale = max(size[0] / self.height, size[1] / self.width)
        down, across = scale * self.height / size[0], scale * self.width / size[1]
        eye_level, mouth_level = (0.5 + (level - 0.5) * down for level in (self.eye_level, self.mouth_level))
        return Alignment(*size, self.eye_gap * across, eye_level, self.mouth_gap * across, mouth_level)

    def to_picture(self, landmarks: Array) -> tuple[complex, complex]:
        """The least-squares similarity from the crop to the picture, as x + iy ↦ factor · (x + iy) + offset."""
        rows = (self.eye_gap, self.eye_level), (self.mouth_gap, self.mouth_level)
        wanted = np.array(
            [
                complex((0.5 + side * gap) * self.width, level * self.height)
                for gap, level in rows
                for side in (-0.5, 0.5)
            ]
        )
        found, centred = landmarks[_ANCHORS] @ np.array([1, 1j]), wanted - wanted.mean()
        factor = complex(np.vdot(centred, found) / np.vdot(centred, centred))
        return factor, complex(found.mean() - factor * wanted.mean())

    def crop(self, picture: Image.Image, landmarks: Array, mode: str = "L") -> Array:
        """(H, W, channels). Beyond the picture's edge, the edge pixels repeat."""
        factor, offset = self.to_picture(landmarks)
        # Only the face's part of a large picture is used, and averaged down first, which is much quicker.
        step, reach = max(1, int(abs(factor) / 1.5)), 2 * abs(factor) + 2
        corners = factor * np.array([0, self.width, 1j * self.height, complex(self.width, self.height)]) + offset
        (left, right), (top, bottom) = (
            _span(values.min() - reach, values.max() + reach, length)
            for values, length in zip((corners.real, corners.imag), picture.size, strict=True)
        )
        part = picture.reduce(step, (left, top, right, bottom)).convert(mode)
        factor, offset = factor / step, (offset - complex(left, top)) / step
        matrix = (factor.real, -factor.imag, offset.real), (factor.imag, factor.real, offset.imag)
        return _core.warp(np.asarray(part).reshape(part.height, part.width, -1), matrix, self.shape)


def _span(low: float, high: float, length: int) -> tuple[int, int]:
    start = min(max(math.floor(low), 0), length - 1)
    return start, max(min(math.ceil(high), length), start + 1)
