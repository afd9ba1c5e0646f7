"""The image formats that are read, and how each is recognised."""

import io
from functools import cache
from importlib import import_module
from typing import IO

from PIL import Image
from PIL.ImageFile import ImageFile

from .._base.extras import needs_extra

HEAD_BYTES = 512

# Pillow's plugins know their formats, and are asked in this order. `Image.open` would import all of them at the
# first file that is no image, would try those that run other programs (EPS), and has a lower limit of size.
_PLUGINS = {
    name.upper().replace("2K", "2000"): name
    for name in ("Jpeg", "Ppm", "Png", "Gif", "Bmp", "Tiff", "WebP", "Avif", "Jpeg2K", "Sun", "Sgi", "Pcx")
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")

# The last line cannot be read. It is here so that such pictures are an error, and not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".pfm", ".ras", ".sgi", ".pcx", ".heic", ".heif"),
    *(".jxl", ".tga"),
)


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def format_of(head: bytes) -> str | None:
    """The format of a file that starts with `head`, or None if it is not one that is read."""
    for image_format in _PLUGINS:
        accepts = _plugin(image_format) and Image.OPEN[image_format][1]
        if accepts and len(head) >= 4 and accepts(head) and not _is_only_text(image_format, head):
            return image_format
    return "HEIF" if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS else None


@cache
def _plugin(image_format: str) -> bool:
    import_module(f"PIL.{_PLUGINS[image_format]}ImagePlugin")
    return image_format in Image.OPEN


def _is_only_text(image_format: str, head: bytes) -> bool:
    """Some signatures are a letter or two, with which a README can start as well."""
    if b"\0" in head or not head.isascii():
        return False
    # Netpbm's header is text, and with comments it may be longer than the head.
    if image_format == "PPM" and head[2:].lstrip()[:1] in b"#0123456789":
        return False
    try:
        open_as(image_format, io.BytesIO(head))
    except Exception:
        return True
    return False


def open_as(image_format: str, file: IO[bytes]) -> ImageFile:
    if image_format != "HEIF":
        return Image.OPEN[image_format][0](file, "")
    with needs_extra("photos", "Reading HEIC pictures"):
        from pillow_heif import HeifImageFile

    image: ImageFile = HeifImageFile(file)  # type: ignore[no-untyped-call]
    return image
