"""Boxes and names on a picture."""

import functools
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

_KNOWN, _UNKNOWN = "#1b7f3b", "#c62828"
#: The first that the system has. Pillow's own font has Latin letters only.
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def with_boxes(picture: Image.Image, faces: Iterable[tuple[tuple[float, ...], object]]) -> Image.Image:
    """A copy with each box and its label. A label of None is a stranger's, and an empty one is left out."""
    copy, size = picture.copy(), max(11, max(picture.size) // 45)
    draw, font = ImageDraw.Draw(copy), _font(size)
    for (x, y, width, height), label in faces:
        colour, text = (_UNKNOWN, "unknown") if label is None else (_KNOWN, " ".join(str(label).split()))
        draw.rectangle((x, y, x + max(width, 0), y + max(height, 0)), outline=colour, width=max(2, size // 7))
        if text := text.encode(errors="replace").decode():
            length = draw.textlength(text, font) + size / 2
            left, top = max(0, min(x, copy.width - length)), max(0, y - 1.3 * size)
            draw.rectangle((left, top, left + length, top + 1.3 * size), fill=colour)
            draw.text((left + size / 4, top + size / 12), text, "white", font)
    return copy
