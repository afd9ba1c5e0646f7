"""The image formats that are read, and how each is recognised."""

import re
from functools import cache
from importlib import import_module

from PIL.ImageFile import ImageFile

HEAD_BYTES = 32

# Keyed by Pillow's plugin. Naming the plugin spares `Image.open`'s import of all of them at the first
# file that is no image, and keeps out those that run other programs (EPS).
_SIGNATURES = {
    "Jpeg": rb"\xff\xd8\xff",
    "Ppm": rb"P[1-6f]\s+[#\d]",
    "Png": rb"\x89PNG",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM.{13}\0\0\0",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF.{4}WEBP",
    "Avif": rb".{4}ftypavi[fs]",
    "Jpeg2K": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "Sun": rb"\x59\xa6\x6a\x95",
    "Sgi": rb"\x01\xda[\0\x01][\x01\x02]",
    "Pcx": rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]",
}
_ANY_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (plugin.encode(), pattern) for plugin, pattern in _SIGNATURES.items()),
    re.DOTALL,
)

# The last line cannot be read. It is here so that such pictures are an error, and not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".pfm", ".ras", ".sgi", ".pcx"),
    *(".heic", ".heif", ".jxl", ".tga"),
)


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def format_of(head: bytes) -> str | None:
    """The format of a file that starts with `head`, or None if it is not one that is read."""
    match = _ANY_SIGNATURE.match(head)
    return match.lastgroup if match else None


@cache
def reader_for(image_format: str) -> type[ImageFile]:
    plugin = import_module(f"PIL.{image_format}ImagePlugin")
    if not getattr(plugin, "SUPPORTED", True):
        raise ImportError(f"this Pillow was built without {image_format}")
    reader: type[ImageFile] = next(
        value for name, value in vars(plugin).items() if name.lower() == f"{image_format.lower()}imagefile"
    )
    return reader
