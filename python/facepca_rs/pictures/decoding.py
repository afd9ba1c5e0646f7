"""One image file to one upright grey array on the scale 0…255."""

import io
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from .._base.types import Size
from . import limits
from .formats import HEAD_BYTES, format_of, reader_for

Pixels = NDArray[Any]

# `ImageOps.exif_transpose` also rewrites the metadata, which is slow and fails on some cameras' tags.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def checked_size(size: Size | None) -> Size | None:
    """A caller's `size` argument as two positive ints."""
    if size is None:
        return None
    problem = f"size must be (height, width), two positive integers; got {size!r}"
    try:
        height, width = map(operator.index, size)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if height < 1 or width < 1:
        raise ValueError(problem)
    limits.check_pixels("size", height, width)
    return height, width


def decode(name: str, content: bytes, size: Size | None = None) -> Pixels:
    """Decode the file `name`, whose bytes are `content`: uint8, or float32 if it has more than 8 bits."""
    image = open_image(name, io.BytesIO(content))
    with _blaming(name):
        if image.format == "PPM":
            _check_netpbm_length(image, content)
        elif image.format == "JPEG":
            # Decode only the luminance, and shrink while decoding, to no less than twice what is wanted.
            image.draft("L", (2 * max(size),) * 2 if size else None)
        # One call to the decoder releases the GIL once, where 64 KiB blocks would fight for it.
        image.decodermaxblock = len(content)
        image.load()
        grey = _deep_grey(image) if is_deep(image) else _grey(image)
        # Pillow turns a TIFF while loading it; the others keep their orientation in `info`.
        if image.info and (turn := _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            grey = grey.transpose(turn)
        return _as_array(fit(grey, size) if size else grey)


def open_image(name: str, file: IO[bytes]) -> ImageFile:
    """Read a header only."""
    head = file.read(HEAD_BYTES)
    image_format = format_of(head)
    if not head:
        raise ValueError(f"{name}: the file is empty")
    if image_format is None:
        if head[4:8] == b"ftyp" and head[8:11] in (b"hei", b"mif"):
            raise ValueError(f"{name}: HEIC pictures cannot be read; export them as JPEG")
        raise ValueError(f"{name}: not an image in a format that can be read, such as JPEG, PNG or PGM")
    file.seek(0)
    with _blaming(name):
        image = reader_for(image_format)(file)
    limits.check_pixels(name, image.height, image.width)
    return image


def is_deep(image: Image.Image) -> bool:
    """Whether the image has more than 8 bits a pixel, and so decodes to float32."""
    return image.mode.startswith(("I", "F"))


def fit(image: Image.Image, size: Size) -> Image.Image:
    """Scale to cover `size` (height, width) and crop the centre."""
    if image.size == size[::-1]:
        return image
    from PIL import ImageOps

    # Pillow's bilinear filter averages when it shrinks and, unlike the sharper ones, never overshoots.
    return ImageOps.fit(image, size[::-1], Image.Resampling.BILINEAR)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Pillow's plugins raise a dozen unrelated types on damaged files.
        raise ValueError(f"{name}: cannot read the image: {' '.join(str(error).split())}") from error


def _check_netpbm_length(image: ImageFile, content: bytes) -> None:
    """Pillow decodes a binary PGM that went through a line-end conversion, shifted, without a word."""
    decoder, _, offset, arguments = image.tile[0]
    if decoder == "ppm_plain":
        return
    if image.mode == "1":
        row_bytes = (image.width + 7) // 8
    elif image.mode == "RGB":
        two_bytes = decoder == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255
        row_bytes = image.width * (6 if two_bytes else 3)
    else:
        row_bytes = image.width * {"L": 1, "I": 2, "F": 4}[image.mode]
    excess = len(content) - offset - row_bytes * image.height
    if excess > 0:
        raise ValueError(
            f"it is {excess} byte(s) longer than its header says, as after a line-end conversion; get an undamaged copy"
        )
    if excess < 0:
        raise ValueError(f"it is truncated, {-excess} byte(s) shorter than its header says")


def _grey(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours. Show white through them, as a viewer does.
        colours = image.convert("RGBA")
        grey = Image.new("L", image.size, 255)
        grey.paste(colours.convert("L"), mask=colours.getchannel("A"))
        return grey
    if image.mode == "LAB":
        return image.getchannel("L")
    return image if image.mode == "L" else image.convert("L")


def _deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    tiff_tags = getattr(image, "tag_v2", {})
    if image.mode == "F":
        white = 1 if values.max() <= 1 else 255
    elif image.mode == "I" and tiff_tags:
        raise ValueError("signed and 32-bit integer pixels have no agreed white; save it with 8 or 16 bits")
    else:
        white = 2 ** tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError("its pixels are not within 0…1 or 0…255")
    grey = (values * np.float64(255 / white)).astype(np.float32)
    if tiff_tags.get(ExifTags.Base.PhotometricInterpretation) == 0:
        grey = 255 - grey  # "White is zero", which Pillow undoes only up to 8 bits.
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _as_array(grey: Image.Image) -> Pixels:
    dtype = np.uint8 if grey.mode == "L" else np.float32
    return np.frombuffer(grey.tobytes(), dtype).reshape(grey.height, grey.width)
