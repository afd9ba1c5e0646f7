"""Boxes and names on a picture, and sheets of faces."""

from collections.abc import Iterable, Mapping, Sequence

from PIL import Image, ImageDraw

from .fonts import font_for

_KNOWN, _UNKNOWN = "#1b7f3b", "#c62828"
_SHEET_WIDTH, _MARGIN, _HEADING = 1440, 16, 20


def with_boxes(
    picture: Image.Image, faces: Iterable[tuple[tuple[float, ...], object]], font: str | None = None
) -> Image.Image:
    """A copy with each box and its label. A label of None is a stranger's, and an empty one is left out."""
    copy, size = picture.copy(), max(11, max(picture.size) // 45)
    draw = ImageDraw.Draw(copy)
    for (x, y, width, height), label in faces:
        colour, text = (_UNKNOWN, "unknown") if label is None else (_KNOWN, " ".join(str(label).split()))
        draw.rectangle((x, y, x + max(width, 0), y + max(height, 0)), outline=colour, width=max(2, size // 7))
        if text := text.encode(errors="replace").decode():
            letters = font_for(text, size, font)
            length = draw.textlength(text, letters) + size / 2
            left, top = max(0, min(x, copy.width - length)), max(0, y - 1.4 * size)
            draw.rectangle((left, top, left + length, top + 1.4 * size), fill=colour)
            draw.text((left + size / 4, top + 1.05 * size), text, "white", letters, anchor="ls")
    return copy


def contact_sheet(strips: Mapping[str, Sequence[Image.Image]]) -> Image.Image:
    """Each strip of faces under its heading, as many to a line as fit."""
    places, (x, y), bottom = [], (_MARGIN, _MARGIN), 2 * _MARGIN
    for heading, faces in strips.items():
        width = max(sum(face.width for face in faces), round(font_for(heading, 14).getlength(heading)))
        if x + width > _SHEET_WIDTH - _MARGIN:
            x, y = _MARGIN, bottom
        places.append((x, y))
        x, bottom = x + width + _MARGIN, y + _HEADING + faces[0].height + _MARGIN
    sheet = Image.new("RGB", (_SHEET_WIDTH, bottom), "white")
    for (x, y), (heading, faces) in zip(places, strips.items(), strict=True):
        ImageDraw.Draw(sheet).text((x, y), heading, "black", font_for(heading, 14))
        for place, face in enumerate(faces):
            sheet.paste(face, (x + place * face.width, y + _HEADING))
    return sheet
