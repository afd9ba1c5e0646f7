"""From five landmarks to an upright crop.

Landmarks are (x, y) in pixels, with the picture's corner at (0, 0): the eye on the picture's left, the other
eye, the tip of the nose, the mouth's left corner and its right corner.
"""

import math
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.types import Array, Shape, Size

if TYPE_CHECKING:
    from PIL.Image import Image

#: The landmarks' places in a mirror image.
MIRRORED = [1, 0, 2, 4, 3]


class Alignment(NamedTuple):
    """The crop that some features take."""

    height: int
    width: int
    #: Where in the crop each landmark goes, as x + iy. None leaves it out of the fit.
    places: tuple[complex | None, ...]
    colour: bool = False

    @classmethod
    def frontal(cls, size: Size, eyes: tuple[float, float], mouth: tuple[float, float], colour: bool = False) -> Self:
        """Each pair has a gap and a level, as shares of the width and the height. The nose swings, and has no say."""
        height, width = size
        places = [
            complex((0.5 + side * gap) * width, level * height) for gap, level in (eyes, mouth) for side in (-0.5, 0.5)
        ]
        return cls(height, width, (*places[:2], None, *places[2:]), colour)

    @property
    def shape(self) -> Shape:
        return (self.height, self.width, 3) if self.colour else (self.height, self.width)

    def sized(self, size: Size | None) -> Alignment:
        """The same framing, scaled to cover ``size`` and cropped to its centre."""
        if size is None:
            return self
        scale = max(size[0] / self.height, size[1] / self.width)
        centre, new_centre = complex(self.width, self.height) / 2, complex(size[1], size[0]) / 2
        places = tuple(None if place is None else new_centre + scale * (place - centre) for place in self.places)
        return Alignment(*size, places, self.colour)

    def to_picture(self, landmarks: Array) -> tuple[complex, complex]:
        """The least-squares similarity from the crop to the picture, as x + iy ↦ factor · (x + iy) + offset."""
        pairs = [
            (place, complex(*point))
            for place, point in zip(self.places, landmarks.tolist(), strict=True)
            if place is not None
        ]
        wanted, found = (sum(points) / len(pairs) for points in zip(*pairs, strict=True))
        factor = sum((place - wanted).conjugate() * point for place, point in pairs)
        factor /= sum(abs(place - wanted) ** 2 for place, _ in pairs)
        return factor, found - factor * wanted

    def crop(self, picture: Image, landmarks: Array) -> Array:
        return self.cut(picture, *self.to_picture(landmarks))

    def cut(self, picture: Image, factor: complex, offset: complex) -> Array:
        """By this map from the crop to the picture. Beyond the picture's edge, the edge pixels repeat."""
        # Only the face's part of a large picture is used, and averaged down first, which is much quicker.
        step, reach = max(1, int(abs(factor) / 1.5)), 2 * abs(factor) + 2
        corners = [factor * complex(x, y) + offset for x in (0, self.width) for y in (0, self.height)]
        left, right = _span([corner.real for corner in corners], reach, picture.width)
        top, bottom = _span([corner.imag for corner in corners], reach, picture.height)
        part, mode = picture.reduce(step, (left, top, right, bottom)), "RGB" if self.colour else "L"
        part = part if part.mode == mode else part.convert(mode)
        factor, offset = factor / step, (offset - complex(left, top)) / step
        matrix = (factor.real, -factor.imag, offset.real), (factor.imag, factor.real, offset.imag)
        pixels = np.asarray(part).reshape(part.height, part.width, -1)
        return _core.warp(pixels, matrix, (self.height, self.width)).reshape(self.shape)


#: What the PCA family takes, and what ``find_faces`` gives.
GREY_CROP = Alignment.frontal((80, 64), eyes=(0.42, 0.4), mouth=(0.353, 0.753))


def _span(places: list[float], reach: float, length: int) -> tuple[int, int]:
    start = min(max(math.floor(min(places) - reach), 0), length - 1)
    return start, max(min(math.ceil(max(places) + reach), length), start + 1)
